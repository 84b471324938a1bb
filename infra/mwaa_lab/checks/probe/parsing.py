"""Imports one DAG file, or the plugins, with Airflow's own loader."""

import faulthandler
import os
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from airflow import plugins_manager
from airflow.configuration import conf
from airflow.dag_processing.importers import DagImportResult, PythonDagImporter

from . import import_errors, stand_ins, validation
from .finding import Finding
from .home import DAGS, HOME, PLUGINS, in_project
from .import_errors import TIMEOUT_SECONDS

SLOW_SECONDS = 2
SAFE_MODE = conf.getboolean("core", "dag_discovery_safe_mode")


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
        with import_errors.collected() as errors:
            parsed = _parse_plugins(errors) if file == PLUGINS else _parse_dags(file, errors, pools)
    finally:
        faulthandler.cancel_dump_traceback_later()
    parsed.findings += stand_ins.noticed
    return parsed


def plugins_on_a_private_webserver() -> Iterator[Finding]:
    """To be run with the image's packages alone."""
    with import_errors.collected() as errors:
        plugins_manager.ensure_plugins_loaded()
    for error in errors:
        if isinstance(error, ImportError) and (place := import_errors.raised_at(error)):
            problem = f"A private webserver cannot install requirements.txt, so there this fails: {error}."
            fix = "Import it inside a function, or ship wheels in plugins/ and add --no-index."
            yield Finding(*place, problem, fix, "warning")


def _parse_plugins(errors: list[BaseException]) -> Parsed:
    refusals = plugins_manager.get_import_errors()
    findings = import_errors.explain(errors, PLUGINS)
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

    findings = [*import_errors.explain(errors, file), *validation.validate(file, result, pools)]
    if not errors:  # Either there are none, or a file has switched logging off.
        findings += [Finding(str(file), 0, error.message, "Correct the file.") for error in result.errors]
        if seconds > SLOW_SECONDS:
            problem = f"Parsing takes {seconds:.0f} seconds."
            findings.append(Finding(str(file), 0, problem, stand_ins.MOVE_INTO_A_TASK, "warning"))
    return Parsed(findings, [(dag.dag_id, validation.place(file, dag.dag_id)) for dag in result.dags])


def _import(file: Path) -> tuple[DagImportResult, float]:
    """Import it, then undo what it did, because Airflow gives each file a process of its own."""
    if str(HOME / DAGS) not in sys.path:  # Only now, since the scheduler loads plugins without it.
        sys.path.append(str(HOME / DAGS))
    path, variables, modules = sys.path.copy(), os.environ.copy(), set(sys.modules)
    started = time.monotonic()
    try:
        result = PythonDagImporter().import_file(HOME / file, bundle_path=HOME / DAGS, safe_mode=SAFE_MODE)
        return result, time.monotonic() - started
    finally:
        for name in sys.modules.keys() - modules:
            if in_project(str(getattr(sys.modules[name], "__dict__", {}).get("__file__"))):
                del sys.modules[name]
                # `from package import module` would still find it on a package that has no file.
                package, _, attribute = name.rpartition(".")
                getattr(sys.modules.get(package), "__dict__", {}).pop(attribute, None)
        sys.path[:] = path
        os.environ.clear()
        os.environ.update(variables)
        os.chdir(HOME)
