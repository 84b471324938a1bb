"""Logs in local mode: how the emulator keeps them, and the form in which Airflow's arrive there."""

import json
import re
import runpy
import threading
import uuid
from datetime import UTC, datetime

import boto3
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ministack.core import persistence
from ministack.services import cloudwatch_logs as stock

from mwaa_lab.local import processes
from mwaa_lab.local.airflow.environment import GUEST
from mwaa_lab.local.airflow.log_shipper import LogShipper
from mwaa_lab.local.cloud import LocalCloud
from mwaa_lab.project import Project
from tests.support.lab import eventually

OLD = {"logGroupName": "airflow-old-Task", "logStreamName": "dag_id=old/attempt=1.log"}
OLD_EVENTS = [{"timestamp": 1000 + n // 2, "message": f"línea {n}"} for n in range(5)]
GROUPS = {
    "DagProcessingLogs": "DAGProcessing",
    "SchedulerLogs": "Scheduler",
    "TaskLogs": "Task",
    "WebserverLogs": "WebServer",
    "WorkerLogs": "Worker",
}


@pytest.fixture(scope="module")
def cloud(tmp_path_factory):
    """Local mode's emulator, started on a state file with events in it, as earlier versions saved them."""
    cloud = LocalCloud(Project(tmp_path_factory.mktemp("logs")))
    cloud.project.create_state()
    stock._create_log_group(OLD)
    stock._create_log_stream(OLD)
    stock._put_log_events(OLD | {"logEvents": OLD_EVENTS})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(persistence, "PERSIST_STATE", True)
        patch.setattr(persistence, "STATE_DIR", str(cloud.folders.root / "aws"))
        persistence.save_state("cloudwatch_logs", stock.get_state())
    cloud.start()
    yield cloud
    cloud.stop()


@pytest.fixture(scope="module")
def logs(cloud):
    variables = cloud.variables()
    keys = {name.lower(): variables[name] for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")}
    return boto3.client("logs", endpoint_url=variables["AWS_ENDPOINT_URL"], **keys)


def plain(events):
    return [{"timestamp": event["timestamp"], "message": event["message"]} for event in events]


def read(logs, **stream):
    return plain(logs.get_log_events(**stream, startFromHead=True)["events"])


def test_logs_outlast_an_upgrade_and_a_crash_and_stay_out_of_the_state_file(cloud, logs):
    assert read(logs, **OLD) == OLD_EVENTS
    new = {"timestamp": 2000, "message": "new"}
    logs.put_log_events(**OLD, logEvents=[new])
    processes.kill(cloud.folders.root)
    cloud.start()
    assert read(logs, **OLD) == [*OLD_EVENTS, new]
    saved = (cloud.folders.root / "aws/cloudwatch_logs.json").read_text()
    assert OLD["logGroupName"] in saved
    assert OLD["logStreamName"] not in saved


def test_a_deleted_stream_or_group_takes_its_events_with_it(logs):
    group = {"logGroupName": "deleted"}
    stream = group | {"logStreamName": "one"}
    logs.create_log_group(**group)
    for _ in range(2):
        logs.create_log_stream(**stream)
        assert read(logs, **stream) == []
        logs.put_log_events(**stream, logEvents=[{"timestamp": 1, "message": "half a pair: \ud83d"}])
        logs.delete_log_stream(**stream)
    logs.create_log_stream(**stream)
    logs.delete_log_group(**group)
    with pytest.raises(logs.exceptions.ResourceNotFoundException):
        logs.describe_log_streams(**group)
    logs.create_log_group(**group)
    assert logs.describe_log_streams(**group)["logStreams"] == []


@settings(max_examples=20)
@given(
    batches=st.lists(
        st.tuples(st.sampled_from(["a", "ab", "b"]), st.lists(st.integers(1, 9), min_size=1, max_size=5)),
        min_size=1,
        max_size=6,
    ),
    limit=st.integers(1, 4),
    forward=st.booleans(),
    prefix=st.sampled_from(["a", "ab", "c"]),
)
def test_it_answers_as_the_emulator_does_from_memory(aws, logs, batches, limit, forward, prefix):
    group = {"logGroupName": uuid.uuid4().hex}

    def answers(client):
        client.create_log_group(**group)
        for name in sorted(dict(batches)):
            client.create_log_stream(**group, logStreamName=name)
        for number, (name, moments) in enumerate(batches):
            events = [{"timestamp": at, "message": f"{number}.{n}"} for n, at in enumerate(sorted(moments))]
            client.put_log_events(**group, logStreamName=name, logEvents=events)
        request = group | {"logStreamName": name, "limit": limit, "startFromHead": forward}
        for _ in range(3):
            page = client.get_log_events(**request)
            request["nextToken"] = page["nextForwardToken" if forward else "nextBackwardToken"]
            yield plain(page["events"])
        yield plain(
            client.filter_log_events(**group, logStreamNames=[name], startTime=3, endTime=7)["events"]
        )
        for options in ({"logStreamNamePrefix": prefix}, {"descending": True}):
            pages = client.get_paginator("describe_log_streams").paginate(**group, **options, limit=limit)
            yield list(pages.search("logStreams[].[arn, firstEventTimestamp, lastEventTimestamp]"))
        latest = client.describe_log_streams(**group, orderBy="LastEventTime", descending=forward)
        yield [stream["lastEventTimestamp"] for stream in latest["logStreams"]]

    assert list(answers(logs)) == list(answers(aws.client("logs")))


@pytest.fixture
def open_task_log(tmp_path, monkeypatch):
    """Opens a task's log as Airflow does in local mode, with `tmp_path` for all of its logs."""
    for name in ("AIRFLOW_HOME", "AIRFLOW__LOGGING__BASE_LOG_FOLDER", "MWAA_LOGS"):
        monkeypatch.setenv(name, str(tmp_path))
    from airflow.sdk import log

    monkeypatch.setattr(log, "init_log_file", log.init_log_file)
    runpy.run_path(GUEST / "mwaa_task_logs.py")
    return lambda name: log.init_log_file(name).open("w", buffering=1)


def test_a_task_log_is_followed_only_while_it_is_open(logs, tmp_path, open_task_log, request):
    stream, stopping = {"logGroupName": "followed", "logStreamName": "dag_id=a.log"}, threading.Event()
    file = tmp_path / stream["logStreamName"]
    request.addfinalizer(stopping.set)
    logs.create_log_group(logGroupName="followed")
    logs.create_log_stream(**stream)
    configuration = {"TaskLogs": {"Enabled": True, "CloudWatchLogGroupArn": "log-group:followed"}}
    shipper = LogShipper(logs, configuration, tmp_path, tmp_path)
    shipper.start(stopping)

    file.write_text("from before this start\n")
    for turn in (1, 2):  # as a sensor that is rescheduled
        with open_task_log(file.name) as log:
            for count, line in enumerate(("poke", "not yet"), 2 * turn - 1):
                print(line, file=log)
                eventually(lambda count=count: len(read(logs, **stream)) == count, 30)
        eventually(lambda: file.name not in shipper._sources, 30)
    assert [event["message"] for event in read(logs, **stream)] == ["poke", "not yet"] * 2


def as_airflow_writes_it(recorded):
    """The name of the file that a recorded stream comes from, and its lines."""
    name, events = recorded["stream"], recorded["events"]
    if name.startswith("dag_id="):
        moments = [datetime.fromtimestamp((event["timestamp"] + 0.5) / 1000, UTC) for event in events]
        records = [
            {"timestamp": f"{moment:%Y-%m-%dT%H:%M:%S.%fZ}"} | json.loads(event["message"])
            for moment, event in zip(moments, events, strict=True)
        ]
        file = re.sub(r"(?<=\d)_(?=\d\d)", ":", name)
        return file, [json.dumps(record, separators=(",", ":")) for record in records]
    file = re.sub(r"_vm_.*", ".log", name).replace("dag-processor-manager", "dag_processor")
    return file, ["", *(event["message"].removeprefix("[INFO] - ") for event in events)]


def test_streams_have_the_images_form(logs, test_data, tmp_path, open_task_log, monkeypatch, request):
    monkeypatch.setattr("socket.gethostname", lambda: "vm")
    stopping = threading.Event()
    request.addfinalizer(stopping.set)
    configuration = {}
    for kind, suffix in GROUPS.items():
        logs.create_log_group(logGroupName=f"airflow-mwaa-lab-{suffix}")
        configuration[kind] = {
            "Enabled": True,
            "CloudWatchLogGroupArn": f"log-group:airflow-mwaa-lab-{suffix}",
        }
    LogShipper(logs, configuration, tmp_path, tmp_path).start(stopping)
    (tmp_path / "postgres.log").write_text("MWAA shows nobody its database's log\n")

    def form(name):
        return re.sub(r"_\d{10}\.\d+\.log$", "_TIME.log", name)

    def shipped():
        return {
            (group, form(name)): read(logs, logGroupName=group, logStreamName=name)
            for group in (f"airflow-mwaa-lab-{suffix}" for suffix in GROUPS.values())
            for name in (
                s["logStreamName"] for s in logs.describe_log_streams(logGroupName=group)["logStreams"]
            )
        }

    expected = {}
    for recorded in json.loads((test_data / "mwaa-log-streams.json").read_bytes()):
        # Local mode installs once, for all components, and has no warnings of the entrypoint's own.
        if "on a webserver" in recorded["kind"]:
            continue
        recorded["events"] = [e for e in recorded["events"] if not e["message"].startswith("[WARNING]")]
        expected.setdefault((recorded["group"], form(recorded["stream"])), []).extend(recorded["events"])
        file, lines = as_airflow_writes_it(recorded)
        with open_task_log(file) if file.startswith("dag_id=") else (tmp_path / file).open("a") as log:
            log.writelines(f"{line}\n" for line in lines)

    eventually(lambda: sum(map(len, shipped().values())) >= sum(map(len, expected.values())), 30)
    found = shipped()
    assert found.keys() == expected.keys()
    for (group, name), events in expected.items():
        assert [event["message"] for event in found[group, name]] == [event["message"] for event in events]
        assert not group.endswith("Task") or found[group, name] == events
