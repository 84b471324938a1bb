"""Put here by `mwaa-lab up` and `mwaa-lab sync`, to learn when Airflow has read what they uploaded.

It holds no DAG. Parsing it stores, in an Airflow variable, what this copy of the DAG folder holds and when
each file was last parsed.
"""

import hashlib
import inspect
import json
import os
import time
import traceback
from collections.abc import Iterator
from pathlib import Path

ASKED_AT = 0.0
ANSWER_FOR_SECONDS = 900
FOLDER = Path(__file__).parents[1]


def disk() -> Iterator[tuple[str, str, float]]:
    for parent, folders, names in os.walk(FOLDER):
        folders[:] = [name for name in folders if name != "__pycache__"]
        for path in (Path(parent), *(Path(parent, name) for name in names)):
            try:
                digest = hashlib.md5(path.read_bytes(), usedforsecurity=False) if path.is_file() else None
                # A copy may be given the original's mtime, but never its ctime. A chmod moves it too.
                yield (
                    str(path.relative_to(FOLDER)),
                    digest.hexdigest() if digest else "",
                    path.stat().st_ctime,
                )
            except FileNotFoundError:
                continue  # the copy is under way


def parses() -> Iterator[tuple[str, float, bool]]:
    """Only the DAG processor knows of a parse that found nothing, and this process is a fork of it."""
    from airflow.dag_processing.manager import DagFileProcessorManager
    from airflow.utils.file import list_py_file_paths

    callers = (frame.f_locals.get("self") for frame, _ in traceback.walk_stack(inspect.currentframe()))
    manager = next(caller for caller in callers if isinstance(caller, DagFileProcessorManager))
    finished = {
        str(file.rel_path): (stat.last_finish_time.timestamp() - stat.last_duration, bool(stat.import_errors))
        for file, stat in manager._file_stats.items()
        if stat.last_finish_time and stat.last_duration is not None
    }
    for path in set(list_py_file_paths(FOLDER)) - {__file__}:
        name = os.path.relpath(path, FOLDER)
        yield name, *finished.get(name, (0, False))


def answer() -> None:
    from airflow.sdk.execution_time import comms, task_runner

    # Lists, since Airflow would mask the value under a key such as "secrets.py".
    value = json.dumps([ASKED_AT, list(disk()), list(parses())])
    about = "Written by mwaa-lab-receipt/receipt.py in the DAG folder. It is safe to delete."
    # Variable.set would first look the name up in Secrets Manager, which charges for it.
    task_runner.SUPERVISOR_COMMS.send(
        comms.PutVariable(key="mwaa_lab_receipt", value=value, description=about)
    )


if time.time() - Path(__file__).stat().st_ctime < ANSWER_FOR_SECONDS:
    answer()
