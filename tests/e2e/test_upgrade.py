"""A local deployment that the first release made, in format 1, opens whole."""

import json
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.support import faults
from tests.support.lab import REPOSITORY, Lab

FORMAT_1 = "67ec368"
READER = """
from airflow.sdk import DAG, BaseHook, task

with DAG("reader"):
    task(lambda: BaseHook.get_connection("mine").password[::-1], task_id="read")()
"""
COLLECTIONS = {
    "variables": "/variables",
    "connections": "/connections",
    "pools": "/pools",
    "dag_runs": "/dags/reader/dagRuns",
    "task_instances": "/dags/reader/dagRuns/~/taskInstances",
    "xcom_entries": "/dags/reader/dagRuns/~/taskInstances/~/xcomEntries",
}


def contents(lab):
    """Without nulls, which the first release's InvokeRestApi passed on."""
    found = {field: list(lab.airflow.each(path, field)) for field, path in COLLECTIONS.items()}
    return json.loads(json.dumps(found), object_hook=lambda o: {k: v for k, v in o.items() if v is not None})


def test_the_data_and_airflows_history_and_entries_carry_over(tmp_path):
    archive = subprocess.run(["git", "archive", FORMAT_1], cwd=REPOSITORY, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this copy of the repository lacks the commit {FORMAT_1}")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=tmp_path, check=True)
    for file in tmp_path.glob("dags/*.py"):
        file.unlink()
    (tmp_path / "dags" / "reader.py").write_text(READER)
    old = {"PYTHONPATH": str(tmp_path / "infra")}

    with Lab(tmp_path) as lab:
        lab.cli("up", "-c", "seed=generated", env=old)
        lab.refresh()
        intact = faults.leave_marks(lab)
        lab.airflow.call("POST", "/variables", {"key": "mine", "value": "Données\t\\N\n"})
        lab.airflow.call("POST", "/pools", {"name": "mine", "slots": 2})
        connection = {"connection_id": "mine", "conn_type": "http", "password": "drow$sap"}
        lab.airflow.call("POST", "/connections", connection)
        lab.cli("run", "reader", "--conf", r'{"path": "C:\\u0000"}', env=old)
        before = contents(lab)
        with closing(sqlite3.connect(lab.local / "airflow" / lab.name / "airflow.db")) as database, database:
            # SQLite stores these, and PostgreSQL does not.
            database.execute("INSERT INTO log (event, extra) VALUES (?, ?)", ("e" * 99, "a\0b"))
            database.execute(
                "UPDATE rendered_task_instance_fields SET k8s_pod_yaml = ?", (r'{"a": NaN, "b": "\u0000"}',)
            )

        lab.up()  # while the old one is still running
        intact()
        after = contents(lab)
        for field, items in before.items():
            assert items
            assert [item for item in items if item not in after[field]] == []
        assert "Returned value was: pas$word" in lab.cli("logs", "reader").stdout
        lab.cli("run", "reader")
        assert "Returned value was: pas$word" in lab.cli("logs", "reader", "--follow").stdout
