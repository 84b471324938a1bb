"""The daily commands, on local mode and, pointed at the emulator, through the --aws route."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.lab import eventually

# Too long for InvokeRestApi's paths.
LONG_ID = "a_dag_with_an_id_that_is_much_longer_than_fits_in_a_path_of_64"
PROBE = f"""
import time
from datetime import UTC, datetime
from airflow.sdk import dag, task

@dag(dag_id="{LONG_ID}", start_date=datetime(2024, 1, 1, tzinfo=UTC))
def probe():
    @task
    def speak(dag_run=None):
        print("begun \\x1b[31m[bold]")
        time.sleep(dag_run.conf.get("sleep", 0))
        if "fail" in dag_run.conf:
            raise ValueError(dag_run.conf["fail"])
        print("ended")

    speak()

probe()
"""


@pytest.fixture(scope="module")
def probe(lab):
    file = lab.root / "dags" / "probe.py"
    file.write_text(PROBE)
    assert f"probe.py: {LONG_ID} ready" in lab.cli("sync").stdout
    yield LONG_ID
    file.unlink()
    assert "removed probe.py" in lab.cli("sync").stdout


def runs_of(lab, dag_id):
    return lab.airflow.call("GET", f"/dags/{dag_id}/dagRuns")["dag_runs"]


def test_a_run_with_no_date_reports_each_task_and_its_logs_are_readable(lab):
    report = json.loads(lab.cli("run", "simple_dag", "--json").stdout)
    assert report["state"] == "success"
    assert list(report["tasks"]) == [
        "start",
        "extract_load_orders",
        "transform_orders",
        "notification",
        "end",
    ]
    assert report["tasks"]["transform_orders"]["seconds"] > 0

    logs = lab.cli("logs", "simple_dag", "notification", "--follow")
    assert report["run_id"] in logs.stderr
    assert "INFO    Valid records in orders: 71" in logs.stdout
    assert '"event"' not in logs.stdout
    assert "transform_orders" not in logs.stdout


def test_a_failed_run_exits_1_with_the_end_of_the_log(lab, probe):
    result = lab.cli("run", probe, "--conf", '{"fail": "out of sprinkles"}', "--json", check=False)
    assert result.returncode == 1
    assert json.loads(result.stdout)["tasks"]["speak"]["state"] == "failed"
    assert "ValueError: out of sprinkles" in result.stderr
    assert "begun [bold]" in result.stderr


def test_a_date_that_has_a_run_is_run_again_or_replaced(lab, probe):
    dated = ("run", probe, "--date", "2024-06-01")
    lab.cli(*dated)
    assert "again" in lab.cli(*dated).stderr
    assert "in place of" in lab.cli(*dated, "--conf", '{"sleep": 0}').stderr
    assert [run["conf"] for run in runs_of(lab, probe) if run["logical_date"]] == [{"sleep": 0}]


def test_a_paused_dag_runs_and_is_paused_again(lab, probe):
    lab.airflow.call("PATCH", f"/dags/{probe}", {"is_paused": True})
    assert "is paused" in lab.cli("run", probe).stderr
    assert lab.airflow.dag(probe).is_paused
    lab.airflow.call("PATCH", f"/dags/{probe}", {"is_paused": False})


def test_ctrl_c_leaves_the_run_going_and_follow_sees_it_end(lab, probe):
    with lab.spawn("run", probe, "--conf", '{"sleep": 3}') as run:
        assert any("speak running" in line for line in run.stderr)
        run.send_signal(signal.SIGINT)
        assert "Traceback" not in run.stderr.read()
    assert run.returncode == 130
    assert lab.cli("logs", probe, "--follow").stdout.count("ended") == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "simpel_dag"], "Did you mean simple_dag?"),
        (["run", "simple_dag", "--date", "2999-01-01"], "is in the future"),
        (["run", "simple_dag", "--date", "2020-01-01"], "starts on 2024-04-01"),
        (["logs", "simple_dag", "notifcation"], "Did you mean notification?"),
        (["status", "-c", "name=other"], "other is not deployed"),
        (["down"], "Add --yes"),
        (["down", "--yes", "-c", "keep_data=true"], "-c keep_data would have no effect"),
    ],
)
def test_a_mistake_gets_one_line(lab, arguments, message):
    result = lab.cli(*arguments, check=False)
    assert result.returncode != 0
    assert message in result.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("component", "text"),
    [
        ("scheduler", "DagRun Finished"),
        ("triggerer", "triggerer"),
        ("worker", "Workload finished"),
        ("webserver", "request finished"),
        ("dag-processor", "dags-folder"),
        ("requirements", "apache-airflow-providers-mysql"),
    ],
)
def test_each_components_log_can_be_read(lab, component, text):
    assert text in lab.cli("logs", component, "-n", "5000").stdout


def test_watch_reports_an_import_error_and_its_repair_and_status_agrees(lab):
    file = lab.root / "dags" / "draft.py"
    with lab.spawn("sync", "--watch", env={"PYTHONUNBUFFERED": ""}) as watch:
        try:
            assert any("Watching" in line for line in watch.stderr)
            file.write_text("from airflow.sdk import DAG\nimport no_such_package\n")
            assert any("No module named 'no_such_package'" in line for line in watch.stdout)

            status = lab.cli("status", check=False)
            assert status.returncode == 1
            assert "dags/draft.py does not import: ModuleNotFoundError" in status.stdout
            assert "no_such_package" in lab.cli("run", "draft", check=False).stderr

            file.write_text("from airflow.sdk import DAG\ndag = DAG('draft')\n")
            assert any("draft.py: draft ready" in line for line in watch.stdout)
            file.unlink()
            assert any("removed draft.py" in line for line in watch.stdout)
        finally:
            watch.send_signal(signal.SIGINT)
    assert watch.returncode == 130


def test_sync_leaves_a_file_that_was_changed_by_hand_unless_forced(lab):
    s3, where = lab.client("s3"), {"Bucket": lab.outputs["DagsBucket"], "Key": "dags/sandbox.py"}
    s3.put_object(**where, Body=(lab.root / "dags" / "sandbox.py").read_bytes() + b"# mine\n")
    assert "sandbox.py was changed in the bucket by hand" in lab.cli("sync").stderr
    assert json.loads(lab.cli("status", "--json").stdout)["dag_files"] == {"sandbox.py": "differs"}
    assert "uploaded sandbox.py" in lab.cli("sync", "--force").stdout
    assert b"# mine" not in s3.get_object(**where)["Body"].read()


def test_the_aws_route_reaches_the_same_deployment(lab, probe):
    def on_aws(*arguments):
        return lab.cli(*arguments, "--aws", "--profile", "default", "--region", "us-east-1", env=lab.exports)

    assert on_aws("run", probe).stdout == f"{probe}: success\n"
    eventually(lambda: "ended" in on_aws("logs", probe).stdout)
    assert "console.aws.amazon.com" in on_aws("open").stderr
    assert f"export DAGS_BUCKET={lab.outputs['DagsBucket']}" in on_aws("env").stdout
    assert "Nothing to upload" in on_aws("sync").stdout
    status = json.loads(on_aws("status", "--json").stdout)
    assert status["dags"][probe]["last_run"]["state"] == "success"
    assert status["health"]["scheduler"] == "healthy"
    assert status["hourly_usd"] == 0.36
    assert status["cost_so_far_usd"] == pytest.approx(0.36 * status["uptime_seconds"] / 3600, abs=0.01)


def test_local_mode_ignores_the_users_own_aws_settings(lab):
    own = {
        "AWS_PROFILE": "work",
        "AWS_SESSION_TOKEN": "x",
        "AWS_ENDPOINT_URL_MWAA": os.environ["AWS_ENDPOINT_URL"],
    }
    assert "AVAILABLE, healthy" in lab.cli("status", env=own).stdout


def test_calls_past_the_rate_limit_are_throttled_and_waited_out(lab):
    mwaa = lab.client("mwaa")
    with ThreadPoolExecutor(8) as pool:
        replies = list(
            pool.map(lambda _: mwaa.invoke_rest_api(Name=lab.name, Method="GET", Path="/version"), range(30))
        )
    assert {reply["RestApiResponse"]["version"] for reply in replies} == {"3.3.1"}
    assert any(reply["ResponseMetadata"]["RetryAttempts"] for reply in replies)
