"""The function behind `mwaa-lab sql`: one statement on the private database, as Airflow's read-only user."""

import json
import os
from collections.abc import Mapping
from contextlib import closing
from itertools import islice
from typing import Any

import pymysql
from pymysql.constants import FIELD_TYPE

from mwaa_lab.handlers.custom_resource import WAKE_UP
from mwaa_lab.handlers.mysql import Login, Server

TIMEOUT_SECONDS = 60
STATEMENT_SECONDS = 45
MAX_REPLY_BYTES = 5_000_000  # Lambda refuses a reply of over 6 MB.

_KINDS = {
    FIELD_TYPE.JSON: "json",
    **dict.fromkeys(
        [
            *(FIELD_TYPE.TINY, FIELD_TYPE.SHORT, FIELD_TYPE.INT24, FIELD_TYPE.LONG, FIELD_TYPE.LONGLONG),
            *(FIELD_TYPE.NEWDECIMAL, FIELD_TYPE.FLOAT, FIELD_TYPE.DOUBLE, FIELD_TYPE.YEAR),
        ],
        "number",
    ),
}


def handler(event: Mapping[str, Any], _context: object) -> dict[str, Any]:
    """Answer `{"sql", "limit"}` with `{"columns", "rows", "too_large"}`, or with `{"error"}`."""
    if event == WAKE_UP:
        return {}
    settings = os.environ
    server = Server.trusting(
        host=settings["HOST"], port=settings["PORT"], bucket=settings["BUCKET"], ca_key=settings["CA_KEY"]
    )
    reader = Login.from_secret(settings["READER_SECRET"])
    try:
        # With no converters, values stay in MySQL's own spelling: nothing is rounded or reformatted.
        connection = server.connect(reader, settings["DATABASE"], conv={}, read_timeout=STATEMENT_SECONDS + 5)
        with closing(connection):
            connection.run(f"SET max_execution_time = {STATEMENT_SECONDS * 1000:.0f}")
            return _answer(connection.cursor(pymysql.cursors.SSCursor), event["sql"], event["limit"])
    except pymysql.MySQLError as error:
        return {"error": {"code": error.args[0], "message": error.args[-1]}}


def _answer(cursor: pymysql.cursors.SSCursor, sql: str, limit: int | None) -> dict[str, Any]:
    cursor.execute(sql)
    columns = [
        {"name": name, "kind": _KINDS.get(code, "text")} for name, code, *_ in cursor.description or ()
    ]
    rows, size = [], 0
    for values in islice(cursor, limit):
        row = [f"0x{value.hex().upper()}" if isinstance(value, bytes) else value for value in values]
        size += len(json.dumps(row)) + len(", ")
        if size > MAX_REPLY_BYTES:
            break
        rows.append(row)
    # Closing the cursor would read the rest of the result, and PyMySQL has no public way to abandon it.
    cursor._result.unbuffered_active = False  # type: ignore[attr-defined]
    return {"columns": columns, "rows": rows, "too_large": size > MAX_REPLY_BYTES}
