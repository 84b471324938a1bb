import pytest

from tests.support.lab import Lab


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    """The default project, up in local mode. It is shared: a test puts back what it changes."""
    with Lab.copy(tmp_path_factory.mktemp("lab")) as lab:
        lab.first_up = lab.up("-c", "seed=generated")
        yield lab


def pytest_collection_modifyitems(items):
    """The lifecycle tests end by destroying the shared lab."""
    items.sort(key=lambda item: item.path.parts[-2:] == ("e2e", "test_lifecycle.py"))
