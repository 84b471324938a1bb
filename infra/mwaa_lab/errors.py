"""The one error that users are meant to read."""


class LabError(Exception):
    """A failure whose message names the cause and the way out. It is shown with no traceback."""
