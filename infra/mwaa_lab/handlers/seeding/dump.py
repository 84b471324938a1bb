"""Reads a dump file as people save it, and refuses one that is too large, cut short or not SQL."""

import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import IO

from mwaa_lab.handlers.seeding.rewriter import Rewriter
from mwaa_lab.handlers.seeding.splitter import DumpError, Statement, split

MAX_DUMP_BYTES = 300_000_000  # of SQL, so after gunzip
MAX_STATEMENTS = 250_000  # each is a round trip

_OTHER_FORMATS = {
    rb"\xff\xfe|\xfe\xff": "it is UTF-16, as PowerShell's > writes. Dump again with --result-file=dump.sql.",
    rb"PK\x03\x04|BZh\d|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!|\x1f\x8b|(?s:.{257})ustar[\0 ]": (
        "it is an archive. Unpack it, and name the .sql file inside."
    ),
    rb"SQLite format 3|PRAGMA ": "it comes from SQLite, and only MySQL and MariaDB dumps load.",
    rb"PGDMP|--\s+-- PostgreSQL": "it comes from PostgreSQL, and only MySQL and MariaDB dumps load.",
    rb"version https://git-lfs": "it is a Git LFS pointer. Fetch the dump itself with `git lfs pull`.",
    rb"(?i:\s*<(?:!doctype|html))": "it is a web page. Download the raw file instead.",
    rb"(?:mysqldump|mariadb-dump): |Enter password:": (
        "it starts with a message from the dump tool. Dump again with --result-file=dump.sql."
    ),
}
_DATABASE_IN_HEADER = re.compile(rb"-- (?:Host: [^\r\n]*)?Database: `?([^`\r\n]+)")
_SAVED_SETTING = re.compile(rb"(?i)@OLD_(?:SQL_MODE|CHARACTER_SET_CLIENT)\b(\s*:?=)?")


def statements(
    file: IO[bytes], name: str, backslash_escapes: Callable[[], bool] = lambda: True
) -> Iterator[Statement]:
    """The dump's statements, fit to run on RDS in whichever database is current."""
    try:
        sql = _unpacked(file)
        head = sql.read(4096)
        sql.seek(0)
        for signature, problem in _OTHER_FORMATS.items():
            if re.match(signature, head):
                raise DumpError(problem)
        rewriter = Rewriter(_DATABASE_IN_HEADER.findall(head))
        # Where git or an editor has made every line end in CRLF, it has done so inside values too.
        line_end = b"\r\n" if head.partition(b"\n")[0].endswith(b"\r") else b"\n"
        for count, statement in enumerate(_whole(split(sql.read, backslash_escapes))):
            if count == MAX_STATEMENTS:
                raise DumpError(
                    f"it has over {MAX_STATEMENTS:,} statements, more than run in Lambda's 15 minutes. "
                    "Dump again with many rows in each INSERT (--extended-insert)."
                )
            if rewritten := rewriter.rewrite(statement):
                yield Statement(statement.line, rewritten.replace(line_end, b"\n"))
        if not rewriter.tables:
            raise DumpError("it creates no table. A dump needs the structure as well as the data.")
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise refusal(name, f"the gzip file is cut short or damaged ({error}).") from None
    except DumpError as error:
        raise refusal(name, str(error), error.line) from None


def refusal(name: str, problem: str, line: int | None = None) -> ValueError:
    return ValueError(f"{name}, line {line}: {problem}" if line else f"{name}: {problem}")


def _unpacked(file: IO[bytes]) -> IO[bytes] | gzip.GzipFile:
    # By content, because browsers unpack a .gz as they download it and keep its name.
    file.seek(0)
    sql = gzip.GzipFile(fileobj=file, mode="rb") if file.read(2) == b"\x1f\x8b" else file
    file.seek(0)
    sql.seek(MAX_DUMP_BYTES, io.SEEK_SET)
    if sql.read(1):
        raise DumpError(
            f"it holds over {MAX_DUMP_BYTES // 10**6} MB of SQL, more than loads in Lambda's 15 minutes. "
            "Dump fewer tables, or fewer rows with --where."
        )
    sql.seek(0)
    return sql


def _whole(script: Iterable[Statement]) -> Iterator[Statement]:
    """Notices a file cut between two statements: dump tools save settings first and restore them last."""
    saved_at = None
    for statement in script:
        if setting := _SAVED_SETTING.search(statement.sql[:200].partition(b"'")[0]):
            saved_at = statement.line if setting[1] else None
        yield statement
    if saved_at:
        raise DumpError(
            f"the file stops here, without restoring the settings that line {saved_at} saved, so it looks "
            f"cut short. If it is whole, end it with: SET SQL_MODE=@OLD_SQL_MODE;",
            statement.line,
        )
