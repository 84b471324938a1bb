"""Keeps Airflow's DAG folder equal to the bucket's, reading as the execution role."""

import hashlib
import logging
import sqlite3
import threading
from contextlib import closing
from pathlib import Path
from typing import Any

from mwaa_lab.dag_files import is_shared

POLL_SECONDS = 30
BUNDLE = "dags-folder"


class DagMirror:
    def __init__(self, s3: Any, bucket: str, prefix: str, home: Path) -> None:
        self._s3, self.bucket, self._prefix, self._home = s3, bucket, prefix.rstrip("/") + "/", home
        self._folder = home / "dags"
        self._etags: dict[str, str] = {}
        self._woken = threading.Event()

    def start(self, stopping: threading.Event) -> None:
        self._copy()  # a missing grant fails the start, as it fails MWAA's
        threading.Thread(target=self._follow, args=(stopping,), daemon=True).start()

    def wake(self) -> None:
        self._woken.set()

    def _follow(self, stopping: threading.Event) -> None:
        while True:
            self._woken.wait(POLL_SECONDS)
            self._woken.clear()
            if stopping.is_set():
                return
            try:
                self._ask_to_parse(self._copy())
            except Exception:
                logging.exception("Could not copy the DAG folder")

    def _copy(self) -> list[str]:
        """Returns the paths that changed."""
        pages = self._s3.get_paginator("list_objects_v2").paginate(Bucket=self.bucket, Prefix=self._prefix)
        listed = {
            item["Key"].removeprefix(self._prefix): item["ETag"] for item in pages.search("Contents") if item
        }
        # A key is any text; only one that is a plain relative path can be a file in the folder.
        wanted = {path: etag for path, etag in listed.items() if not {"", ".", ".."} & set(path.split("/"))}
        present = {
            file.relative_to(self._folder).as_posix()
            for file in self._folder.rglob("*")
            if file.is_file() and file.suffix != ".pyc"
        }
        gone = present - wanted.keys()
        changed = [
            path for path, etag in wanted.items() if path not in present or self._etags.get(path) != etag
        ]
        for path in gone:
            (self._folder / path).unlink()
        # Deepest first: a DAG file must not be seen before the modules that it imports.
        for path in sorted(changed, key=lambda path: -path.count("/")):
            file, draft = self._folder / path, self._home / "download"
            draft.write_bytes(self._s3.get_object(Bucket=self.bucket, Key=self._prefix + path)["Body"].read())
            file.parent.mkdir(parents=True, exist_ok=True)
            draft.replace(file)
            # Python trusts bytecode whose source has the same size and the same second.
            for stale in file.parent.glob(f"__pycache__/{file.stem}.*.pyc"):
                stale.unlink()
        self._etags = wanted
        return [*gone, *changed]

    def _ask_to_parse(self, paths: list[str]) -> None:
        """Queue them as the UI's Reparse button does. Its route cannot name a file that is new."""
        database = self._home / "airflow.db"
        if not paths or not database.exists():
            return
        with closing(sqlite3.connect(database, timeout=30)) as connection, connection:
            if any(map(is_shared, paths)):
                known = "SELECT relative_fileloc FROM dag UNION SELECT filename FROM import_error"
                paths = [*paths, *(path for (path,) in connection.execute(known))]
            connection.executemany(
                "INSERT OR IGNORE INTO dag_priority_parsing_request (id, bundle_name, relative_fileloc) "
                "VALUES (?, ?, ?)",
                [(hashlib.md5(f"{BUNDLE}:{path}".encode()).hexdigest(), BUNDLE, path) for path in paths],
            )
