"""Keeps the streams and events of CloudWatch Logs in SQLite. The emulator would hold them all in memory.

It goes on serving its own API, from a mapping and a sequence that read the database.
"""

import heapq
import sqlite3
import threading
from bisect import bisect_right
from collections.abc import Iterator, MutableMapping, Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any

from ministack.core import persistence
from ministack.core.responses import AccountRegionScopedDict, json_response
from ministack.services import cloudwatch_logs

Record = dict[str, Any]

SCHEMA = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    PRAGMA foreign_keys = ON;
    PRAGMA journal_size_limit = 4000000;
    CREATE TABLE IF NOT EXISTS streams (
        id INTEGER PRIMARY KEY, groupArn, logStreamName,
        creationTime, firstEventTimestamp, lastEventTimestamp, lastIngestionTime,
        UNIQUE (groupArn, logStreamName));
    CREATE TABLE IF NOT EXISTS events (
        stream INTEGER REFERENCES streams ON DELETE CASCADE, position, timestamp, ingestionTime, message,
        UNIQUE (stream, position));
"""
PAGE = 50
timestamp = itemgetter("timestamp")


class Database:
    def __init__(self, file: Path) -> None:
        self.lock = threading.RLock()  # functions log from their own threads
        self.connection = sqlite3.connect(file, check_same_thread=False)
        self.connection.row_factory = sqlite3.Row
        self.connection.executescript(SCHEMA)

    def run(self, statement: str, *values: object) -> list[Record]:
        with self.lock, self.connection:
            return [dict(row) for row in self.connection.execute(statement, values)]


class Events(Sequence[Record]):
    """One stream's, in the order of their timestamps."""

    def __init__(self, database: Database, stream: int) -> None:
        self._database, self._stream = database, stream

    def __len__(self) -> int:
        [found] = self._database.run("SELECT max(position) last FROM events WHERE stream = ?", self._stream)
        return 0 if found["last"] is None else int(found["last"]) + 1

    def __getitem__(self, index: Any) -> Any:
        start, stop = (index.start, index.stop) if isinstance(index, slice) else (index, index + 1)
        events = self._database.run(
            "SELECT timestamp, ingestionTime, message, stream || '-' || position eventId FROM events"
            " WHERE stream = ? AND position >= ? AND position < ? ORDER BY position",
            *(self._stream, start, stop),
        )
        return events if isinstance(index, slice) else events[0]

    def add(self, events: list[Record]) -> None:
        if not events:
            return
        events = sorted(events, key=timestamp)
        with self._database.lock, self._database.connection as connection:
            start = bisect_right(self, timestamp(events[0]), key=timestamp)
            merged = list(heapq.merge(self[start : len(self)], events, key=timestamp))
            first = timestamp(self[0] if start else merged[0])
            connection.executemany(
                "REPLACE INTO events VALUES (?, ?, ?, ?, ?)",
                (
                    (self._stream, position, event["timestamp"], event["ingestionTime"], _text(event))
                    for position, event in enumerate(merged, start)
                ),
            )
            connection.execute(
                "UPDATE streams SET firstEventTimestamp = ?, lastEventTimestamp = ?, lastIngestionTime = ?"
                " WHERE id = ?",
                (first, timestamp(merged[-1]), events[-1]["ingestionTime"], self._stream),
            )


