"""Reads Airflow's logs from CloudWatch Logs."""

import json
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from mwaa_lab.client.deployment import Deployment
from mwaa_lab.client.runs import Run, Task

# The log group's last word, the streams' prefix, and how many of the newest streams are read.
COMPONENTS = {
    "scheduler": ("Scheduler", "scheduler", 5),
    "worker": ("Worker", "worker", 25),
    "webserver": ("WebServer", "webserver", 5),
    "dag-processor": ("DAGProcessing", "", 25),
    "requirements": ("Worker", "requirements_install", 1),
    "startup": ("Worker", "startup_script_execution", 1),
}
INSTALL_FAILED = "pip installation exited with a non-zero error code"
ARRIVAL_SECONDS = 15
MAX_PAGE = 10_000
# What Airflow says around every task, and its UI folds away.
CHATTER = (
    "::group::",
    "::endgroup::",
    "DAG bundles loaded",
    "Filling up the",
    "Worker startup",
    "Pushing xcom",
)
ON_EVERY_LINE = {
    *("timestamp", "level", "event", "logger", "filename", "lineno", "error_detail"),
    *("dag_id", "run_id", "task_id", "ti_id", "map_index", "try_number"),
}
CONTROL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@dataclass
class Stream:
    """Remembers how far it has been read."""

    client: Any
    group: str
    name: str
    _token: str | None = None

    def read(self) -> Iterator[dict[str, Any]]:
        """The events not yet read. A page may be empty: only a repeated token marks the end."""
        while page := self._page(self._token, startFromHead=True):
            yield from page["events"]
            if page["nextForwardToken"] == self._token:
                return
            self._token = page["nextForwardToken"]

    def tail(self, count: int) -> list[dict[str, Any]]:
        """The last events. `read` goes on from there."""
        events: list[dict[str, Any]] = []
        token = None
        while len(events) < count and (page := self._page(token, limit=min(count, MAX_PAGE))):
            events = page["events"] + events
            self._token = self._token or page["nextForwardToken"]
            if page["nextBackwardToken"] == token:
                break
            token = page["nextBackwardToken"]
        return events[-count:]

    def _page(self, token: str | None, **options: Any) -> Any:
        options |= {"nextToken": token} if token else {}
        try:
            return self.client.get_log_events(logGroupName=self.group, logStreamName=self.name, **options)
        except self.client.exceptions.ResourceNotFoundException:
            return None  # nothing has arrived yet


def task_stream(deployment: Deployment, run: Run, task: Task) -> Stream:
    mapped = f"map_index={task.map_index}/" if task.map_index >= 0 else ""
    name = (
        f"dag_id={run.dag_id}/run_id={run.run_id}/task_id={task.task_id}/{mapped}attempt={task.attempt}.log"
    )
    return Stream(deployment.client("logs"), _group(deployment, "Task"), name.replace(":", "_"))


def component_streams(deployment: Deployment, component: str) -> list[Stream]:
    suffix, prefix, count = COMPONENTS[component]
    client, group = deployment.client("logs"), _group(deployment, suffix)
    pages = client.get_paginator("describe_log_streams").paginate(
        logGroupName=group, **({"logStreamNamePrefix": prefix} if prefix else {})
    )
    streams = sorted(
        pages.search("logStreams"), key=lambda s: max(s["creationTime"], s.get("lastEventTimestamp", 0))
    )
    return [Stream(client, group, stream["logStreamName"]) for stream in streams[-count:]]


def failed_install(deployment: Deployment) -> str | None:
    """The end of the log of the last requirements install, if it failed. MWAA starts Airflow regardless."""
    for stream in component_streams(deployment, "requirements"):
        text = "\n".join(line for event in stream.tail(30) for line in readable(event))
        if INSTALL_FAILED in text:
            return text
    return None


def failure(deployment: Deployment, run: Run, task: Task, count: int = 25) -> list[str]:
    """The end of a failed task's log, which arrives a little after the task's state."""
    stream, deadline = task_stream(deployment, run, task), time.monotonic() + ARRIVAL_SECONDS
    events = list(stream.read())
    while (
        not any('"error_detail"' in event["message"] for event in events[-50:])
        and time.monotonic() < deadline
    ):
        time.sleep(deployment.poll_seconds)
        events += stream.read()
    lines = [line for event in events for line in readable(event)]
    return lines[-count:] or ["Its log has not reached CloudWatch Logs."]


def readable(event: dict[str, Any]) -> list[str]:
    """A task's log line is JSON; a component's is text."""
    try:
        record = json.loads(event["message"])
        message, level = str(record["event"]), str(record.get("level", "")).upper()
    except (ValueError, TypeError, KeyError):
        return CONTROL_CODES.sub("", event["message"]).splitlines()
    if level == "INFO" and message.startswith(CHATTER):
        return []
    stamp = record.get("timestamp")  # MWAA moves it out of the line, into the event
    moment = datetime.fromisoformat(stamp) if stamp else datetime.fromtimestamp(event["timestamp"] / 1000)
    fields = "".join(f" {key}={value}" for key, value in record.items() if key not in ON_EVERY_LINE)
    lines = [f"{moment.astimezone():%H:%M:%S} {level:<7} {message}{fields}"]
    for error in reversed(record.get("error_detail") or []):
        lines += [
            f"  {frame['filename']}:{frame['lineno']} in {frame['name']}" for frame in error["frames"][-8:]
        ]
        lines.append(f"{error['exc_type']}: {error['exc_value']}")
    return CONTROL_CODES.sub("", "\n".join(lines)).splitlines()


def _group(deployment: Deployment, suffix: str) -> str:
    # From the name alone, so that the logs of a deploy that is failing can be read too.
    return f"airflow-{deployment.name}-{suffix}"
