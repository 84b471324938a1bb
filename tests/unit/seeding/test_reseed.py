"""When a seed is loaded, and what is left when it fails."""

import time
from concurrent.futures import ThreadPoolExecutor

import pymysql
import pytest

from mwaa_lab.handlers.mysql import Connection
from mwaa_lab.handlers.seeding import limits, staging, swap


def version(number):
    return b"""
        CREATE TABLE t (a INT); INSERT INTO t VALUES (%d);
        CREATE VIEW v AS SELECT a, %d AS version FROM t;
        CREATE TRIGGER stamp BEFORE INSERT ON t FOR EACH ROW SET NEW.a = %d;
    """ % ((number,) * 3)


def held_version(database):
    """The version that the rows, the view and the trigger all agree on."""
    database.run("INSERT INTO t VALUES (0)")
    ((from_rows, from_view),) = database.run("SELECT DISTINCT * FROM v")
    assert from_rows == from_view
    return from_rows


def leftovers(database):
    return database.run("SHOW DATABASES LIKE 'mwaa_lab_%'") + database.run(
        "SELECT user FROM mysql.user WHERE user = %s", staging.USER
    )


def test_only_a_new_reseed_value_loads_again(database):
    assert database.seed(version(1), name="1.sql", reseed="first") == "1.sql (1 table, 1 row)"
    said = database.seed(version(2), name="2.sql")
    assert said == "1.sql (1 table, 1 row); set reseed to replace it with 2.sql"
    database.run("CREATE TABLE added (a INT)")
    database.seed(version(2), reseed="first")
    assert held_version(database) == 1

    database.seed(version(2), reseed="FIRST")
    assert database.rows() == {"t": [(2,)], "v": [(2, 2)]}
    database.run("DELETE FROM t")
    # The same event again, a rollback to the earlier value, and the setting dropped.
    for reseed in ("FIRST", "first", ""):
        database.seed(version(1), reseed=reseed)
    assert database.rows() == {"t": [], "v": []}
    assert not leftovers(database)


def test_a_failed_reseed_leaves_the_earlier_data_and_can_be_tried_again(database):
    database.seed(version(1))
    for ending, cause in [
        (b"INSERT INTO missing VALUES (1);", "line 5: MySQL error 1146"),
        (b"INSERT INTO t VALUES (1", "cut short"),
        (b"DELETE FROM seeded.t;", "may touch only its own database"),
        (b"ALTER TABLE t RENAME COLUMN a TO b;", "cannot be created"),
        (b"DROP TABLE t;", "leaves no table"),
    ]:
        with pytest.raises(ValueError, match=cause):
            database.seed(version(2) + ending, reseed="2")
        assert held_version(database) == 1
        assert not leftovers(database)
    database.seed(version(2), reseed="2")
    assert held_version(database) == 2


def test_a_first_seed_that_failed_starts_afresh(database, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(limits, "LOAD_SECONDS", 0)
        with pytest.raises(ValueError, match="still loading"):
            database.seed("generated")
    assert database.rows() == {}
    database.seed(version(1))
    assert database.rows() == {"t": [(1,)], "v": [(1, 1)]}


def test_tables_that_the_seeder_has_no_record_of_are_kept(database):
    database.seed(version(1))
    database.run("DROP DATABASE mwaa_lab")
    assert database.seed(version(2)).startswith("existing data (1 table, 1 row); set reseed")
    assert held_version(database) == 1


def test_a_new_table_may_have_an_old_view_s_name(database):
    database.seed(version(1))
    database.seed(b"CREATE TABLE v AS SELECT 2;", reseed="2")
    assert database.rows() == {"v": [(2,)]}


def test_a_running_query_holds_up_no_update_and_a_reseed_gives_way_to_it(database, monkeypatch):
    monkeypatch.setattr(swap, "LOCK_WAIT_SECONDS", 1)
    database.seed(version(1))
    with database.connect("Reader", database.name) as reader:
        reader.begin()
        reader.run("SELECT * FROM t")
        database.seed(version(1))
        with pytest.raises(TimeoutError, match="left as it is"):
            database.seed(version(2), reseed="2")
    assert held_version(database) == 1


def test_two_events_at_once_load_once(database):
    with ThreadPoolExecutor() as pool:
        said = set(pool.map(lambda _: database.seed(version(1), reseed="1"), range(2)))
    assert said == {"dump.sql (1 table, 1 row)"}
    assert database.run("SELECT COUNT(*) FROM mwaa_lab.seeds") == [(1,)]


def test_a_statement_left_running_by_a_dead_run_does_not_block_the_next(database):
    with staging.create(database.server, database.admin) as stuck, ThreadPoolExecutor() as pool:
        stuck.run("CREATE TABLE t AS SELECT 1 AS a")
        running = pool.submit(stuck.run, "SELECT SLEEP(100) FROM t")
        while not database.admin.run(
            "SELECT 1 FROM information_schema.processlist WHERE state = 'User sleep'"
        ):
            time.sleep(0.01)
        database.seed(version(1))
        assert isinstance(running.exception(), pymysql.OperationalError)
    assert held_version(database) == 1


class Killed(BaseException):
    pass


def reseed_and_die(database, should_die):
    """As when Lambda is killed: from the chosen statement on, nothing reaches MySQL, not even clean-up."""
    query, dead = Connection.query, False

    def dying(connection, sql, *options):
        nonlocal dead
        dead = dead or should_die(sql if isinstance(sql, str) else sql.decode())
        if dead:
            raise Killed
        return query(connection, sql, *options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Connection, "query", dying)
        database.seed(version(2), reseed="2")


@pytest.mark.parametrize(
    ("statement", "expected"), [("INSERT INTO t", 1), ("RENAME TABLE", 1), ("ALTER DATABASE", 2)]
)
def test_after_a_kill_the_next_event_finds_one_whole_version(database, statement, expected):
    database.seed(version(1))
    with pytest.raises(Killed):
        reseed_and_die(database, lambda sql: sql.startswith(statement))
    database.seed(version(1))
    assert held_version(database) == expected
    assert not leftovers(database)


@pytest.mark.soak
def test_a_kill_at_every_statement(database):
    outcomes = []
    while True:
        database.reset()
        database.seed(version(1))
        countdown = iter(range(len(outcomes), -1, -1))
        try:
            reseed_and_die(database, lambda _, countdown=countdown: not next(countdown))
            break
        except Killed:
            database.seed(version(1))
        outcomes.append(held_version(database))
        assert not leftovers(database)
        database.seed(version(2), reseed="2")
        assert held_version(database) == 2
    print(len(outcomes), "kill points")
    assert outcomes == sorted(outcomes)
    assert set(outcomes) == {1, 2}
