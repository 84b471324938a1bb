"""Sends Airflow's log files to CloudWatch Logs, as the execution role and in MWAA's form."""

import fcntl
import json
import logging
import os
import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import islice, takewhile
from operator import itemgetter
from pathlib import Path
from typing import Any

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
POLL_SECONDS = 0.2

Event = dict[str, Any]


@dataclass
class Source:
    """A file that is being followed."""

    file: Path
    kind: str = ""
    sent: int = 0
    has_stream: bool = False

    def read(self) -> list[str]:
        """The next batch of whole lines."""
        try:
            with self.file.open("rb") as log:
                log.seek(self.sent)
                lines = list(takewhile(lambda line: line.endswith(b"\n"), islice(log, BATCH_LINES)))
        except FileNotFoundError:
            return []
        self.sent += sum(map(len, lines))
        return [line.decode(errors="replace").rstrip() for line in lines]

    def closed(self) -> bool:
        """Only for a task's log, which guest/mwaa_task_logs.py keeps locked while it is open."""
        with suppress(BlockingIOError):
            with suppress(FileNotFoundError), self.file.open("rb") as log:
                fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        return False


class LogShipper:
    def __init__(self, client: Any, configuration: dict[str, Any], components: Path, tasks: Path) -> None:
        self._client, self._tasks = client, tasks
        self._groups = {
            kind: options["CloudWatchLogGroupArn"].rpartition(":")[2]
            for kind, options in configuration.items()
            if str(options.get("Enabled")).lower() == "true"
        }
        container = f"{socket.gethostname()}_{time.time()}"
        streams = {name: f"{name}_{container}.log" for name in KINDS}
        streams["dag_processor"] = "dag-processor-manager.log"
        self._journal = Source(components / "task-logs.jsonl")
        self._sources = {streams[name]: Source(components / f"{name}.log", KINDS[name]) for name in KINDS}

    def start(self, stopping: threading.Event) -> None:
        threading.Thread(target=self._follow, args=(stopping,), daemon=True).start()

    def _follow(self, stopping: threading.Event) -> None:
        while not stopping.wait(POLL_SECONDS):
            self._ship_all()
        self._ship_all()  # the last lines may say why Airflow did not start

    def _ship_all(self) -> None:
        closed = set()
        for stream, source in self._sources.items():
            try:
                if source.kind == "TaskLogs" and source.closed():
                    closed.add(stream)
                self._ship(stream, source)
            except Exception as error:
                logging.warning("Could not send %s to CloudWatch Logs: %s", stream, error)
        # The journal is read last, so that a log which was opened again meanwhile keeps its place.
        while opened := self._journal.read():
            for file, size in map(json.loads, opened):
                stream = os.path.relpath(file, self._tasks).replace(":", "_")
                self._sources.setdefault(stream, Source(Path(file), "TaskLogs", size))
                closed.discard(stream)
        for stream in closed:
            del self._sources[stream]

    def _ship(self, stream: str, source: Source) -> None:
        if source.kind not in self._groups:
            return
        target = {"logGroupName": self._groups[source.kind], "logStreamName": stream}
        prefix, of_a_task = "[INFO] - " if stream.startswith(PREFIXED) else "", source.kind == "TaskLogs"
        while lines := source.read():
            if not source.has_stream:
                with suppress(self._client.exceptions.ResourceAlreadyExistsException):
                    self._client.create_log_stream(**target)
                source.has_stream = True
            events = [_task_event(line) if of_a_task else _event(prefix + line) for line in lines if line]
            if events:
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
