import pytest

from tests.support.pipeline import Warehouse


@pytest.fixture(scope="session")
def s3(aws):
    return aws.client("s3")


@pytest.fixture
def house(mysql_server, s3, monkeypatch):
    house = Warehouse(mysql_server, s3)
    for name, value in house.variables.items():
        monkeypatch.setenv(name, value)
    with house.admin:
        yield house


@pytest.fixture(params=["parquet", "csv"])
def file_format(request):
    return request.param
