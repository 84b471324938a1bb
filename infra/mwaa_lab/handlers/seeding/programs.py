"""Views, triggers, routines and events. They cannot move between databases, only be made again."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import pymysql

from mwaa_lab.handlers.mysql import Connection, quoted
from mwaa_lab.handlers.seeding.rewriter import without_definer

# In the order of creation: views call functions, and triggers on one table fire oldest first.
_LIST = """
    SELECT routine_type, routine_name, 1 AS stage, 0 AS position
        FROM information_schema.routines WHERE routine_schema = DATABASE()
    UNION ALL SELECT 'VIEW', table_name, 2, 0 FROM information_schema.views WHERE table_schema = DATABASE()
    UNION ALL SELECT 'TRIGGER', trigger_name, 3, action_order
        FROM information_schema.triggers WHERE trigger_schema = DATABASE()
    UNION ALL SELECT 'EVENT', event_name, 4, 0 FROM information_schema.events WHERE event_schema = DATABASE()
    ORDER BY stage, position
"""


class Program(NamedTuple):
    kind: str
    name: str
    sql: str
    sql_mode: str
    time_zone: str
    collation: str


def read(admin: Connection, database: str) -> list[Program]:
    # From inside a database, SHOW CREATE leaves its name out.
    admin.select_db(database)
    return [_show(admin, kind, name) for kind, name, *_ in admin.run(_LIST)]


def drop(admin: Connection, database: str, programs: Sequence[Program]) -> None:
    # Last first, so that the triggers are still in order if this stops half-way and is undone.
    for program in reversed(programs):
        admin.run(f"DROP {program.kind} {quoted(database, program.name)}")


def create(admin: Connection, database: str, programs: Sequence[Program]) -> None:
    """Create the missing ones. Views select from each other, so failures are retried while any succeeds."""
    existing = {(program.kind, program.name) for program in read(admin, database)}
    programs = [program for program in programs if (program.kind, program.name) not in existing]
    while programs:
        failures = dict(_attempt(admin, programs))
        if len(failures) == len(programs):
            program, error = next(iter(failures.items()))
            raise ValueError(f"The {program.kind.lower()} {program.name} cannot be created: {error.args[-1]}")
        programs = list(failures)


def _show(admin: Connection, kind: str, name: str) -> Program:
    with admin.cursor(pymysql.cursors.DictCursor) as cursor:
        cursor.execute(f"SHOW CREATE {kind} {quoted(name)}")
        (shown,) = cursor.fetchall()
    sql = shown["SQL Original Statement" if kind == "TRIGGER" else f"Create {kind.title()}"]
    settings = shown.get("sql_mode", ""), shown.get("time_zone", "+00:00"), shown["collation_connection"]
    return Program(kind, name, without_definer(sql.encode()).decode(), *settings)


def _attempt(admin: Connection, programs: Iterable[Program]) -> Iterable[tuple[Program, pymysql.MySQLError]]:
    for program in programs:
        admin.run("SET sql_mode = %s, time_zone = %s, collation_connection = %s", *program[3:])
        try:
            admin.run(program.sql)
        except pymysql.MySQLError as error:
            yield program, error
        finally:
            admin.run("SET NAMES utf8mb4, sql_mode = DEFAULT, time_zone = DEFAULT")
