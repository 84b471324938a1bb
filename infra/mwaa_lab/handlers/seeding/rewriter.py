"""Makes a dump's statements fit for RDS MySQL 8.4, whichever server and database they were dumped from."""

import re
from collections.abc import Iterable

from mwaa_lab.handlers.seeding.splitter import DumpError, Statement, string_pattern

_STRING = string_pattern()
_NAME = rb"""(?:`(?:[^`]|``)++`|"[^"]++"|[\w$\x80-\xff]++)"""
_ACCOUNT_PART = rb"""(?:`[^`]*+`|'[^']*+'|"[^"]*+"|[\w$.%-]++)"""
_IF_EXISTS = rb"(?:IF\s+(?:NOT\s+)?EXISTS\s*)?"


def _pattern(source: bytes) -> re.Pattern[bytes]:
    parts = {b"name": _NAME, b"string": _STRING, b"part": _ACCOUNT_PART, b"if_exists": _IF_EXISTS}
    return re.compile(source % parts, re.IGNORECASE | re.DOTALL | re.VERBOSE)


# These match a statement's opening words, with the /*!40101 ... */ marks taken out.
_VERSION_MARKS = re.compile(rb"/\*!\d*|\*/")
_SQL = _pattern(rb"""\(|$|(?:ALTER|ANALYZE|BEGIN|CALL|CHECK|COMMIT|CREATE|DEALLOCATE|DELETE|DESC|DESCRIBE
    |DO|DROP|EXECUTE|EXPLAIN|INSERT|LOCK|OPTIMIZE|PREPARE|RELEASE|RENAME|REPAIR|REPLACE|ROLLBACK
    |SAVEPOINT|SELECT|SET|SHOW|START|TABLE|TRUNCATE|UNLOCK|UPDATE|WITH)(?![\w,:])""")
# Replication, accounts and global settings belong to the server that was dumped. RDS refuses most.
_ABOUT_THE_SERVER = _pattern(rb"""SET\s+(?:GLOBAL\s|PERSIST|@@GLOBAL\.|PASSWORD\b|DEFAULT\s+ROLE\b)
    | SET\s+(?:SESSION\s+|@@SESSION\.|@@)?(?:SQL_LOG_BIN|GTID_NEXT)\b
    | CHANGE\s+(?:MASTER|REPLICATION)\b | (?:START|STOP|RESET)\s+(?:SLAVE|REPLICA|MASTER|BINARY|ALL)\b
    | (?:CREATE|ALTER|DROP)\s+(?:USER|ROLE)\b | (?:GRANT|REVOKE|FLUSH)\s | DROP\s+(?:DATABASE|SCHEMA)\b""")
_NEEDS_ANOTHER_FILE = _pattern(rb"SOURCE\s|\\\.|LOAD\s+(?:DATA|XML)\b")
_DATABASE = _pattern(rb"""(?:USE\b|(?:CREATE|ALTER)\s+(?:DATABASE|SCHEMA)\b)\s*%(if_exists)b
    (?!(?:DEFAULT|CHARACTER|CHARSET|COLLATE)\b)(%(name)b)""")
_NEW_TABLE = _pattern(rb"CREATE\s+(?:OR\s+REPLACE\s+)?TABLE\s*%(if_exists)b(?:(%(name)b)\s*\.\s*)?(%(name)b)")
_FIRST_MENTION = _pattern(rb"DROP\s+TABLE\s*%(if_exists)b(%(name)b)\s*\.")
_ROWS = _pattern(rb"""(?:INSERT|REPLACE)\b (?:%(name)b|[\s.,()])*? \bVALUES?\s*\(""")
# In these the second byte of a character can be a backslash, which would throw the splitter off.
_UNSPLITTABLE = _pattern(rb"SET\s+NAMES\s+['\"]?(big5|cp932|gb18030|gbk|sjis)\b")

_DATABASE_DEFAULT = _pattern(rb"\b(?:CHARACTER\s+SET|CHARSET|COLLATE)\b[\s=]*['\"`]?\w+['\"`]?")
_REMOVED_MODES = _pattern(rb"""\b(?:NO_AUTO_CREATE_USER|NO_(?:FIELD|KEY|TABLE)_OPTIONS|MYSQL323|MYSQL40
    |DB2|MAXDB|MSSQL|ORACLE|POSTGRESQL)\b,?""")
# Literals and names are matched too, and kept, so that nothing inside them is ever replaced.
_FOREIGN_CLAUSE = _pattern(rb"""
      (?P<unwanted>\bDEFINER\s*=\s*(?:CURRENT_USER(?:\(\))?|%(part)b\s*@\s*%(part)b|`[^`]*+`(?=[\s*])))
    | (?P<uca1400>\b(?P<charset>utf8mb[34])_uca1400_(?:nopad_)?(?P<sensitivity>a[is]_c[is])\b)
    | %(string)b | %(name)b""")
