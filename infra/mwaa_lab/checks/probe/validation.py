"""What the DAG processor does with a file's DAGs once they are imported."""

import graphlib
import re
from collections.abc import Iterator
from pathlib import Path

from airflow.dag_processing.dagbag import DagBag
from airflow.dag_processing.importers import DagImportResult
from airflow.sdk import DAG
from airflow.serialization.serialized_objects import DagSerialization
from airflow.utils.dag_version_inflation_checker import check_dag_file_stability

from .finding import Finding, line_of
from .home import in_project


def validate(file: Path, result: DagImportResult, pools: list[str]) -> Iterator[Finding]:
    for warning in result.warnings:
        if source := in_project(warning.file_path):
            fix = "Change it as the message says. It still works in this version."
            yield Finding(source, warning.line_number or 0, warning.message, fix, "warning")
    if not (result.dags or result.errors) and (line := line_of(file, r"^@dag\b")):
        fix = "Call the decorated function at the end of the file."
        yield Finding(str(file), line, "The file makes no DAG.", fix, "warning")
    for line in check_dag_file_stability(file).warnings:
        problem = "An argument changes with every parse, so Airflow stores a new DAG version each time."
        yield Finding(str(file), line, problem, "Use a fixed value, or a template.", "warning")

    for dag in result.dags:
        yield from _store(dag, file)
        for pool in {task.pool for task in dag.tasks} - {"default_pool", *pools}:
            problem = f"The settings have no pool {pool!r}, and a task in a missing pool never starts."
            yield Finding(*place(file, pool), problem, "Add it to `pools` in cdk.json.", "warning")


def _store(dag: DAG, file: Path) -> Iterator[Finding]:
    graph = {task.task_id: sorted(task.upstream_task_ids) for task in dag.tasks}
    try:
        graphlib.TopologicalSorter(graph).prepare()  # Airflow's own check names only one of the tasks.
        dag.validate()  # type: ignore[no-untyped-call]
        DagBag(collect_dags=False).bag_dag(dag)
        DagSerialization.to_dict(dag)
    except graphlib.CycleError as error:
        problem = f"The DAG {dag.dag_id!r} has a cycle: {' >> '.join(error.args[1])}."
        yield Finding(*place(file, dag.dag_id), problem, "Remove one of these dependencies.")
    except Exception as error:
        problem = f"Airflow refuses the DAG {dag.dag_id!r}: {error}"
        yield Finding(*place(file, dag.dag_id), problem, "Correct the argument that the message names.")


def place(file: Path, name: str) -> tuple[str, int]:
    """Where a file spells out a name, in quotes or as a function. A computed name gets the DAG's line."""
    spelt = rf"[\"']{re.escape(name)}[\"']|def {re.escape(name)}\("
    return str(file), line_of(file, spelt) or line_of(file, r"\bDAG\(|@dag\b")
