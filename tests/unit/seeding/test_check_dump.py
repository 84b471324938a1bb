"""What is refused at synth, before anything is created."""

import gzip
import io
import re
import zipfile
from pathlib import Path

import pytest

from mwaa_lab.handlers.seeding import dump
from mwaa_lab.handlers.seeding.limits import check_dump

DUMPS = Path(__file__).with_name("dumps")
TABLE = b"CREATE TABLE t (a TEXT);\n"


def zipped(content):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr("dump.sql", content)
    return archive.getvalue()


REFUSED = [
    (b"", ": it creates no table"),
    (b"INSERT INTO t VALUES (1);", ": it creates no table"),
    (
        TABLE + b"INSERT INTO t VALUES ('a'),('b')",
        ", line 2: \"INSERT INTO t VALUES ('a'),('b\" has no closing ;",
    ),
    (TABLE + b"\nINSERT INTO t VALUES ('a;", ", line 3: \"INSERT INTO t VALUES ('a;\" has no closing '"),
    (TABLE + b"/* a;", ", line 2: '/* a;' has no closing */"),
    (gzip.compress(TABLE)[:-9], ": the gzip file is cut short or damaged"),
    (gzip.compress(TABLE)[:-8] + bytes(8), ": the gzip file is cut short or damaged"),
    (TABLE.decode().encode("utf-16"), ": it is UTF-16"),
    (zipped(TABLE), ": it is an archive"),
    (b"\n<!DOCTYPE html><style>a{b:c;}</style>", ": it is a web page"),
    (b"version https://git-lfs.github.com/spec/v1\n", ": it is a Git LFS pointer"),
    (b"--\n-- PostgreSQL database dump\n--\n" + TABLE, ": it comes from PostgreSQL"),
    (b"PRAGMA foreign_keys=OFF;\n" + TABLE, ": it comes from SQLite"),
    (b"mysqldump: [Warning] Using a password\n" + TABLE, ": it starts with a message from the dump tool"),
    (b"id;name\n1;Ada\n", ", line 1: 'id' is not MySQL's SQL"),
    (b"id,name\n1,Ada\n", ", line 1: 'id,name' has no closing ; before the file ends. The file is cut"),
    (b"USE a;\n" + TABLE + b"USE `b`;", ", line 3: a second database, b, follows a"),
    (b"CREATE TABLE a.t (x INT);\nCREATE TABLE b.t (x INT);", ", line 2: a second database"),
    (TABLE + b"source rows.sql;", ", line 2: this statement reads another file"),
    (TABLE + b"LOAD DATA LOCAL INFILE 'rows.csv' INTO TABLE t;", ", line 2: this statement reads another"),
    (b"/*!40101 SET NAMES sjis */;" + TABLE, ", line 1: sjis is not supported"),
]


@pytest.fixture
def check(tmp_path):
    def check(content):
        (tmp_path / "my dump.sql").write_bytes(content)
        check_dump(tmp_path / "my dump.sql")

    return check


@pytest.mark.parametrize(("content", "message"), REFUSED, ids=[message[2:] for _, message in REFUSED])
def test_a_bad_file_is_refused_by_name_and_cause(check, content, message):
    with pytest.raises(ValueError, match=re.escape("my dump.sql" + message)):
        check(content)


@pytest.mark.parametrize("file", ["mysqldump.sql", "mariadb-dump.sql", "phpmyadmin.sql"])
def test_a_real_dump_cut_anywhere_before_its_last_object_is_refused(check, file):
    whole = (DUMPS / file).read_bytes()
    check(whole)
    body = whole[: whole.rindex(b"CREATE ")]
    between_statements = [match.end() for match in re.finditer(rb";\n", body)]
    for cut in [*between_statements[::4], *range(0, len(body), 397)]:
        with pytest.raises(ValueError, match=r"cut short|creates no table"):
            check(whole[:cut])


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_size_limit_counts_unpacked_bytes(check, monkeypatch, pack):
    monkeypatch.setattr(dump, "MAX_DUMP_BYTES", 1_000_000)
    check(pack(TABLE.ljust(1_000_000)))
    with pytest.raises(ValueError, match="over 1 MB of SQL"):
        check(pack(TABLE.ljust(1_000_001)))


def test_too_many_statements_are_refused(check, monkeypatch):
    monkeypatch.setattr(dump, "MAX_STATEMENTS", 3)
    check(TABLE + b"INSERT INTO t VALUES (1);" * 2)
    with pytest.raises(ValueError, match=r"over 3 statements.*--extended-insert"):
        check(TABLE + b"INSERT INTO t VALUES (1);" * 3)
