"""Regular expressions over SQL bytes that know where literals and names begin and end."""

import re
from collections.abc import Callable

# A doubled quote reads as two literals side by side, which comes to the same.
STRING = rb"""'[^'\\]*+(?:\\.[^'\\]*+)*+'|"[^"\\]*+(?:\\.[^"\\]*+)*+\""""
STRING_WITHOUT_ESCAPES = rb"""'[^']*+'|"[^"]*+\""""

_PARTS = {
    b"string": STRING,
    b"name": rb"""(?:`(?:[^`]|``)++`|"[^"\\]++"|[\w$\x80-\xff]++)""",
    b"if_exists": rb"(?:IF\s+(?:NOT\s+)?EXISTS\s*)?",
}


def pattern(source: bytes) -> re.Pattern[bytes]:
    """A verbose pattern that ignores case, and may use %(string)b, %(name)b and %(if_exists)b."""
    return re.compile(source % _PARTS, re.IGNORECASE | re.DOTALL | re.VERBOSE)


def replace(
    wanted: re.Pattern[bytes], replacement: bytes | Callable[[re.Match[bytes]], bytes], sql: bytes
) -> bytes:
    """Like `wanted.sub`, but a match never starts inside a literal or a name."""

    def substitute(match: re.Match[bytes]) -> bytes:
        if match["skipped"]:
            return match[0]
        return match.expand(replacement) if isinstance(replacement, bytes) else replacement(match)

    skipping = wanted.pattern + rb"|(?P<skipped>%(string)b|@*%(name)b)" % _PARTS
    return re.sub(skipping, substitute, sql, flags=wanted.flags) if wanted.search(sql) else sql


def unquoted(name: bytes) -> bytes:
    return name[1:-1].replace(b"``", b"`") if name[:1] in (b"`", b'"') else name
