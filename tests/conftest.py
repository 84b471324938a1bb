import os
import signal
import sys
from pathlib import Path

import boto3
import pytest
from hypothesis import settings

from mwaa_lab import tools
from tests.support import servers

# Until a fixture says otherwise, every AWS client has dummy keys and a loopback port that nothing serves.
for name in [name for name in os.environ if name.startswith("AWS_") or name == "MWAA_LAB_CONTEXT"]:
    del os.environ[name]
os.environ.update(servers.aws_variables(port=9), CDK_DISABLE_CLI_TELEMETRY="true", PATH=tools.search_path())
# Without bytecode, every subprocess would compile CDK or Airflow again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
# A shell's background job ignores Ctrl-C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--soak", action="store_true", help="also run the long tests marked soak")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.path.is_relative_to(Path(__file__).with_name("e2e")):
            item.add_marker(pytest.mark.e2e)
    if not config.getoption("--soak"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("soak")])
        items[:] = [item for item in items if not item.get_closest_marker("soak")]


@pytest.fixture(scope="session")
def mysql_server(tmp_path_factory):
    """Has `.port`, `.ca` and `.connect()`, which is root. The admin's login is in `servers`."""
    with servers.mysql(tmp_path_factory.mktemp("mysql")) as server:
        yield server


@pytest.fixture(scope="session")
def aws(tmp_path_factory):
    """A boto3 session on the bare emulator. Clients made from the environment reach it too."""
    with servers.emulator(tmp_path_factory.mktemp("aws")) as variables, pytest.MonkeyPatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, value)
        yield boto3.Session()


@pytest.fixture(scope="session")
def test_data():
    """Other people's files, such as the real dumps, which the repository does not hold."""
    if "MWAA_LAB_TEST_DATA" not in os.environ:
        pytest.skip("MWAA_LAB_TEST_DATA does not name a folder of third-party test data")
    return Path(os.environ["MWAA_LAB_TEST_DATA"]).resolve()
