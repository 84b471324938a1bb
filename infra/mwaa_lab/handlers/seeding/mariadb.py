"""What MariaDB's dumps say that MySQL does not accept, and the nearest thing that it does."""

import re
from collections.abc import Collection

from mwaa_lab.handlers.seeding.tokens import pattern, replace

_COLLATION = pattern(rb"\b(?P<charset>utf8mb[34])_uca1400_(?:nopad_)?(?P<sensitivity>a[is]_c[is])\b")
_ARIA = pattern(rb"\bENGINE=Aria\b")
_ARIA_OPTION = pattern(rb"\b(?:PAGE_CHECKSUM=\d|TRANSACTIONAL=\d|ROW_FORMAT=PAGE)\b")
# MySQL takes these defaults only in brackets.
_LONG_DEFAULT = pattern(rb"""(?P<column>\s(?:tiny|medium|long)?(?:text|blob)\b[\w\ ]*?\ DEFAULT\ )
    (?P<value>(?:%(string)b)+)""")
_CALL_DEFAULT = pattern(rb"(?P<column>\bDEFAULT\ )(?!current_timestamp|now|localtime)(?P<value>\w+\(\))")
_VALUE_TOKEN = pattern(rb"""%(string)b|[(),]|[^'"(),]++""")


def with_mysql_collations(sql: bytes) -> bytes:
    return replace(_COLLATION, _collation, sql)


def as_mysql_table(create_table: bytes) -> bytes:
    sql = replace(_ARIA, b"ENGINE=InnoDB", replace(_ARIA_OPTION, b"", create_table))
    for default in (_LONG_DEFAULT, _CALL_DEFAULT):
        sql = replace(default, rb"\g<column>(\g<value>)", sql)
    return sql


def with_defaults(rows: bytes, positions: Collection[int]) -> bytes:
    """`(1,2),(3,4)` with DEFAULT at those positions. MariaDB dumps the values of generated columns."""
    result, depth, position = bytearray(), 0, 0
    for match in _VALUE_TOKEN.finditer(rows):
        token = match[0]
        depth += (token == b"(") - (token == b")")
        if depth == 1 and token in (b"(", b","):
            position = position + 1 if token == b"," else 0
            result += token + b"DEFAULT" * (position in positions)
        elif depth == 0 or position not in positions:
            result += token
    return bytes(result)


def _collation(match: re.Match[bytes]) -> bytes:
    sensitivity = match["sensitivity"].lower()
    if match["charset"].lower() == b"utf8mb3":
        return b"utf8mb3_unicode_520_ci" if sensitivity == b"ai_ci" else b"utf8mb3_bin"
    return b"utf8mb4_0900_" + sensitivity.replace(b"ai_cs", b"as_cs")
