"""Who may do what in the seeded database, and the function behind `mwaa-lab sql`."""

import json

import pymysql
import pytest
import trustme
from pymysql.constants import CLIENT

from mwaa_lab.handlers import sql
from mwaa_lab.handlers.mysql import Connection, Server
from tests.support.seeding import LOGINS

SCRIPT = b"""
    CREATE TABLE t (n BIGINT UNSIGNED, d DECIMAL(65, 30), day DATE, b BLOB, j JSON, s TEXT, span TIME);
    INSERT INTO t VALUES (18446744073709551615, 0.1, '0000-00-00', X'00FF', '[1]', NULL, '-838:59:59');
    CREATE VIEW v AS SELECT n FROM t;
"""
MANY_ROWS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000) SELECT {} FROM n"


@pytest.fixture(scope="module")
def seeded(shared_database):
    shared_database.reset()
    shared_database.seed(SCRIPT)
    return shared_database


@pytest.fixture
def ask(seeded, monkeypatch):
    names = {"HOST": "Host", "PORT": "Port", "DATABASE": "Database", "BUCKET": "Bucket", "CA_KEY": "CaKey"}
    for variable, name in (names | {"READER_SECRET": "ReaderSecret"}).items():
        monkeypatch.setenv(variable, seeded.properties[name])
    return lambda statement, limit=1000: sql.handler({"sql": statement, "limit": limit}, None)


def test_the_news_user_writes_only_to_news_and_the_reader_sees_it(seeded, ask):
    with seeded.connect("News", "news") as news:
        news.run("CREATE TABLE access_test AS SELECT 7")
        assert ask("SELECT * FROM news.access_test")["rows"] == [["7"]]
        news.run("DROP TABLE access_test")
        with pytest.raises(pymysql.OperationalError, match="denied"):
            news.run("SELECT * FROM seeded.t")


@pytest.mark.parametrize(
    ("statement", "code"),
    [
        ("DELETE FROM t", 1142),
        ("CREATE TABLE news.t (a INT)", 1142),
        ("SELECT * FROM mysql.user", 1142),
        ("SET PASSWORD = 'changed'", 3892),
    ],
)
def test_the_reader_changes_nothing(ask, statement, code):
    assert ask(statement)["error"]["code"] == code


def test_values_come_back_as_mysql_spells_them(ask):
    answer = ask("SELECT t.*, '100%' FROM t JOIN v USING (n);")
    assert answer["rows"] == [
        ["18446744073709551615", "0.1" + "0" * 29, "0000-00-00", "0x00FF", "[1]", None, "-838:59:59", "100%"]
    ]
    assert [column["kind"] for column in answer["columns"]][:5] == [
        "number",
        "number",
        "text",
        "text",
        "json",
    ]
    assert ask("show tables")["rows"] == [["t"], ["v"]]
    assert ask("describe v")["rows"][0][:2] == ["n", "bigint unsigned"]
    assert ask("SET @a = 1") == {"columns": [], "rows": [], "too_large": False}


def test_only_the_rows_that_are_wanted_and_fit_are_read(ask):
    billion = ask(MANY_ROWS.format("1") + ", n b, n c", limit=2)
    assert (billion["rows"], billion["too_large"]) == ([["1"], ["1"]], False)
    wide = ask(MANY_ROWS.format("REPEAT('é', 10000)"), limit=None)
    assert wide["too_large"]
    assert 4_000_000 < len(json.dumps(wide)) < 6_000_000


def test_a_slow_statement_is_stopped(ask, monkeypatch):
    monkeypatch.setattr(sql, "STATEMENT_SECONDS", 0.05)
    assert ask(MANY_ROWS.format("SUM(n.i + b.i + c.i)") + ", n b, n c")["error"]["code"] == 3024


def test_a_certificate_from_another_authority_is_refused(seeded):
    stranger = Server(seeded.server.host, seeded.server.port, trustme.CA().cert_pem.bytes().decode())
    with pytest.raises(pymysql.OperationalError, match="CERTIFICATE_VERIFY_FAILED"):
        stranger.connect(LOGINS["Admin"])


def test_no_password_goes_to_a_server_without_tls(seeded, monkeypatch):
    greet = Connection._get_server_information

    def greet_without_tls(connection):
        greet(connection)
        connection.server_capabilities &= ~CLIENT.SSL

    monkeypatch.setattr(Connection, "_get_server_information", greet_without_tls)
    with pytest.raises(pymysql.OperationalError, match="does not offer TLS"):
        seeded.connect("Admin", None)
