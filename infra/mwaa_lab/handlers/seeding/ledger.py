"""The database's own record of the seeds it has taken. It travels with the data, into snapshots too."""

from typing import NamedTuple

from mwaa_lab.handlers.mysql import Connection

_TABLE = """
    CREATE TABLE IF NOT EXISTS mwaa_lab.seeds (
        id INT AUTO_INCREMENT PRIMARY KEY,
        seed TEXT NOT NULL,
        reseed TEXT NOT NULL,
        contents TEXT NOT NULL,
        loaded_at TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP,
        unfinished_swap LONGTEXT
    )
"""


class Entry(NamedTuple):
    seed: str
    reseed: str
    contents: str


class Ledger:
    def __init__(self, admin: Connection) -> None:
        self._admin = admin
        admin.create_database("mwaa_lab")
        admin.run(_TABLE)

    def entries(self) -> list[Entry]:
        rows = self._admin.run("SELECT seed, reseed, contents FROM mwaa_lab.seeds ORDER BY id")
        return [Entry(*row) for row in rows]

    def begin(self, entry: Entry, swap: str) -> None:
        insert = (
            "INSERT INTO mwaa_lab.seeds (seed, reseed, contents, unfinished_swap) VALUES (%s, %s, %s, %s)"
        )
        self._admin.run(insert, *entry, swap)

    def unfinished_swap(self) -> str | None:
        rows = self._admin.run("SELECT unfinished_swap FROM mwaa_lab.seeds WHERE unfinished_swap IS NOT NULL")
        return rows[0][0] if rows else None

    def finish(self) -> None:
        self._admin.run("UPDATE mwaa_lab.seeds SET unfinished_swap = NULL")

    def abandon(self) -> None:
        self._admin.run("DELETE FROM mwaa_lab.seeds WHERE unfinished_swap IS NOT NULL")
