"""Runs in Airflow's own Python. Starts its components, and starts one again if it ends.

They are forked from one process that has imported Airflow, which is much quicker than importing it in each.
"""

import gc
import os
import sys
import time
import traceback
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

LOGS = Path(os.environ["MWAA_LOGS"])
# A component that ends this many times in a row, each time this soon, is not going to work.
MAX_EARLY_ENDS, EARLY_SECONDS = 3, 30


class Component(NamedTuple):
    command: str
    container: str
    job_type: str = ""


# Their log servers would listen on every interface.
COMPONENTS = {
    "webserver": Component("api-server", "webserver"),
    "scheduler": Component("scheduler --skip-serve-logs", "scheduler", "SchedulerJob"),
    "dag_processor": Component("dag-processor", "scheduler", "DagProcessorJob"),
    "triggerer": Component("triggerer --skip-serve-logs", "scheduler", "TriggererJob"),
}


def hostname() -> str:
    return "127.0.0.1"


def become(name: str, container: str) -> None:
    """Log under that name, and tell DAG code which of MWAA's containers it would be in."""
    with (LOGS / f"{name}.log").open("ab") as log:
        for standard_stream in (1, 2):
            os.dup2(log.fileno(), standard_stream)
    if container == "webserver" or os.environ["MWAA_AIRFLOW_COMPONENT"] != "hybrid":
        os.environ["MWAA_AIRFLOW_COMPONENT"] = container


def fork(name: str) -> int:
    gc.freeze()
    if child := os.fork():
        return child
    try:
        import mwaa_database  # type: ignore[import-not-found]
        from airflow.__main__ import main

        component = COMPONENTS[name]
        os.setsid()
        become(name, component.container)
        gc.enable()
        if component.job_type:
            mwaa_database.give_up_on_jobs(component.job_type)
        else:
            gc.set_threshold(100_000)  # the webserver builds its many routes much sooner
        sys.argv = ["airflow", *component.command.split()]
        main()  # type: ignore[no-untyped-call]
    except BaseException:
        traceback.print_exc()
    os._exit(1)


def kill_session(session: int) -> None:
    """What a component has left running, such as the scheduler's workers."""
    for process in psutil.process_iter():
        with suppress(OSError, psutil.Error):
            if os.getsid(process.pid) == session:
                process.kill()


def launch() -> None:
    gc.disable()  # importing makes many objects, and little garbage
    import airflow.__main__  # noqa: F401
    import mwaa_database
    import mwaa_task_logs  # type: ignore[import-not-found]  # noqa: F401

    mwaa_database.prepare()
    running = {fork(name): (name, time.monotonic()) for name in COMPONENTS}
    early_ends: Counter[str] = Counter()
    while True:
        ended = os.wait()[0]
        if ended not in running:
            continue  # a plugin's
        name, started = running.pop(ended)
        kill_session(ended)
        log = LOGS / f"{name}.log"
        early_ends[name] = early_ends[name] + 1 if time.monotonic() - started < EARLY_SECONDS else 0
        if early_ends[name] == MAX_EARLY_ENDS:
            last_line = log.read_text(errors="replace").strip().rpartition("\n")[2]
            print(f"the {name} keeps stopping: {last_line}", flush=True)
            os._exit(1)  # at once: until it has ended, Airflow is taken to be alive
        notice = f"The {name} stopped at {time.strftime('%H:%M:%S')}, and was started again. See {log}"
        (LOGS / "notices" / name).write_text(notice)
        running[fork(name)] = (name, time.monotonic())


if __name__ == "__main__":
    launch()
