"""How the commands talk. Results go to standard output, and progress to standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer
from rich.console import Console
from rich.text import Text

from mwaa_lab.errors import LabError

# No markup: what is printed includes users' own text.
out = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
err = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)

COLOURS = {
    **dict.fromkeys(("success", "healthy", "AVAILABLE"), "green"),
    **dict.fromkeys(("failed", "upstream_failed", "unhealthy", "UNAVAILABLE"), "red"),
    **dict.fromkeys(("up_for_retry", "skipped"), "yellow"),
    "running": "cyan",
}


def state(word: str) -> Text:
    return Text(word, COLOURS.get(word, ""))


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.1f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


@contextmanager
def step(title: str, *, unless_instant: bool = False) -> Iterator[Callable[[str], None]]:
    """One line for a step, with its time. On a terminal it also shows what the yielded function is told."""
    started = time.monotonic()
    with err.status(Text(title)) as spinner:
        try:
            yield lambda detail: spinner.update(Text.assemble(title, (f"  {detail}", "dim")))
        except Exception:
            err.print(Text.assemble(("✗ ", "red"), title))
            raise
    seconds = time.monotonic() - started
    if seconds > 0.2 or not unless_instant:
        err.print(Text.assemble(("✓ ", "green"), title, (f"  {duration(seconds)}", "dim")))


def warn(message: str) -> None:
    err.print(Text.assemble(("! ", "yellow"), message))


def insist_on_a_terminal(*, yes: bool) -> None:
    """Called before the slow work that leads up to a question."""
    if not yes and not sys.stdin.isatty():
        raise LabError("This command asks before it acts, and there is no terminal to ask on. Add --yes.")


def confirm(question: str, *, yes: bool) -> bool:
    insist_on_a_terminal(yes=yes)
    return yes or typer.confirm(question, err=True)
