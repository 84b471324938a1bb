"""Runs in Airflow's own Python. Tells the log shipper which task logs are being written.

The shipper would otherwise have to watch every past task's folder, since any of them can be run again.
"""

import fcntl
import json
import os
from pathlib import Path, PosixPath
from typing import Any

from airflow.sdk import log

JOURNAL = Path(os.environ["MWAA_LOGS"], "task-logs.jsonl")


class TaskLog(PosixPath):
    def open(self, mode: str = "r", *arguments: Any, **options: Any) -> Any:
        # Airflow would overwrite the log of a task's earlier trigger, which MWAA keeps.
        file = super().open(mode.replace("w", "a"), *arguments, **options)
        fcntl.flock(file, fcntl.LOCK_SH)  # until it is closed, however that comes about
        with JOURNAL.open("a") as journal:
            journal.write(json.dumps([str(self), self.stat().st_size]) + "\n")
        return file


def _init_log_file(name: str, *, stock: Any = log.init_log_file) -> Any:
    return TaskLog(stock(name)) if str(name).startswith("dag_id=") else stock(name)


log.init_log_file = _init_log_file  # type: ignore[assignment]
