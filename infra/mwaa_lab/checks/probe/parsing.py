"""Imports one DAG file, or the plugins, with Airflow's own loader, and explains what goes wrong."""

import faulthandler
import graphlib
import logging
import os
import re
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from airflow import plugins_manager
from airflow.configuration import conf
from airflow.dag_processing.dagbag import DagBag
from airflow.dag_processing.importers import DagImportResult, PythonDagImporter
from airflow.sdk import DAG
from airflow.sdk.exceptions import AirflowNotFoundException, AirflowRuntimeError, AirflowTaskTimeout
from airflow.serialization.serialized_objects import DagSerialization
from airflow.utils.dag_version_inflation_checker import check_dag_file_stability

from . import sources, stand_ins
from .finding import Finding, line_of
from .stand_ins import HOME, MOVE_INTO_A_TASK, in_project

DAGS, PLUGINS = Path("dags"), Path("plugins")
SLOW_SECONDS = 2
TIMEOUT_SECONDS = conf.getfloat("core", "dagbag_import_timeout")
SAFE_MODE = conf.getboolean("core", "dag_discovery_safe_mode")

sys.path.append(str(HOME / DAGS))


@dataclass
class Parsed:
    findings: list[Finding]
    dags: list[tuple[str, tuple[str, int]]] = field(default_factory=list)
    """Each DAG's id, with its file and line."""


def dag_files() -> list[Path]:
    found = PythonDagImporter().list_dag_files(HOME / DAGS, SAFE_MODE)
    return sorted(Path(file).relative_to(HOME) for file in found)


def parse(file: Path, pools: list[str]) -> Parsed:
    stand_ins.noticed.clear()
    if TIMEOUT_SECONDS > 0:  # For code that swallows Airflow's own timeout.
        faulthandler.dump_traceback_later(2 * TIMEOUT_SECONDS + 1, exit=True)
    try:
        with _logged_errors() as errors:
            parsed = _parse_plugins(errors) if file == PLUGINS else _parse_dags(file, errors, pools)
    finally:
        faulthandler.cancel_dump_traceback_later()
    parsed.findings += stand_ins.noticed
    return parsed


def plugins_on_a_private_webserver() -> Iterator[Finding]:
    """To be run with the image's packages alone."""
    with _logged_errors() as errors:
        plugins_manager.ensure_plugins_loaded()
    for error in errors:
        if isinstance(error, ImportError) and (place := _raised_at(error)):
            problem = f"A private webserver cannot install requirements.txt, so there this fails: {error}."
            fix = (
                "Import it inside the function that needs it, or ship wheels in plugins/ and add --no-index."
            )
            yield Finding(*place, problem, fix, "warning")


def _raised_at(error: BaseException) -> tuple[str, int] | None:
    if isinstance(error, SyntaxError) and (file := in_project(error.filename or "")):
        return file, error.lineno or 0
    return stand_ins.innermost(traceback.extract_tb(error.__traceback__))


def _parse_plugins(errors: list[BaseException]) -> Parsed:
    refusals = plugins_manager.get_import_errors()
    findings = _explain(errors, sorted(PLUGINS.rglob("*.py")), PLUGINS)
    for source, reason in refusals.items():
        if reason not in map(str, errors):
            file = source.replace("$PLUGINS_FOLDER", str(PLUGINS))
            findings.append(Finding(file, 0, reason, "Give each plugin a name of its own."))
    return Parsed(findings)


def _parse_dags(file: Path, errors: list[BaseException], pools: list[str]) -> Parsed:
    result, seconds = _import(file)
    if seconds > SLOW_SECONDS and not errors:
        # The first file to use a library pays for loading it. A second go times the file's own code.
        result, seconds = _import(file)

    parsed = Parsed([*_explain(errors, [file], file), *_warnings(file, result)])
    if seconds > SLOW_SECONDS and not errors:
        problem = f"Parsing takes {seconds:.0f} seconds."
        parsed.findings.append(Finding(str(file), 0, problem, MOVE_INTO_A_TASK, "warning"))
    for dag in result.dags:
        parsed.dags.append((dag.dag_id, _place(file, dag.dag_id)))
        parsed.findings += _validate(dag, file, pools)
    return parsed


def _import(file: Path) -> tuple[DagImportResult, float]:
    """Import it, then undo what it did, because Airflow gives each file a process of its own."""
    path, variables, modules = sys.path.copy(), os.environ.copy(), set(sys.modules)
    started = time.monotonic()
    try:
        result = PythonDagImporter().import_file(HOME / file, bundle_path=HOME / DAGS, safe_mode=SAFE_MODE)
        return result, time.monotonic() - started
    finally:
        for name in sys.modules.keys() - modules:
            if in_project(getattr(sys.modules[name], "__file__", None) or ""):
                del sys.modules[name]
                # `from package import module` would still find it on a package that has no file.
                package, _, attribute = name.rpartition(".")
                getattr(sys.modules.get(package), "__dict__", {}).pop(attribute, None)
        sys.path[:] = path
        os.environ.clear()
        os.environ.update(variables)
        os.chdir(HOME)


