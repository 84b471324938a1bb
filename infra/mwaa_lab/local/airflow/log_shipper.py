"""Sends Airflow's log files to CloudWatch Logs, as the execution role and in MWAA's form."""

import json
import logging
import os
import socket
import threading
import time
from contextlib import suppress
from datetime import datetime
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import watchfiles

KINDS = {
    "dag_processor": "DagProcessingLogs",
    "requirements_install": "WorkerLogs",
    "scheduler": "SchedulerLogs",
    "startup_script_execution": "WorkerLogs",
    "triggerer": "SchedulerLogs",
    "webserver": "WebserverLogs",
    "worker": "WorkerLogs",
}
PREFIXED = ("requirements_install", "startup_script_execution")
# These keep a batch under CloudWatch's 1 MB in all but freak cases.
BATCH_LINES, LINE_BYTES = 500, 200_000

Event = dict[str, Any]


class LogShipper:
    def __init__(self, client: Any, configuration: dict[str, Any], components: Path, tasks: Path) -> None:
        self._client, self._components, self._tasks = client, components, tasks
        self._groups = {
            kind: options["CloudWatchLogGroupArn"].rpartition(":")[2]
            for kind, options in configuration.items()
            if str(options.get("Enabled")).lower() == "true"
        }
        self._container = f"{socket.gethostname()}_{time.time()}"
        self._sent: dict[Path, int] = {}
        self._streams: set[str] = set()

    def start(self, stopping: threading.Event) -> None:
        self._sent = {file: file.stat().st_size for file in self._tasks.glob("dag_id=*/**/*.log")}
        threading.Thread(target=self._follow, args=(stopping,), daemon=True).start()

    def _follow(self, stopping: threading.Event) -> None:
        folders = (self._components, self._tasks)
        for changes in watchfiles.watch(
            *folders,
            watch_filter=None,
            debounce=300,
            stop_event=stopping,
            rust_timeout=1000,
            yield_on_timeout=True,
        ):
            # A file can be written before its folder is watched, so folders are searched as well.
            changed = {self._components, *(Path(path) for _, path in changes)}
            for file in {file for path in changed for file in (path, *path.rglob("*.log")) if file.is_file()}:
                try:
                    self._ship(file)
                except Exception as error:
                    logging.warning("Could not send %s to CloudWatch Logs: %s", file.name, error)

    def _ship(self, file: Path) -> None:
        if file.parent == self._components:
            kind, stream = KINDS.get(file.stem), f"{file.stem}_{self._container}.log"
            if kind == "DagProcessingLogs":
                stream = "dag-processor-manager.log"
        else:
            stream = os.path.relpath(file, self._tasks).replace(":", "_")
            kind = "TaskLogs" if stream.startswith("dag_id=") else None
        if kind not in self._groups:
            return
        target = {"logGroupName": self._groups[kind], "logStreamName": stream}
        prefix = "[INFO] - " if file.stem in PREFIXED else ""
        with file.open("rb") as log:
            log.seek(self._sent.get(file, 0))
            while lines := [line for line in islice(log, BATCH_LINES) if line.endswith(b"\n")]:
                self._sent[file] = self._sent.get(file, 0) + sum(map(len, lines))
                texts = [text for line in lines if (text := line.decode(errors="replace").rstrip())]
                self._put(
                    target, [_task_event(t) if kind == "TaskLogs" else _event(prefix + t) for t in texts]
                )
                log.seek(self._sent[file])

    def _put(self, target: dict[str, str], events: list[Event]) -> None:
        if not events:
            return
        if target["logStreamName"] not in self._streams:
            with suppress(self._client.exceptions.ResourceAlreadyExistsException):
                self._client.create_log_stream(**target)
            self._streams.add(target["logStreamName"])
        self._client.put_log_events(**target, logEvents=sorted(events, key=itemgetter("timestamp")))


def _event(message: str, moment: float | None = None) -> Event:
    cut = message.encode()[:LINE_BYTES].decode(errors="ignore")
    return {"timestamp": int((moment or time.time()) * 1000), "message": cut}


def _task_event(line: str) -> Event:
    """The line's timestamp moves out of its JSON, into the event."""
    try:
        record = json.loads(line)
        moment = datetime.fromisoformat(record.pop("timestamp"))
    except (ValueError, TypeError, KeyError, AttributeError):
        return _event(line)
    return _event(json.dumps(record), moment.timestamp())
