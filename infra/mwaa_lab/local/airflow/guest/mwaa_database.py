"""Runs in Airflow's own Python. Makes the metadata database ready."""

import sys
from pathlib import Path

from airflow import __version__, settings
from airflow.jobs.job import Job
from airflow.utils import db
from airflow.utils.session import create_session
from sqlalchemy import update

# Format 1 of a project's state had the database in this file.
SQLITE = Path("airflow.db")


def prepare() -> None:
    migrated = Path(f"postgres-has-{__version__}")
    if not migrated.exists():
        path = sys.path.copy()
        db.upgradedb()
        sys.path[:] = path  # Alembic adds the home, from which `import dags` would work
        migrated.touch()
    if SQLITE.exists():
        import mwaa_from_sqlite  # type: ignore[import-not-found]

        mwaa_from_sqlite.move(SQLITE, settings.SQL_ALCHEMY_CONN)
    # An open connection must not cross a fork.
    settings.get_engine().dispose()  # type: ignore[no-untyped-call]


def give_up_on_jobs(job_type: str) -> None:
    """Its successor then takes up a dead component's tasks or triggers now, not in five minutes."""
    with create_session() as session:
        session.execute(
            update(Job).where(Job.job_type == job_type, Job.state == "running").values(state="failed")
        )
