"""Runs in Airflow's own Python. Starts its components, and ends when one of them does.

They are forked from one process that has imported Airflow, which is much quicker than importing it in each.
"""

import os
import sys
import traceback
from pathlib import Path

import mwaa_sqlite  # type: ignore[import-not-found]

# Their log servers would listen on every interface.
COMPONENTS = {
    "webserver": ["api-server"],
    "scheduler": ["scheduler", "--skip-serve-logs"],
    "dag_processor": ["dag-processor"],
    "triggerer": ["triggerer", "--skip-serve-logs"],
}


def hostname() -> str:
    return "127.0.0.1"


def prepare_database() -> None:
    from airflow import __version__, settings
    from airflow.jobs.job import Job
    from airflow.utils import db
    from airflow.utils.session import create_session
    from sqlalchemy import update

    migrated = Path(f"migrated-to-{__version__}")
    if not migrated.exists():
        db.upgradedb()
        migrated.touch()
    # Nothing runs yet. Saying so makes the scheduler take up interrupted tasks now, not in five minutes.
    with create_session() as session:
        session.execute(update(Job).where(Job.state == "running").values(state="failed"))
    # An open SQLite connection must not cross a fork.
    settings.get_engine().dispose()  # type: ignore[no-untyped-call]


def log_to(file: Path) -> None:
    with file.open("ab") as log:
        os.dup2(log.fileno(), sys.__stdout__.fileno())  # type: ignore[union-attr]
        os.dup2(log.fileno(), sys.__stderr__.fileno())  # type: ignore[union-attr]


def give_workers_their_own_log(file: Path) -> None:
    from airflow.executors import local_executor

    run_worker = local_executor._run_worker

    def logged(*arguments, **options):  # type: ignore[no-untyped-def]
        log_to(file)
        run_worker(*arguments, **options)

    local_executor._run_worker = logged


def fork(arguments: list[str], log: Path) -> int:
    if child := os.fork():
        return child
    try:
        from airflow.__main__ import main

        log_to(log)
        if arguments == COMPONENTS["webserver"]:
            mwaa_sqlite.audit_off_the_event_loop()
        sys.argv = ["airflow", *arguments]
        main()  # type: ignore[no-untyped-call]
    except BaseException:
        traceback.print_exc()
    os._exit(1)


def launch(logs: Path) -> None:
    import airflow.__main__  # noqa: F401

    prepare_database()
    give_workers_their_own_log(logs / "worker.log")
    children = {fork(arguments, logs / f"{name}.log"): name for name, arguments in COMPONENTS.items()}
    name = children[os.wait()[0]]
    last_line = (logs / f"{name}.log").read_text(errors="replace").strip().rpartition("\n")[2]
    print(f"the {name} stopped: {last_line}", flush=True)
    os._exit(1)  # at once: until it has ended, Airflow is taken to be alive


if __name__ == "__main__":
    launch(Path(sys.argv[1]))
