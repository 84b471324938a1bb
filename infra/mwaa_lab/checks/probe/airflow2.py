"""Names that tutorials for Airflow 1 and 2 still use, and what replaces them."""

import ast
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import airflow.providers
import airflow.sdk

from .finding import Finding

# Classes that only moved are found by searching the installed Airflow.
RENAMED = {
    "AwsHook": "AwsBaseHook",
    "Dataset": "Asset",
    "DummyOperator": "EmptyOperator",
    "MySqlOperator": "SQLExecuteQueryOperator",
    "MySQLToS3Operator": "SqlToS3Operator",
    "PostgresOperator": "SQLExecuteQueryOperator",
    "RedshiftSQLOperator": "SQLExecuteQueryOperator",
    "S3PrefixSensor": "S3KeySensor",
    "SimpleHttpOperator": "HttpOperator",
    "SnowflakeOperator": "SQLExecuteQueryOperator",
    "SqliteOperator": "SQLExecuteQueryOperator",
    "SubDagOperator": "TaskGroup",
}
GONE = {
    "apply_defaults": "Delete it and its uses. Operators apply their defaults by themselves.",
    "days_ago": "Use a fixed date, such as datetime(2024, 4, 1).",
}
DAG_ARGUMENTS = {
    "concurrency": "Write max_active_tasks=.",
    "default_view": "Delete it.",
    "orientation": "Delete it.",
    "schedule_interval": "Write schedule=.",
    "timetable": "Write schedule=.",
}
OPERATOR_ARGUMENTS = {
    "provide_context": "Delete it. The function gets the context values that it names.",
    "task_concurrency": "Write max_active_tis_per_dag=.",
    "xcom_push": "Write do_xcom_push=.",
}
CONTEXT_KEYS = {
    "execution_date": "logical_date",
    "next_ds": "data_interval_end | ds",
    "next_ds_nodash": "data_interval_end | ds_nodash",
    "next_execution_date": "data_interval_end",
    "prev_ds": "macros.ds_add(ds, -1), on a daily schedule",
    "prev_execution_date": "prev_data_interval_start_success",
    "prev_execution_date_success": "prev_data_interval_start_success",
    "tomorrow_ds": "macros.ds_add(ds, 1)",
    "yesterday_ds": "macros.ds_add(ds, -1)",
}
IN_TEMPLATE = re.compile(rf"\{{\{{[^}}]*?(?<![\w.'\"])({'|'.join(CONTEXT_KEYS)})\b(?!=)")


def replacement(name: str) -> str:
    """What to write in place of an imported name that Airflow no longer has there."""
    if name in GONE:
        return GONE[name]
    today = RENAMED.get(name, name)
    home = "airflow.sdk" if today in airflow.sdk.__all__ else _provider_classes().get(today)
    if home:
        return f"Write `from {home} import {today}`."
    return "Check the spelling. If it moved to a provider, add that provider to requirements.txt."


@cache
def _provider_classes() -> dict[str, str]:
    """The module of each class that an installed provider defines."""
    return {
        name: ".".join(["airflow.providers", *file.relative_to(folder).with_suffix("").parts])
        for folder in airflow.providers.__path__
        for file in sorted(Path(folder).rglob("[!_]*.py"))
        if "compat" not in file.relative_to(folder).parts
        for name in re.findall(r"^class (\w+)", file.read_text(encoding="utf-8"), re.MULTILINE)
    }


def removed_names(file: Path, tree: ast.Module) -> Iterator[tuple[str, Finding]]:
    """Arguments and context keys that are gone. The keys would fail only when the task runs."""
    nodes = list(ast.walk(tree))
    own = {node.name for node in nodes if isinstance(node, ast.ClassDef | ast.FunctionDef)}
    # A file may define such a key itself, in op_kwargs or user_defined_macros.
    own |= {_text(key) for node in nodes if isinstance(node, ast.Dict) for key in node.keys}
    from_sdk = {
        alias.asname or alias.name
        for node in nodes
        if isinstance(node, ast.ImportFrom) and node.module == "airflow.sdk"
        for alias in node.names
    }
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}

    for node in nodes:
        if isinstance(node, ast.Call):
            for keyword in node.keywords:
                if keyword.arg and (fix := _removed_arguments(node, own, from_sdk).get(keyword.arg)):
                    problem = f"Airflow 3 has no argument {keyword.arg}."
                    yield keyword.arg, Finding(str(file), keyword.lineno, problem, fix)
        elif isinstance(node, ast.Subscript | ast.Constant) and node not in docstrings:
            for key in _context_keys(node) - own:
                problem = f"Airflow 3 has no {key} in a task's context."
                yield key, Finding(str(file), node.lineno, problem, f"Use {CONTEXT_KEYS[key]}.")


def _removed_arguments(call: ast.Call, own: set[str], from_sdk: set[str]) -> dict[str, str]:
    called = getattr(call.func, "id", None) or getattr(call.func, "attr", "")
    if called == "get" and "Variable" in from_sdk and ast.unparse(call.func) == "Variable.get":
        return {"default_var": "Write default=."}
    if called in own:
        return {}
    if called in ("DAG", "dag"):
        return DAG_ARGUMENTS
    return OPERATOR_ARGUMENTS if called.endswith(("Operator", "Sensor")) else {}


def _context_keys(node: ast.Subscript | ast.Constant) -> set[str]:
    if isinstance(node, ast.Constant):
        return set(IN_TEMPLATE.findall(_text(node)))
    is_context = getattr(node.value, "id", "") in ("context", "kwargs") and isinstance(node.ctx, ast.Load)
    return {_text(node.slice)} & CONTEXT_KEYS.keys() if is_context else set()


def _text(node: ast.AST | None) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""
