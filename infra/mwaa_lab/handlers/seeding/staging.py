"""A database of its own for a new seed, and a user that can reach no other, so a bad seed harms nothing."""

import secrets
from contextlib import closing, suppress

import pymysql

from mwaa_lab.handlers.mysql import Connection, Login, Server, quoted
from mwaa_lab.handlers.seeding import users

DATABASE = "mwaa_lab_staging"
USER = "mwaa_lab_loader"


def create(server: Server, admin: Connection) -> Connection:
    admin.create_database(DATABASE)
    return _log_in(server, admin, DATABASE)


def discard(server: Server, admin: Connection) -> None:
    # A run that was cut off may have left a statement holding locks. On RDS only its own user can kill it.
    if sessions := admin.run("SELECT id FROM information_schema.processlist WHERE user = %s", USER):
        with closing(_log_in(server, admin)) as loader:
            for (session,) in sessions:
                with suppress(pymysql.OperationalError):  # it has just ended by itself
                    loader.run("KILL %s", session)
    admin.run(f"DROP DATABASE IF EXISTS {quoted(DATABASE)}")
    admin.run("DROP USER IF EXISTS %s", USER)


def _log_in(server: Server, admin: Connection, database: str | None = None) -> Connection:
    login = Login(USER, secrets.token_urlsafe(24))
    users.grant(admin, login, "ALL", DATABASE)
    return server.connect(login, database)
