"""Turns what an import raised into findings, each with its line and its fix."""

import logging
import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from airflow.configuration import conf
from airflow.sdk.exceptions import AirflowNotFoundException, AirflowRuntimeError, AirflowTaskTimeout

from . import sources
from .finding import Finding
from .home import DAGS, HOME, PLUGINS, in_project, innermost
from .stand_ins import MOVE_INTO_A_TASK, NoNetwork

LOADER_FAILURES = ("Failed to import: %s", "Failed to import plugin %s", "Failed to load plugin %s")
TIMEOUT_SECONDS = conf.getfloat("core", "dagbag_import_timeout")


@contextmanager
def collected() -> Iterator[list[BaseException]]:
    """Airflow's loaders return an error as text, but they log the exception itself."""
    errors: list[BaseException] = []

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.exc_info and record.exc_info[1] and record.msg in LOADER_FAILURES:
                errors.append(record.exc_info[1])

    logger, collector = logging.getLogger("airflow"), Collector()
    logger.addHandler(collector)
    try:
        yield errors
    finally:
        logger.removeHandler(collector)


def raised_at(error: BaseException) -> tuple[str, int] | None:
    if isinstance(error, SyntaxError) and (file := in_project(error.filename or "")):
        return file, error.lineno or 0
    return innermost(traceback.extract_tb(error.__traceback__))


def explain(errors: list[BaseException], imported: Path) -> list[Finding]:
    """An import stops at its first error. Reading the source finds the others, and knows their fixes."""
    in_source = sources.scan([imported, *sorted(imported.rglob("*.py"))])
    findings = [finding for _, finding in in_source]
    for error in errors:
        file, line = raised_at(error) or (str(imported), 0)
        in_file = [(name, known.line) for name, known in in_source if known.file == file]
        if not any(number == line or f"'{name}'" in str(error) for name, number in in_file):
            findings.append(_finding(error, file, line))
    return findings


def _finding(error: BaseException, file: str, line: int) -> Finding:
    if isinstance(error, NoNetwork | AirflowRuntimeError | AirflowNotFoundException):
        problem = "The import was checked only up to here. It fails if the deployment lacks this too."
        return Finding(file, line, problem, "Move it into a task, or give a variable a default.", "warning")
    if isinstance(error, AirflowTaskTimeout):
        problem = f"Parsing takes more than {TIMEOUT_SECONDS:g} seconds, so Airflow gives up."
        return Finding(file, line, problem, MOVE_INTO_A_TASK)
    text = error.msg if isinstance(error, SyntaxError) else str(error).replace(f"{HOME}{os.sep}", "")
    return Finding(file, line, f"{type(error).__name__}: {text}", _fix(error, Path(file)))


def _fix(error: BaseException, file: Path) -> str:
    if isinstance(error, ModuleNotFoundError) and error.name:
        if file.is_relative_to(PLUGINS) and error.name in {path.stem for path in DAGS.iterdir()}:
            return f"Plugins cannot import from dags/. Move {error.name} to plugins/."
        return sources.how_to_get(error.name)
    if isinstance(error, FileNotFoundError):
        return "Only dags/ and plugins/ are uploaded. Keep the file there, and find it from Path(__file__)."
    raised_in = traceback.extract_tb(error.__traceback__)[-1].filename
    if isinstance(error, KeyError) and raised_in == "<frozen os>":
        return "Your shell's variables do not reach Airflow. Export it in startup.sh."
    return "Correct this line. Until then Airflow loads nothing from the file."