@contextmanager
def _logged_errors() -> Iterator[list[BaseException]]:
    """Airflow's loaders return an error as text, but they log the exception itself."""
    errors: list[BaseException] = []

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.exc_info and record.exc_info[1] and str(record.msg).startswith("Failed to "):
                errors.append(record.exc_info[1])

    logger, collector = logging.getLogger("airflow"), Collector()
    logger.addHandler(collector)
    try:
        yield errors
    finally:
        logger.removeHandler(collector)


def _explain(errors: list[BaseException], files: list[Path], fallback: Path) -> list[Finding]:
    """An import stops at its first error. Reading the source finds the others, and knows their fixes."""
    in_source = sources.scan(files)
    findings = [finding for _, finding in in_source]
    for error in errors:
        file, line = _raised_at(error) or (str(fallback), 0)
        if not any(
            known.file == file and (known.line == line or f"'{name}'" in str(error))
            for name, known in in_source
        ):
            findings.append(_explain_error(error, file, line))
    return findings


def _explain_error(error: BaseException, file: str, line: int) -> Finding:
    if isinstance(error, stand_ins.NoNetwork | AirflowRuntimeError | AirflowNotFoundException):
        problem = "The import was checked only up to here. It fails if the deployment lacks this too."
        return Finding(file, line, problem, "Move it into a task, or give a variable a default.", "warning")
    if isinstance(error, AirflowTaskTimeout):
        problem = f"Parsing takes more than {TIMEOUT_SECONDS:g} seconds, so Airflow gives up."
        return Finding(file, line, problem, MOVE_INTO_A_TASK)

    text = error.msg if isinstance(error, SyntaxError) else str(error).replace(f"{HOME}{os.sep}", "")
    fix = "Correct this line. Until then Airflow loads nothing from the file."
    if isinstance(error, ModuleNotFoundError) and error.name:
        fix = sources.how_to_get(error.name)
    elif isinstance(error, FileNotFoundError):
        fix = "Only dags/ and plugins/ are uploaded. Keep the file there, and find it from Path(__file__)."
    elif (
        isinstance(error, KeyError)
        and traceback.extract_tb(error.__traceback__)[-1].filename == "<frozen os>"
    ):
        fix = "Your shell's variables do not reach Airflow. Export it in startup.sh."
    return Finding(file, line, f"{type(error).__name__}: {text}", fix)


def _warnings(file: Path, result: DagImportResult) -> Iterator[Finding]:
    for warning in result.warnings:
        if source := in_project(warning.file_path):
            fix = "Change it as the message says. It still works in this version."
            yield Finding(source, warning.line_number or 0, warning.message, fix, "warning")
    if not (result.dags or result.errors) and (line := line_of(file, r"^@dag\b")):
        problem = "The file makes no DAG."
        yield Finding(
            str(file), line, problem, "Call the decorated function at the end of the file.", "warning"
        )
    for line in check_dag_file_stability(file).warnings:
        problem = "An argument changes with every parse, so Airflow stores a new DAG version each time."
        yield Finding(
            str(file), line, problem, "Use a fixed value, or a template such as {{ ds }}.", "warning"
        )


def _validate(dag: DAG, file: Path, pools: list[str]) -> Iterator[Finding]:
    """What the DAG processor does with a DAG once it is imported."""
    try:
        graphlib.TopologicalSorter(
            {task.task_id: sorted(task.upstream_task_ids) for task in dag.tasks}
        ).prepare()
        dag.validate()  # type: ignore[no-untyped-call]
        DagBag(collect_dags=False).bag_dag(dag)
        DagSerialization.to_dict(dag)
    except graphlib.CycleError as error:
        problem = f"The DAG {dag.dag_id!r} has a cycle: {' >> '.join(error.args[1])}."
        yield Finding(*_place(file, dag.dag_id), problem, "Remove one of these dependencies.")
    except Exception as error:
        problem = f"Airflow refuses the DAG {dag.dag_id!r}: {error}"
        yield Finding(*_place(file, dag.dag_id), problem, "Correct the argument that the message names.")

    for pool in {task.pool for task in dag.tasks} - {"default_pool", *pools}:
        problem = f"The settings have no pool {pool!r}, and a task in a missing pool never starts."
        yield Finding(*_place(file, pool), problem, "Add it to `pools` in cdk.json.", "warning")


def _place(file: Path, name: str) -> tuple[str, int]:
    """Where a file spells out a name, in quotes or as a function. A computed name gets the DAG's line."""
    spelt = rf"[\"']{re.escape(name)}[\"']|def {re.escape(name)}\("
    return str(file), line_of(file, spelt) or line_of(file, r"\bDAG\(|@dag\b")
