"""Puts the staged data in place of the live data, wholly or not at all.

One RENAME TABLE moves every table, and that is the moment of change. What has to happen before and after
it is written to the ledger first, so that `settle` can finish or undo the swap even in a later run.
"""

import json

import pymysql
from pymysql.constants import ER

from mwaa_lab.handlers.mysql import Connection, quoted
from mwaa_lab.handlers.seeding import loader, programs, staging
from mwaa_lab.handlers.seeding.ledger import Entry, Ledger
from mwaa_lab.handlers.seeding.programs import Program

REPLACED = "mwaa_lab_replaced"
LOCK_WAIT_SECONDS = 30


def tables(admin: Connection, database: str) -> list[str]:
    query = "SELECT table_name FROM information_schema.tables WHERE table_schema = %s AND table_type = %s"
    return [name for (name,) in admin.run(query, database, "BASE TABLE")]


def swap(admin: Connection, ledger: Ledger, database: str, entry: Entry) -> None:
    """Follow this with `settle`, whether it succeeds or not."""
    new = programs.read(admin, staging.DATABASE)
    # A rehearsal: whatever cannot be made again must fail before the live data is touched.
    for step in (programs.drop, programs.create, programs.drop):
        step(admin, staging.DATABASE, new)
    [(collation,)] = admin.run("SELECT @@collation_database")

    # A table with a trigger cannot leave its database, and a view may have the name of a new table.
    arriving = tables(admin, staging.DATABASE)
    in_the_way = [
        program
        for program in programs.read(admin, database)
        if program.kind == "TRIGGER" or (program.kind == "VIEW" and program.name in arriving)
    ]
    moves = [f"{quoted(database, table)} TO {quoted(REPLACED, table)}" for table in tables(admin, database)]
    moves += [f"{quoted(staging.DATABASE, table)} TO {quoted(database, table)}" for table in arriving]
    admin.create_database(REPLACED)
    ledger.begin(entry, json.dumps({"old": in_the_way, "new": new, "collation": collation}))
    admin.run("SET lock_wait_timeout = %s", LOCK_WAIT_SECONDS)
    try:
        programs.drop(admin, database, in_the_way)
        loader.execute(admin, f"RENAME TABLE {', '.join(moves)}".encode())
    except pymysql.OperationalError as error:
        if error.args[0] != ER.LOCK_WAIT_TIMEOUT:
            raise
        problem = f"A query or a DAG run is using {database}, so it was left as it is. Deploy again later."
        raise TimeoutError(problem) from None
    finally:
        # From here on it is better to wait than to give up.
        admin.run("SET lock_wait_timeout = DEFAULT")


def settle(admin: Connection, ledger: Ledger, database: str) -> None:
    """Finish a swap whose tables have moved, and undo one whose tables have not."""
    if unfinished := ledger.unfinished_swap():
        plan = json.loads(unfinished)
        if tables(admin, staging.DATABASE):
            programs.create(admin, database, [Program(*each) for each in plan["old"]])
            ledger.abandon()
        else:
            admin.run(f"ALTER DATABASE {quoted(database)} COLLATE {quoted(plan['collation'])}")
            programs.drop(admin, database, programs.read(admin, database))
            programs.create(admin, database, [Program(*each) for each in plan["new"]])
            ledger.finish()
    admin.run(f"DROP DATABASE IF EXISTS {quoted(REPLACED)}")
