"""Dumps as people save them, loaded by an admin with only RDS's privileges."""

import codecs
import gzip
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import pytest

DUMPS = Path(__file__).with_name("dumps")


def shop(smiley="😀"):
    """What dumps/source.sql holds."""
    first = (f'Café {smiley}; -- /* # "x" O\'Dea \\', bytes.fromhex("00FF275C0D0A1A3BC328"), b"'")
    prices = Decimal("1234567890123456.7891"), Decimal("2469135780246913.5782")
    second = ("USE other;\r\nDELIMITER $$\nshop.items", b"", b"\\", Decimal("0.0001"), Decimal("0.0002"))
    return {
        "audit": [],
        "dear": [(1,)],
        "items": [
            (1, *first, *prices, "S", date(2003, 1, 6), datetime(2020, 1, 2, 3, 4, 5, 123456)),
            (2, *second, "", "0000-00-00", None),
            (3, *[None] * 8),
        ],
        "old; towns": [("Liège",), ("Århus",)],
        "priced": [(1, Decimal("1543209862654320.9864")), (2, Decimal("0.0001"))],
    }


def as_windows_saves_it(sql):
    return gzip.compress(codecs.BOM_UTF8 + sql.replace(b"\n", b"\r\n"))


def as_mysql_57_writes_it(sql):
    assert b"sql_mode              = ''" in sql
    return sql.replace(b"sql_mode              = ''", b"sql_mode = 'NO_ZERO_IN_DATE,NO_AUTO_CREATE_USER'")


def as_mariadb_11_writes_it(sql):
    return sql.replace(b"utf8mb4_general_ci", b"utf8mb4_uca1400_ai_ci")


@pytest.mark.parametrize(
    ("file", "save", "expected"),
    [
        ("mysqldump.sql", bytes, shop()),
        ("mysqldump.sql", as_windows_saves_it, shop()),
        ("mysqldump-latin1.sql", as_mysql_57_writes_it, shop(smiley="?")),
        ("mariadb-dump.sql", as_mariadb_11_writes_it, shop()),
        ("phpmyadmin.sql", bytes, shop()),
    ],
)
def test_a_real_dump_gives_the_rows_and_programs_of_its_source(database, file, save, expected):
    said = database.seed(save((DUMPS / file).read_bytes()), name="SHOP.SQL.GZ")
    database.run("SET time_zone = '+00:00'")
    assert said == "SHOP.SQL.GZ (3 tables, 5 rows)"
    assert database.rows() == expected
    assert [event[1] for event in database.run("SHOW EVENTS")] == ["tidy"]
    assert "COMMENT 'DEFINER=`a`@`b`; shop.items'" in database.run("SHOW CREATE TABLE items")[0][1]
    database.run("CALL add_item('new')")
    # phpMyAdmin writes triggers by name, and so loses their order.
    assert database.run("SELECT note FROM audit") == [("créé;" if file == "phpmyadmin.sql" else "créé; 2nd",)]
    assert ("shop",) not in database.run("SHOW DATABASES")


SCRIPTS = {
    "names qualified with another database": (
        b"""DROP TABLE IF EXISTS `my shop`.`u`; CREATE TABLE `my shop`.`u` (a TEXT);
            INSERT INTO `my shop`.u (a) VALUES ('`my shop`.u');
            CREATE DEFINER='x'@'%' VIEW `my shop`.t AS SELECT `my shop`.u.a FROM (`my shop`.u);""",
        ["`my shop`.u"],
    ),
    "a table with its database's name": (
        b"""CREATE DATABASE shop; CREATE TABLE shop.shop (a INT); CREATE TABLE b (a INT);
            INSERT INTO shop VALUES (1), (2); INSERT INTO b VALUES (2);
            CREATE VIEW t AS SELECT a FROM shop.shop WHERE EXISTS (SELECT 1 FROM b WHERE b.a = shop.a);""",
        [2],
    ),
    "the database's character set": (
        b"""CREATE DATABASE d /*!40100 DEFAULT CHARACTER SET latin1 */; CREATE TABLE u (a TEXT);
            INSERT INTO u VALUES (''); CREATE VIEW t AS SELECT CHARSET(a) FROM u;""",
        ["latin1"],
    ),
    "accounts and global settings": (
        b"""DROP DATABASE IF EXISTS d; CREATE USER app IDENTIFIED BY 'x'; GRANT ALL ON d.* TO app;
            SET GLOBAL max_connections = 9; SET sql_log_bin = 0; CREATE TABLE t AS SELECT 1;""",
        [1],
    ),
    "children before parents, and a key that is not unique": (
        b"""CREATE TABLE t (a INT, FOREIGN KEY (a) REFERENCES u (a)); INSERT INTO t VALUES (1);
            CREATE TABLE u (a INT, KEY (a)); INSERT INTO u VALUES (1), (1);""",
        [1],
    ),
    "no backslash escapes": (
        b"""SET sql_mode = 'NO_BACKSLASH_ESCAPES'; CREATE TABLE t (a TEXT); INSERT INTO t VALUES ('C:\\');
            SET sql_mode = ''; INSERT INTO t VALUES ('\\';');""",
        ["C:\\", "';"],
    ),
    "CRLF inside a value of an LF file": (
        b"CREATE TABLE t (a TEXT);\nINSERT t VALUES ('a\r\nb');",
        ["a\r\nb"],
    ),
    "CRLF throughout": (b"CREATE TABLE t (a TEXT);\r\nINSERT t VALUES ('a\r\nb\\r\\n');", ["a\nb\r\n"]),
    "a transaction left open": (b"CREATE TABLE t (a INT); BEGIN; INSERT t VALUES (1);", [1]),
    "MariaDB's defaults and table options": (
        b"""SET sql_mode = ''; CREATE TABLE t (
              `a` longtext CHARACTER SET utf8mb4 COLLATE utf8mb4_bin NOT NULL DEFAULT 'it''s',
              `b` date DEFAULT curdate(), `c` timestamp NOT NULL DEFAULT current_timestamp()
            ) ENGINE=Aria DEFAULT CHARSET=utf8mb3 COLLATE=utf8mb3_uca1400_ai_ci PAGE_CHECKSUM=1;
            INSERT INTO t () VALUES ();""",
        ["it's"],
    ),
    "MariaDB's values for generated columns": (
        b"""CREATE TABLE t (a TEXT AS (CONCAT(b, '!')), b TEXT);
            INSERT INTO `t` (`b`, `a`) VALUES ('),(', ','), (CONCAT('x', 'y'), CONCAT('(', 'y'));""",
        ["),(!", "xy!"],
    ),
}


@pytest.mark.parametrize(("script", "values"), SCRIPTS.values(), ids=SCRIPTS)
def test_scripts(database, script, values):
    database.seed(script)
    assert [row[0] for row in database.run("SELECT * FROM t")] == values


@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [
        (b"TEXT CHARSET latin1", b"'Li\xe8ge'", "not in the character set"),
        (b"VARCHAR(3)", b"'four'", "Data truncated for column 'a'"),
        (b"TINYINT", b"300", "Out of range"),
        (b"ENUM('S')", b"'XL'", "Data truncated for column 'a'"),
    ],
)
def test_a_value_that_mysql_would_change_stops_the_load(database, column, value, cause):
    script = b"SET NAMES utf8, sql_mode = '';\nCREATE TABLE t (a %b);\nINSERT INTO t VALUES (%b);"
    with pytest.raises(ValueError, match=f"dump.sql, line 3: .*{cause}"):
        database.seed(script % (column, value))
