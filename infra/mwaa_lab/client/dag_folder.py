"""Compares the project's DAG folder with the bucket's, uploads the difference, and waits for Airflow."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from mwaa_lab import dag_files
from mwaa_lab.client.deployment import Deployment
from mwaa_lab.handlers.buckets import dags


@dataclass(frozen=True)
class Parsed:
    """What Airflow made of a file."""

    file: str
    dag_ids: list[str]
    error: str | None = None


class DagFolder:
    def __init__(self, deployment: Deployment, folder: Path) -> None:
        self._deployment, self._folder = deployment, folder
        self._s3, self._bucket = deployment.client("s3"), deployment.outputs["DagsBucket"]

    def differences(self) -> dict[str, str]:
        """Each path that is not the same on both sides: "differs", "only in project" or "only in bucket"."""
        here = {path: dags.digest(content) for path, content in dag_files.read(self._folder).items()}
        there = dags.digests_in(self._s3, self._bucket)
        return {
            path: "only in bucket"
            if path not in here
            else "only in project"
            if path not in there
            else "differs"
            for path in sorted(here.keys() | there.keys())
            if here.get(path) != there.get(path) and all(map(dag_files.is_shipped, path.split("/")))
        }

    def push(self, *, force: bool = False) -> dags.Changes:
        """What a deploy does. With `force`, the project's files also replace those changed by hand."""
        return dags.publish(
            self._s3, self._bucket, dag_files.read(self._folder), self.differences() if force else ()
        )

    def affected_by(self, changed: set[str]) -> set[str]:
        """The DAG files to wait for after a change to something that any of them may use."""
        api = self._deployment.airflow
        known = {dag["relative_fileloc"] for dag in api.dags()} | api.import_errors().keys()
        return known | {path for path in changed if not dag_files.is_shared(path)}

    def parsed(
        self, files: Iterable[str], patience: timedelta, since: datetime | None = None
    ) -> Iterator[Parsed]:
        """Each file, once Airflow has read it as it now is in the bucket.

        Airflow says nothing of a file that has no DAG, so such a file is given up when `patience` runs out.
        """
        deployment, prefix = self._deployment, f"{dags.DAGS_PATH}/"
        pages = self._s3.get_paginator("list_objects_v2").paginate(Bucket=self._bucket, Prefix=prefix)
        written = {
            item["Key"].removeprefix(prefix): item["LastModified"]
            for item in pages.search("Contents")
            if item
        }
        shared = [moment for path, moment in written.items() if dag_files.is_shared(path)]
        pending = {
            file: max(written[file], *shared, *filter(None, [since])) + deployment.dag_copy_delay
            for file in files
            if file in written
        }
        deadline = datetime.now(UTC) + patience
        while pending and datetime.now(UTC) < deadline:
            time.sleep(deployment.poll_seconds)
            known, errors = deployment.airflow.dags(), deployment.airflow.import_errors()
            for file, changed in list(pending.items()):
                fresh = [
                    dag["dag_id"]
                    for dag in known
                    if dag["relative_fileloc"] == file and _read_at(dag) > changed
                ]
                error = errors.get(file)
                if datetime.fromisoformat(error["timestamp"]) > changed if error else fresh:
                    del pending[file]
                    deadline = datetime.now(UTC) + patience
                    yield Parsed(file, fresh, error["stack_trace"].rstrip() if error else None)
        yield from (Parsed(file, []) for file in pending)


def _read_at(dag: dict[str, Any]) -> datetime:
    return datetime.fromisoformat(dag["last_parsed_time"]) - timedelta(
        seconds=dag["last_parse_duration"] or 0
    )
