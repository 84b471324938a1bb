"""Decides whether a seed is to be loaded, and sees it through."""

from contextlib import closing

from mwaa_lab.handlers.mysql import Connection, Server, quoted
from mwaa_lab.handlers.seeding import limits, loader, staging, swap
from mwaa_lab.handlers.seeding.ledger import Entry, Ledger


def seed(
    server: Server, admin: Connection, database: str, *, name: str, script: loader.Script, reseed: str = ""
) -> str:
    """Load the script if the database or `reseed` is new, and say what the database was seeded with."""
    # CloudFormation may send an event twice. The lock goes with the connection, even one left hanging.
    admin.run("SET wait_timeout = %s", limits.TIMEOUT_SECONDS)
    if admin.run("SELECT GET_LOCK('mwaa_lab.seed', %s)", limits.TIMEOUT_SECONDS) != [(1,)]:
        raise TimeoutError("Another seed is still loading. Deploy again when it has ended.")
    admin.run("SET foreign_key_checks = 0")
    admin.create_database(database)
    ledger = Ledger(admin)

    def tidy_up() -> None:
        swap.settle(admin, ledger, database)
        staging.discard(server, admin)

    tidy_up()
    history = ledger.entries()
    is_new = not history and not swap.tables(admin, database)
    if is_new or (reseed and reseed not in [entry.reseed for entry in history]):
        try:
            with closing(staging.create(server, admin)) as connection:
                loader.load(connection, script, name)
            swap.swap(admin, ledger, database, Entry(name, reseed, _contents(admin, staging.DATABASE)))
        finally:
            tidy_up()
        history = ledger.entries()

    held = history[-1] if history else Entry("existing data", "", _contents(admin, database))
    hint = "" if held.seed == name else f"; set reseed to replace it with {name}"
    return f"{held.seed} ({held.contents}){hint}"


def _contents(admin: Connection, database: str) -> str:
    counts = [
        admin.run(f"SELECT COUNT(*) FROM {quoted(database, t)}")[0][0] for t in swap.tables(admin, database)
    ]
    if not counts:
        raise ValueError("The seed leaves no table behind.")
    return f"{len(counts)} table{'s' * (len(counts) != 1)}, {sum(counts):,} row{'s' * (sum(counts) != 1)}"
