"""The one way to wait, which always has a deadline."""

import time
from collections.abc import Iterator


def looks(*, within: float, every: float) -> Iterator[float]:
    """The seconds waited so far, at once and after each pause. A loop that runs out has timed out."""
    started = time.monotonic()
    while True:
        waited = time.monotonic() - started
        yield waited
        if waited >= within:
            return
        time.sleep(every)
