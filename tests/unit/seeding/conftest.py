import pytest

from tests.support.seeding import Database


@pytest.fixture(scope="session")
def shared_database(mysql_server, aws):
    database = Database(mysql_server, aws)
    with database.admin:
        yield database


@pytest.fixture
def database(shared_database):
    """Never seeded."""
    shared_database.reset()
    return shared_database
