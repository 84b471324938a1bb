"""Puts the staged data in place of the live data, wholly or not at all.

One RENAME TABLE moves every table, and that is the moment of change. What has to happen before and after
it is written to the ledger first, so that `settle` can finish or undo the swap even in a later run.
"""

import json

from mwaa_lab.handlers.mysql import Connection, quoted
from mwaa_lab.handlers.seeding import programs, staging
from mwaa_lab.handlers.seeding.ledger import Entry, Ledger
from mwaa_lab.handlers.seeding.programs import Program

REPLACED = "mwaa_lab_replaced"


def tables(admin: Connection, database: str) -> list[str]:
    query = "SELECT table_name FROM information_schema.tables WHERE table_schema = %s AND table_type = %s"
    return [name for (name,) in admin.run(query, database, "BASE TABLE")]


def swap(admin: Connection, ledger: Ledger, database: str, entry: Entry) -> None:
    """Follow this with `settle`, whether it succeeds or not."""
    new = programs.read(admin, staging.DATABASE)
    # A rehearsal: whatever cannot be made again must fail before the live data is touched.
    programs.drop(admin, staging.DATABASE)
    programs.create(admin, staging.DATABASE, new)
    programs.drop(admin, staging.DATABASE)
    [(collation,)] = admin.run("SELECT @@collation_database")

    # A table with a trigger cannot leave its database, and a view may have the name of a new table.
    old = programs.read(admin, database, "TRIGGER")
    ledger.begin(entry, json.dumps({"old": old, "new": new, "collation": collation}))
    programs.drop(admin, database, "TRIGGER")
    admin.run(f"CREATE DATABASE {quoted(REPLACED)}")
    moves = [
        f"{quoted(source, table)} TO {quoted(target, table)}"
        for source, target in ((database, REPLACED), (staging.DATABASE, database))
        for table in tables(admin, source)
    ]
    admin.run(f"RENAME TABLE {', '.join(moves)}")


def settle(admin: Connection, ledger: Ledger, database: str) -> None:
    """Finish a swap whose tables have moved, undo one whose tables have not, and clear away what is left."""
    if unfinished := ledger.unfinished_swap():
        plan = json.loads(unfinished)
        if tables(admin, staging.DATABASE):
            programs.drop(admin, database, "TRIGGER")
            programs.create(admin, database, [Program(*each) for each in plan["old"]])
            ledger.abandon()
        else:
            admin.run(f"ALTER DATABASE {quoted(database)} COLLATE {quoted(plan['collation'])}")
            programs.drop(admin, database)
            programs.create(admin, database, [Program(*each) for each in plan["new"]])
            ledger.finish()
    admin.run(f"DROP DATABASE IF EXISTS {quoted(REPLACED)}")
    staging.discard(admin)
