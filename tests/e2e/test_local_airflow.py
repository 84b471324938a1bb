"""Local Airflow treats a DAG as MWAA does, and stays up."""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import httpx
import pytest

from tests.support import faults, probe_dag
from tests.support.lab import eventually

DAGS = """
import subprocess
import time
from pathlib import Path

from airflow.providers.mysql.hooks.mysql import MySqlHook
from airflow.sdk import DAG, BaseHook, get_current_context, task

with DAG("sensor"):

    @task.sensor(mode="reschedule", poke_interval=1)
    def third_time():
        # As a busy machine does, this makes the end of each turn known after the next one is queued.
        subprocess.Popen(["sleep", "3"])
        return get_current_context()["task_reschedule_count"] == 2

    third_time()

with DAG("uri"):

    @task
    def show():
        for name in ("mysql_connection", "awkward"):
            print("uris", BaseHook.get_connection(name).get_uri(), MySqlHook(name).get_uri())

    show()
"""


@pytest.fixture(scope="module")
def probed(lab):
    files = {lab.root / "dags" / "probe.py": probe_dag.SOURCE, lab.root / "dags" / "more.py": DAGS}
    for file, source in files.items():
        file.write_text(source)
    lab.cli("sync")
    login = {"conn_type": "mysql", "host": "db", "login": "airflow", "password": "p@ss/w#rd+%"}
    lab.airflow.call("POST", "/connections", {"connection_id": "awkward", **login})
    yield lab
    lab.airflow.call("DELETE", "/connections/awkward")
    for file in files:
        file.unlink()
    lab.cli("sync")


def test_a_dags_author_notices_what_they_would_on_mwaa(probed):
    assert probe_dag.answers(probed) == probe_dag.EXPECTED
    assert "MWAA has only the default one" in probed.cli("logs", "scheduler").stdout


def test_a_sensor_that_is_rescheduled_every_second_succeeds(probed):
    probed.cli("run", "sensor")


def test_a_printed_uri_has_no_password(probed):
    probed.cli("run", "uri")
    log = probed.cli("logs", "uri", "--follow").stdout
    assert re.findall(r"mysql://(\S*?)@", log) == ["airflow:***"] * 4
    assert "mysql://" not in probed.cli("logs", "worker", "-n", "5000").stdout


def test_a_scheduler_that_dies_is_started_again_and_its_log_is_kept(probed):
    log = probed.local / "logs" / probed.name / "scheduler.log"
    before = log.read_bytes()
    faults.component(probed, "scheduler").kill()
    probed.cli("run", "uri")
    assert log.read_bytes().startswith(before)
    assert "The scheduler stopped at" in probed.cli("status").stderr


def backfill(lab, web, dag_id, first_day):
    """Three days, asked for as the UI's form does."""
    dates = {"from_date": first_day.isoformat(), "to_date": (first_day + timedelta(days=2)).isoformat()}
    form = {"dag_id": dag_id, "reprocess_behavior": "none", "max_active_runs": 1, "dag_run_conf": {}, **dates}
    web.post("/api/v2/backfills/dry_run", json=form).raise_for_status()
    made = web.post("/api/v2/backfills", json=form).raise_for_status().json()
    eventually(lambda: web.get(f"/api/v2/backfills/{made['id']}").json()["completed_at"], 600)
    between = {"logical_date_gte": dates["from_date"], "logical_date_lte": dates["to_date"]}
    return [
        run["state"] for run in web.get(f"/api/v2/dags/{dag_id}/dagRuns", params=between).json()["dag_runs"]
    ]


@pytest.mark.soak
def test_twenty_backfills_from_the_ui_go_green_on_a_loaded_machine(lab):
    login = lab.client("mwaa").create_web_login_token(Name=lab.name)
    restarts = {file: file.read_text() for file in lab.local.glob(f"logs/{lab.name}/notices/*")}
    with ExitStack() as stack:
        web = stack.enter_context(httpx.Client(base_url=f"http://{login['WebServerHostname']}", timeout=60))
        web.post("/pluginsv2/aws_mwaa/login", data={"token": login["WebToken"]})
        web.headers["Authorization"] = f"Bearer {web.cookies['_token']}"
        for _ in range(os.cpu_count()):
            load = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(load.kill)
        for number in range(20):
            first_day = datetime(2024, 7, 1, tzinfo=UTC) + timedelta(days=3 * number)
            assert backfill(lab, web, "simple_dag", first_day) == ["success"] * 3
    assert {file: file.read_text() for file in lab.local.glob(f"logs/{lab.name}/notices/*")} == restarts
    assert json.loads(lab.cli("status", "--json").stdout)["problems"] == []
