"""Runs a seed's statements, and stops at the first that fails or changes a value."""

import re
import time
from collections.abc import Callable, Iterable

import pymysql
from pymysql.constants import ER, SERVER_STATUS

from mwaa_lab.handlers.mysql import Connection
from mwaa_lab.handlers.seeding import limits, mariadb
from mwaa_lab.handlers.seeding.dump import refusal
from mwaa_lab.handlers.seeding.rewriter import INSERT_HEAD
from mwaa_lab.handlers.seeding.splitter import Statement
from mwaa_lab.handlers.seeding.tokens import pattern, unquoted

# Given a way to ask whether backslashes escape just now, the statements to run.
Script = Callable[[Callable[[], bool]], Iterable[Statement]]

# Errors that a sound dump can meet, and the setting that lets it pass.
_ALLOWED_BY = {
    # A --compact dump has child tables and rows before their parents.
    1824: "foreign_key_checks = 0",
    ER.NO_REFERENCED_ROW_2: "foreign_key_checks = 0",
    # MySQL 8.4 is the first to refuse a foreign key to a column that is not unique.
    6125: "restrict_fk_on_non_standard_key = OFF",
}
_VALUE_FOR_GENERATED_COLUMN = 3105
_VALUE_CHANGED = {
    ER.TRUNCATED_WRONG_VALUE_FOR_FIELD,
    ER.WARN_DATA_OUT_OF_RANGE,
    ER.WARN_DATA_TRUNCATED,
    ER.DATA_TOO_LONG,
}
_NAME = pattern(rb"%(name)b")


def load(connection: Connection, script: Script, name: str) -> None:
    deadline = time.monotonic() + limits.LOAD_SECONDS
    connection.run("SET autocommit = 0, time_zone = '+00:00'")
    for line, sql in script(lambda: _backslash_escapes(connection)):
        try:
            execute(connection, sql)
        except pymysql.MySQLError as error:
            raise refusal(name, _explain(error), line) from None
        if time.monotonic() > deadline:
            problem = f"still loading after {limits.LOAD_SECONDS // 60} minutes. Use a smaller seed."
            raise refusal(name, problem, line)
    connection.commit()


def _backslash_escapes(connection: Connection) -> bool:
    return not connection.server_status & SERVER_STATUS.SERVER_STATUS_NO_BACKSLASH_ESCAPES


def execute(connection: Connection, sql: bytes, mended: tuple[int, ...] = ()) -> None:
    """Run a statement, and again after each error that has a cure."""
    try:
        _execute_exactly(connection, sql)
    except pymysql.MySQLError as error:
        code, message = error.args[0], error.args[-1]
        if code in mended:
            raise
        if code in _ALLOWED_BY:
            connection.run(f"SET {_ALLOWED_BY[code]}")
        elif code == _VALUE_FOR_GENERATED_COLUMN and (head := INSERT_HEAD.match(sql)):
            table = re.findall(r" in table '(.*)'", message)[0]
            positions = _generated_positions(connection, table, head[0])
            sql = head[0] + mariadb.with_defaults(sql[head.end() :], positions)
        else:
            raise
        execute(connection, sql, (*mended, code))


def _execute_exactly(connection: Connection, sql: bytes) -> None:
    """Dumps turn strict mode off, and MySQL then only warns when it cuts or replaces a value."""
    with connection.cursor() as cursor:
        cursor.execute(sql)  # type: ignore[call-overload]  # the stubs omit bytes
        if not cursor.warning_count:
            return
    for level, code, message in connection.run("SHOW WARNINGS"):
        if level == "Warning" and code in _VALUE_CHANGED and not _about_an_enum(connection, message, sql):
            raise pymysql.DataError(code, message)


def _about_an_enum(connection: Connection, warning: str, sql: bytes) -> bool:
    """An ENUM can hold '', its error value, and loading that back warns though nothing changes."""
    column = re.match(r"Data truncated for column '(.*)' at row", warning)
    query = """SELECT 1 FROM information_schema.columns
               WHERE table_schema = DATABASE() AND column_name = %s AND data_type = 'enum'"""
    return bool(column and b"''" in sql and connection.run(query, column[1]))


def _generated_positions(connection: Connection, table: str, insert_head: bytes) -> set[int]:
    query = """SELECT CAST(column_name AS BINARY), generation_expression != '' FROM information_schema.columns
               WHERE table_schema = DATABASE() AND table_name = %s ORDER BY ordinal_position"""
    is_generated = dict(connection.run(query, table))
    listed = _NAME.findall(insert_head.partition(b" (")[2].rpartition(b")")[0])
    columns = map(unquoted, listed) if listed else is_generated
    return {position for position, column in enumerate(columns) if is_generated.get(column)}


def _explain(error: pymysql.MySQLError) -> str:
    code, message = error.args[0], str(error.args[-1]).rstrip(".")
    if message.startswith("Incorrect string value"):
        message += ". The text is not in the character set that SET NAMES or its column declares"
    elif code in (ER.DBACCESS_DENIED_ERROR, ER.TABLEACCESS_DENIED_ERROR):
        message += ". A dump may touch only its own database"
    return f"MySQL error {code}: {message}."