class Streams(MutableMapping[str, Record]):
    """One log group's, by name."""

    def __init__(self, database: Database, group_arn: str) -> None:
        self._database, self._group = database, group_arn

    def _where(self, statement: str, rest: str = "", *values: object) -> list[Record]:
        return self._database.run(f"{statement} FROM streams WHERE groupArn = ? {rest}", self._group, *values)

    def __getitem__(self, name: str) -> Record:
        for found in self._where("SELECT id", "AND logStreamName = ?", name):
            return {"events": Events(self._database, found["id"]), "uploadSequenceToken": "1"}
        raise KeyError(name)

    def __setitem__(self, name: str, stream: Record) -> None:
        self._database.run(
            "REPLACE INTO streams (groupArn, logStreamName, creationTime) VALUES (?, ?, ?)",
            *(self._group, name, stream["creationTime"]),
        )
        self[name]["events"].add(stream["events"])

    def __delitem__(self, name: str) -> None:
        self._where("DELETE", "AND logStreamName = ?", name)

    def __iter__(self) -> Iterator[str]:
        return (stream["logStreamName"] for stream in self._where("SELECT logStreamName"))

    def __len__(self) -> int:
        return len(self._where("SELECT id"))

    def __deepcopy__(self, _: object) -> Record:
        """What the emulator's state file gets."""
        return {}

    def clear(self) -> None:
        self._where("DELETE")

    def describe(self, request: Record) -> Record:
        """The emulator's own DescribeLogStreams reads every event, for a size that AWS gives as zero."""
        prefix, start = request.get("logStreamNamePrefix", ""), int(request.get("nextToken", 0))
        order = "lastEventTimestamp" if request.get("orderBy") == "LastEventTime" else "logStreamName"
        direction, limit = "DESC" if request.get("descending") else "", min(request.get("limit", PAGE), PAGE)
        found = self._where(
            "SELECT logStreamName, creationTime, firstEventTimestamp, lastEventTimestamp, lastIngestionTime,"
            " 0 storedBytes, rtrim(groupArn, ':*') || ':log-stream:' || logStreamName arn",
            f"AND logStreamName BETWEEN ? AND ? ORDER BY {order} {direction} LIMIT ? OFFSET ?",
            *(prefix, f"{prefix}\U0010ffff", limit + 1, start),
        )
        page = [{key: value for key, value in row.items() if value is not None} for row in found[:limit]]
        return {"logStreams": page} | ({"nextToken": str(start + limit)} if found[limit:] else {})


def install(file: Path) -> None:
    """Call it after the emulator has loaded its state, which may still hold streams of an older version."""
    database = Database(file)
    describe, get_state = cloudwatch_logs._describe_log_streams, cloudwatch_logs.get_state

    class Groups(AccountRegionScopedDict):  # type: ignore[misc]
        def __setitem__(self, name: str, group: Record) -> None:
            group["streams"] = Streams(database, group["arn"])
            group["streams"].clear()  # a crash may have lost the group and left its streams
            super().__setitem__(name, group)

        def __delitem__(self, name: str) -> None:
            self.pop(name)

        def pop(self, name: str, *default: object) -> Any:
            if name in self:
                self[name]["streams"].clear()
            return super().pop(name, *default)

    def describe_streams(request: Record) -> Any:
        group = cloudwatch_logs._log_groups.get(cloudwatch_logs._resolve_log_group_name(request))
        return json_response(group["streams"].describe(request)) if group else describe(request)

    def append(stream: Record, events: list[Record]) -> None:
        for event in events:  # Logs Insights makes these copies again when a query needs them
            cloudwatch_logs._log_records.pop(event.get("eventId"), None)
        stream["events"].add(events)

    cloudwatch_logs._log_groups = Groups.from_dict(cloudwatch_logs._log_groups.to_dict())
    cloudwatch_logs._describe_log_streams = describe_streams
    cloudwatch_logs._append_log_events = append
    cloudwatch_logs.get_state = lambda: get_state() | {"log_records": {}}

    cloudwatch_logs._log_records.clear()
    for group in cloudwatch_logs._log_groups.all_values():
        saved, group["streams"] = group["streams"], Streams(database, group["arn"])
        group["streams"].update(saved)
    persistence.save_state("cloudwatch_logs", cloudwatch_logs.get_state())


def _text(event: Record) -> str:
    """JSON can carry half of a surrogate pair, which SQLite refuses."""
    return str(event["message"].encode(errors="replace").decode())
