"""Makes a dump's statements fit for RDS MySQL 8.4, whichever server and database they were dumped from."""

import re
from collections.abc import Iterable

from mwaa_lab.handlers.seeding import mariadb
from mwaa_lab.handlers.seeding.splitter import DumpError, Statement
from mwaa_lab.handlers.seeding.tokens import pattern, replace, unquoted

# An INSERT, up to its first row. The rows are the bulk of a dump, and are never searched.
INSERT_HEAD = pattern(rb"(?:INSERT|REPLACE)\b (?:%(name)b|[\s.,()])*? \bVALUES?\s*(?=\()")

# These match a statement's opening words, once the /*!40101 ... */ marks are taken out.
_VERSION_MARKS = re.compile(rb"/\*!\d*|\*/")
_SQL = pattern(rb"""\(|$|(?:ALTER|ANALYZE|BEGIN|CALL|CHECK|COMMIT|CREATE|DEALLOCATE|DELETE|DESC|DESCRIBE
    |DO|DROP|EXECUTE|EXPLAIN|INSERT|LOCK|OPTIMIZE|PREPARE|RELEASE|RENAME|REPAIR|REPLACE|ROLLBACK
    |SAVEPOINT|SELECT|SET|SHOW|START|TABLE|TRUNCATE|UNLOCK|UPDATE|WITH)(?![\w,:])""")
# Replication, accounts and global settings belong to the server that was dumped. RDS refuses most.
_ABOUT_THE_SERVER = pattern(rb"""SET\s+(?:GLOBAL\s|PERSIST|@@GLOBAL\.|PASSWORD\b|DEFAULT\s+ROLE\b)
    | SET\s+(?:SESSION\s+|@@SESSION\.|@@)?(?:SQL_LOG_BIN|GTID_NEXT)\b
    | CHANGE\s+(?:MASTER|REPLICATION)\b | (?:START|STOP|RESET)\s+(?:SLAVE|REPLICA|MASTER|BINARY|ALL)\b
    | (?:CREATE|ALTER|DROP)\s+(?:USER|ROLE)\b | (?:GRANT|REVOKE|FLUSH)\s | DROP\s+(?:DATABASE|SCHEMA)\b""")
_NEEDS_ANOTHER_FILE = pattern(rb"SOURCE\s|\\\.|LOAD\s+(?:DATA|XML)\b")
# In these the second byte of a character can be a backslash, which would throw the splitter off.
_UNSPLITTABLE = pattern(rb"""SET\s+NAMES\s+['"]?(big5|cp932|gb18030|gbk|sjis)\b""")
_SETS_MODE = pattern(rb"SET\b.*\bSQL_MODE\b")
_DATABASE = pattern(rb"""(?:USE\b|(?:CREATE|ALTER)\s+(?:DATABASE|SCHEMA)\b)\s*%(if_exists)b
    (?!(?:DEFAULT|CHARACTER|CHARSET|COLLATE)\b)(?P<database>%(name)b)""")
_TABLE = pattern(rb"""(?:(?P<create>CREATE)|DROP)\s+TABLE\s*%(if_exists)b
    (?:(?P<database>%(name)b)\.)?(?P<table>%(name)b)""")

_DATABASE_DEFAULT = pattern(rb"""\b(?:CHARACTER\s+SET|CHARSET|COLLATE)\b[\s=]*['"`]?\w+['"`]?""")
_REMOVED_MODE = pattern(rb"""\b(?:NO_AUTO_CREATE_USER|NO_(?:FIELD|KEY|TABLE)_OPTIONS|MYSQL323|MYSQL40
    |DB2|MAXDB|MSSQL|ORACLE|POSTGRESQL)\b,?""")
_DEFINER = pattern(rb"""\bDEFINER\s*=\s*(?:%(string)b|%(name)b)
    (?:\(\)|\s*@\s*(?:[\w.%%-]+|%(string)b|%(name)b))?
    (?=[\s*/]*(?:!\d+\s*)?(?:SQL|VIEW|TRIGGER|FUNCTION|PROCEDURE|EVENT)\b)""")
_QUALIFIED = pattern(rb"""
    (?P<keyword>\b(?:TABLES?|INTO|FROM|JOIN|UPDATE|REFERENCES|EXISTS|VIEW|TRIGGER|FUNCTION|PROCEDURE|EVENT|CALL)
        \b[\s(]*+)?
    (?P<first>%(name)b)\.(?P<rest>(?P<second>%(name)b)(?P<more>\.%(name)b|\.\*|\()?)""")


def without_definer(sql: bytes) -> bytes:
    """Only a superuser may name a definer, and RDS has none. The object then belongs to its creator."""
    return replace(_DEFINER, b"", sql)


class Rewriter:
    """Follows one dump from its first statement to its last."""

    def __init__(self, database_names: Iterable[bytes] = ()) -> None:
        self.tables: set[bytes] = set()
        self._database = b""
        self._qualifiers = set(database_names)

    def rewrite(self, statement: Statement) -> bytes | None:
        """What to run in place of the statement, if anything."""
        line, sql = statement
        if head := INSERT_HEAD.match(sql):
            return self._unqualified(head[0]) + sql[head.end() :]
        opening = _VERSION_MARKS.sub(b" ", sql[:1000]).strip()
        if _ABOUT_THE_SERVER.match(opening):
            return None
        if database := _DATABASE.match(opening):
            self._note_database(database["database"], line)
            defaults = b" ".join(_DATABASE_DEFAULT.findall(opening, database.end()))
            return mariadb.with_mysql_collations(b"ALTER DATABASE " + defaults) if defaults else None
        _refuse_unloadable(opening, line)
        if _SETS_MODE.match(opening):
            sql = _REMOVED_MODE.sub(b"", sql)
        if table := _TABLE.match(opening):
            if table["database"]:
                self._note_database(table["database"], line)
            if table["create"]:
                self.tables.add(unquoted(table["table"]))
                sql = mariadb.as_mysql_table(sql)
        return self._unqualified(mariadb.with_mysql_collations(without_definer(sql)))

    def _note_database(self, name: bytes, line: int) -> None:
        database = unquoted(name)
        if self._database and self._database.lower() != database.lower():
            first, second = (each.decode(errors="replace") for each in (self._database, database))
            raise DumpError(f"a second database, {second}, follows {first}. Dump one database only.", line)
        self._database = database
        self._qualifiers.add(database)

    def _unqualified(self, sql: bytes) -> bytes:
        return replace(_QUALIFIED, self._drop_qualifier, sql)

    def _drop_qualifier(self, match: re.Match[bytes]) -> bytes:
        first, second = unquoted(match["first"]), unquoted(match["second"])
        # A table or an alias may share the database's name, and shop.id is then a column.
        is_object = match["keyword"] or match["more"] or (second in self.tables and first not in self.tables)
        return (
            (match["keyword"] or b"") + match["rest"] if first in self._qualifiers and is_object else match[0]
        )


def _refuse_unloadable(opening: bytes, line: int) -> None:
    if _NEEDS_ANOTHER_FILE.match(opening):
        raise DumpError("this statement reads another file. Load it all once, and dump the result.", line)
    if charset := _UNSPLITTABLE.match(opening):
        raise DumpError(
            f"{charset[1].decode()} is not supported. Dump again with --default-character-set=utf8mb4.", line
        )
    if not _SQL.match(opening):
        raise DumpError(f"{opening[:30].decode(errors='replace')!r} is not MySQL's SQL.", line)
