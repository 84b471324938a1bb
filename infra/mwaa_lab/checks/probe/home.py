"""Airflow's home, which is the working directory and holds a copy of the project's dags/ and plugins/."""

import traceback
from collections.abc import Iterable
from pathlib import Path

HOME = Path.cwd()
DAGS, PLUGINS = Path("dags"), Path("plugins")


def in_project(file: str) -> str | None:
    """The file's path in the project, if it is one of the project's."""
    return str(Path(file).relative_to(HOME)) if Path(file).is_relative_to(HOME) else None


def innermost(frames: Iterable[traceback.FrameSummary]) -> tuple[str, int] | None:
    """The last file and line of these that is the project's own."""
    own = [(file, frame.lineno or 0) for frame in frames if (file := in_project(frame.filename))]
    return own[-1] if own else None