_MARIADB_TABLE_OPTION = _pattern(rb"""
      (?P<aria>\bENGINE=Aria\b) | (?P<unwanted>\b(?:PAGE_CHECKSUM=\d|TRANSACTIONAL=\d|ROW_FORMAT=PAGE)\b)
    | %(string)b | %(name)b""")
_QUALIFIED = _pattern(rb"""
    (?P<keyword>\b(?:TABLES?|INTO|FROM|JOIN|UPDATE|REFERENCES|EXISTS|VIEW|TRIGGER|FUNCTION|PROCEDURE|EVENT|CALL
        |EACH)\b[\s(]*+)?
    (?P<first>%(name)b)\.(?P<rest>%(name)b(?P<third>\.(?:%(name)b|\*))?)
    | %(string)b | @*%(name)b""")


def without_definer(sql: bytes) -> bytes:
    """Only a superuser may name a definer, and RDS has none. The object then belongs to its creator."""
    return _FOREIGN_CLAUSE.sub(_translate, sql)


class Rewriter:
    """Follows one dump from its first statement to its last."""

    def __init__(self, aliases: Iterable[bytes] = ()) -> None:
        self.tables: set[bytes] = set()
        self._database: bytes | None = None
        self._aliases = set(aliases)

    def rewrite(self, statement: Statement) -> bytes | None:
        """What to run in place of the statement, if anything."""
        line, sql = statement
        opening = _VERSION_MARKS.sub(b" ", sql[:1000]).strip()
        if rows := _ROWS.match(sql):
            return self._unqualified(rows[0]) + sql[rows.end() :]
        if _ABOUT_THE_SERVER.match(opening):
            return None
        if database := _DATABASE.match(opening):
            self._belongs_to(database[1], line)
            defaults = b" ".join(_DATABASE_DEFAULT.findall(opening, database.end()))
            return without_definer(b"ALTER DATABASE " + defaults) if defaults else None
        _refuse_unloadable(opening, line)
        if opening[:3].upper() == b"SET" and b"SQL_MODE" in opening.upper():
            return _REMOVED_MODES.sub(b"", sql)
        if mention := _FIRST_MENTION.match(opening):
            self._belongs_to(mention[1], line)
        if table := _NEW_TABLE.match(opening):
            if table[1]:
                self._belongs_to(table[1], line)
            self.tables.add(_unquoted(table[2]))
            sql = _MARIADB_TABLE_OPTION.sub(_translate, sql)
        return self._unqualified(without_definer(sql))

    def _belongs_to(self, name: bytes, line: int) -> None:
        database = _unquoted(name)
        if self._database and self._database.lower() != database.lower():
            first, second = (each.decode(errors="replace") for each in (self._database, database))
            raise DumpError(f"a second database, {second}, follows {first}. Dump one database only.", line)
        self._database = database
        self._aliases.add(database)

    def _unqualified(self, sql: bytes) -> bytes:
        return _QUALIFIED.sub(self._drop_qualifier, sql) if self._aliases and b"." in sql else sql

    def _drop_qualifier(self, match: re.Match[bytes]) -> bytes:
        first = _unquoted(match["first"] or b"")
        # In a database `employees` with a table `employees`, employees.x may also be a column.
        if first in self._aliases and (match["keyword"] or match["third"] or first not in self.tables):
            return (match["keyword"] or b"") + match["rest"]
        return match[0]


def _refuse_unloadable(opening: bytes, line: int) -> None:
    if _NEEDS_ANOTHER_FILE.match(opening):
        raise DumpError("this statement reads another file. Load it all once, and dump the result.", line)
    if charset := _UNSPLITTABLE.match(opening):
        raise DumpError(
            f"{charset[1].decode()} is not supported. Dump again with --default-character-set=utf8mb4.", line
        )
    if not _SQL.match(opening):
        raise DumpError(f"{opening[:30].decode(errors='replace')!r} is not MySQL's SQL.", line)


def _translate(match: re.Match[bytes]) -> bytes:
    match match.lastgroup:
        case "unwanted":
            return b""
        case "aria":
            return b"ENGINE=InnoDB"
        case "uca1400" if match["charset"].lower() == b"utf8mb3":
            return b"utf8mb3_unicode_520_ci" if match["sensitivity"] == b"ai_ci" else b"utf8mb3_bin"
        case "uca1400":
            return b"utf8mb4_0900_" + match["sensitivity"].replace(b"ai_cs", b"as_cs")
    return match[0]


def _unquoted(name: bytes) -> bytes:
    return name[1:-1].replace(b"``", b"`") if name[:1] in (b"`", b'"') else name
