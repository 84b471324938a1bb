"""Loads a seed into a database of its own, as a user that can reach no other, so a bad one harms nothing."""

import re
import secrets
import time
from collections.abc import Callable, Iterable
from contextlib import closing

import pymysql
from pymysql.constants import ER, SERVER_STATUS

from mwaa_lab.handlers.mysql import Connection, Login, Server, quoted
from mwaa_lab.handlers.seeding import limits, users
from mwaa_lab.handlers.seeding.dump import refusal
from mwaa_lab.handlers.seeding.splitter import Statement

DATABASE = "mwaa_lab_staging"
LOADER = "mwaa_lab_loader"

# Given a way to ask whether backslashes escape just now, the statements to run.
Script = Callable[[Callable[[], bool]], Iterable[Statement]]

_VALUE_CHANGED = {
    ER.TRUNCATED_WRONG_VALUE_FOR_FIELD,
    ER.WARN_DATA_OUT_OF_RANGE,
    ER.WARN_DATA_TRUNCATED,
    ER.DATA_TOO_LONG,
}


def load(server: Server, admin: Connection, script: Script, name: str) -> None:
    deadline = time.monotonic() + limits.LOAD_SECONDS
    admin.run(f"CREATE DATABASE {quoted(DATABASE)} CHARACTER SET utf8mb4")
    login = Login(LOADER, secrets.token_urlsafe(24))
    users.grant(admin, login, "ALL", DATABASE)
    with closing(server.connect(login, DATABASE)) as loader:
        # MySQL 8.4 is the first to refuse a foreign key to a column that is not unique.
        loader.run("SET restrict_fk_on_non_standard_key = OFF")
        for line, sql in script(lambda: _backslash_escapes(loader)):
            if time.monotonic() > deadline:
                problem = f"still loading after {limits.LOAD_SECONDS // 60} minutes. Use a smaller seed."
                raise refusal(name, problem, line)
            try:
                _execute(loader, sql)
            except pymysql.MySQLError as error:
                raise refusal(name, _explain(error), line) from None
        loader.commit()


def discard(admin: Connection) -> None:
    # A run that died may have left a statement running, and its locks would hold up the drop.
    for (session,) in admin.run("SELECT id FROM information_schema.processlist WHERE user = %s", LOADER):
        try:
            admin.run(f"KILL {session}")
        except pymysql.MySQLError:
            continue
    admin.run(f"DROP DATABASE IF EXISTS {quoted(DATABASE)}")
    admin.run("DROP USER IF EXISTS %s@'%%'", LOADER)


def _backslash_escapes(loader: Connection) -> bool:
    return not loader.server_status & SERVER_STATUS.SERVER_STATUS_NO_BACKSLASH_ESCAPES


def _execute(loader: Connection, sql: bytes) -> None:
    """Dumps turn strict mode off, and MySQL then only warns when it cuts or replaces a value."""
    with loader.cursor() as cursor:
        cursor.execute(sql)  # type: ignore[call-overload]  # the stubs omit bytes
        if not cursor.warning_count:
            return
    for level, code, message in loader.run("SHOW WARNINGS"):
        if level == "Warning" and code in _VALUE_CHANGED and not _about_an_enum(loader, message):
            raise pymysql.DataError(code, message)


def _about_an_enum(loader: Connection, warning: str) -> bool:
    """An ENUM can hold '', its error value, and loading that back warns though nothing changes."""
    column = re.match(r"Data truncated for column '(.*)' at row", warning)
    query = """SELECT 1 FROM information_schema.columns
               WHERE table_schema = DATABASE() AND column_name = %s AND data_type = 'enum'"""
    return bool(column and loader.run(query, column[1]))


def _explain(error: pymysql.MySQLError) -> str:
    code, message = error.args[0], str(error.args[-1]).replace(f"{DATABASE}.", "")
    if message.startswith("Incorrect string value"):
        message += ". The file is not in the character set that its SET NAMES declares (UTF-8 if it has none)"
    elif code in (ER.DBACCESS_DENIED_ERROR, ER.TABLEACCESS_DENIED_ERROR):
        message += ". A dump may touch only its own database"
    return f"MySQL error {code}: {message}."
