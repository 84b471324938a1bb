"""The errors that users are meant to read."""


class LabError(Exception):
    """A failure whose message names the cause and the way out. It is shown with no traceback."""

    exit_code = 1


class NotRunningError(LabError):
    """Nothing is deployed, or local mode is stopped."""

    exit_code = 3
