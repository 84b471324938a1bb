"""Cuts a stream of SQL into statements, by the `mysql` client's rules, without ever decoding it."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from mwaa_lab.handlers.seeding.tokens import STRING, STRING_WITHOUT_ESCAPES

BLOCK_BYTES = 1 << 20
MAX_STATEMENT_BYTES = 60_000_000  # under the server's max_allowed_packet

# /*! ... */ and /*+ ... */ are code. Six digits after the ! are a MariaDB version, which MySQL never reaches.
_COMMENT = rb"(?:\#|--(?![^\x00-\x20]))[^\r\n]*+|/\*(?:(?![!+])|!\d{6}).*?\*/"
_COMMENT_START = rb"\#|--(?![^\x00-\x20])|/\*(?:(?![!+])|!\d{6})"
# Before Python 3.11.5, a possessive group keeps what its last, failed branch read. So this comes last.
_NEVER = rb"(?!)"
# Files that were joined with `cat` have byte order marks in the middle too.
_BETWEEN_STATEMENTS = re.compile(rb"(?:\s++|\xef\xbb\xbf|%b|%b)*+" % (_COMMENT, _NEVER), re.DOTALL)
_DELIMITER_COMMAND = re.compile(rb"""(?i)delimiter[ \t]+(['"`]?)(\S+)\1[^\r\n]*""")
_LOOKAHEAD = 32  # enough to tell any token from the start of a longer one


class Statement(NamedTuple):
    line: int
    sql: bytes


class DumpError(ValueError):
    def __init__(self, problem: str, line: int | None = None) -> None:
        super().__init__(problem)
        self.line = line


@cache
def _grammar(delimiter: bytes, backslash_escapes: bool) -> tuple[re.Pattern[bytes], re.Pattern[bytes]]:
    """One pattern for a run of code and whole literals, and one for what may end such a run."""
    parts = {
        b"first": re.escape(delimiter[:1]),
        b"delimiter": re.escape(delimiter),
        b"string": STRING if backslash_escapes else STRING_WITHOUT_ESCAPES,
        b"comment": _COMMENT,
        b"other": rb"""(?!%b|%b)[^'"`]""" % (re.escape(delimiter), _COMMENT_START),
        b"never": _NEVER,
    }
    code = rb"""(?:[^'"`\#/\-%(first)b]++|%(string)b|`[^`]*+`|%(other)b|%(never)b)*+"""
    stop = rb"(?P<delimiter>%(delimiter)b)|%(comment)b"
    return re.compile(code % parts, re.DOTALL), re.compile(stop % parts, re.DOTALL)


def split(
    read: Callable[[int], bytes], backslash_escapes: Callable[[], bool] = lambda: True
) -> Iterator[Statement]:
    """Each statement, without its comments and its delimiter. Memory follows the longest statement.

    `backslash_escapes` is asked before each statement, since the one before may have changed the SQL mode.
    """
    buffer, position, line, delimiter, at_end = b"", 0, 1, b";", False
    while True:
        start = _end_of(_BETWEEN_STATEMENTS, buffer, position)
        first_line = line + buffer.count(b"\n", position, start)
        command = _DELIMITER_COMMAND.match(buffer, start)
        sql, end = (b"", command.end()) if command else _scan(buffer, start, delimiter, backslash_escapes())
        if not at_end and (sql is None or end + _LOOKAHEAD > len(buffer)):
            pending = len(buffer) - position
            if pending > MAX_STATEMENT_BYTES:
                raise DumpError(
                    f"this statement is over {MAX_STATEMENT_BYTES // 10**6} MB, or a quote in it is never "
                    "closed. Dump again with fewer rows in each INSERT.",
                    first_line,
                )
            # Doubling keeps the rescans of a long statement linear.
            block = read(max(BLOCK_BYTES, min(pending, MAX_STATEMENT_BYTES - pending)))
            buffer, position, at_end = buffer[position:] + block, 0, not block
            continue
        if start == len(buffer):
            return
        if sql is None:
            raise DumpError(
                _unfinished(buffer[start : start + 30], buffer[end : end + 1], delimiter), first_line
            )
        if command:
            delimiter = command[2]
        elif sql:
            yield Statement(first_line, sql)
        line, position = first_line + buffer.count(b"\n", start, end), end


def _scan(
    buffer: bytes, position: int, delimiter: bytes, backslash_escapes: bool
) -> tuple[bytes | None, int]:
    """The statement that starts here and where it ends, or None and where the buffer stopped making sense."""
    code, stop = _grammar(delimiter, backslash_escapes)
    parts = []
    while True:
        end = _end_of(code, buffer, position)
        parts.append(buffer[position:end])
        found = stop.match(buffer, end)
        if not found:
            return None, end
        position = found.end()
        if found["delimiter"]:
            return b" ".join(parts).strip(), position


def _end_of(run: re.Pattern[bytes], buffer: bytes, position: int) -> int:
    match = run.match(buffer, position)
    return match.end() if match else position


def _unfinished(opening: bytes, unclosed: bytes, delimiter: bytes) -> str:
    missing = {b"": delimiter, b"/": b"*/"}.get(unclosed, unclosed).decode(errors="replace")
    text = opening.splitlines()[0].decode(errors="replace")
    return f"{text!r} has no closing {missing} before the file ends. The file is cut short, or it is not SQL."
