"""MWAA's Python environment as it is rebuilt here, and the one that each local Airflow gets on top of it."""

import hashlib
import os
import subprocess

import pytest

from mwaa_lab import image
from mwaa_lab.local.airflow import packages
from tests.support.wheels import wheel

AIRFLOW_ITSELF = ("apache-airflow", "apache-airflow-core", "apache-airflow-task-sdk")


@pytest.fixture
def home(tmp_path):
    (home := tmp_path / "Zoë's airflow home").mkdir()
    return home


def run(own, *command):
    variables = {"PATH": f"{own / 'bin'}{os.pathsep}{os.defpath}", "HOME": str(own.parent)}
    result = subprocess.run(command, env=variables, cwd=own.parent, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def without(versions, names):
    return {name: version for name, version in versions.items() if name not in names}


def test_the_constraints_are_those_of_aws_image(test_data):
    real = image.versions(test_data / "mwaa-3.3.1-constraints.txt")
    assert len(real) > 690
    assert without(image.versions(image.CONSTRAINTS), AIRFLOW_ITSELF) == real
    in_force = without(image.constraints(), (*AIRFLOW_ITSELF, *image.REFRESHED, "fluent-logger"))
    assert in_force == without(real, image.REFRESHED)


def test_the_essential_constraints_are_those_of_aws_image(test_data):
    real = image.versions(test_data / "mwaa-image/etc/mwaa_essential_constraints.txt")
    assert image.constraints("-c own.txt") == real
    assert real.items() <= image.constraints().items()


def test_the_rebuilt_image_has_the_packages_of_aws_own(test_data, home):
    own = packages.install(b"", home, home / "log")
    (home / "frozen.txt").write_text(run(own, "pip", "freeze"))
    ours = without(image.versions(home / "frozen.txt"), image.REFRESHED)
    real = without(image.versions(test_data / "mwaa-3.3.1-preinstalled.txt"), image.REFRESHED)
    # psycopg2-binary provides the module psycopg2, and the others hold only type hints.
    needed = {name: pin for name, pin in real.items() if not name.startswith(("mypy-", "types-"))}
    assert without(needed, ("psycopg2", "boto3-stubs", "botocore-stubs")).items() <= ours.items()
    unlisted = {"lockfile", "ordered-set", "pycurl", "setuptools", "wcwidth"}  # but in the image
    assert ours.keys() - real.keys() == unlisted


def test_airflow_has_the_images_programs_and_drivers(home):
    own = packages.install(b"", home, home / "log")
    assert run(own, "python", "-c", "import sys, pip, psycopg2, pycurl; print(sys.prefix)") == str(own)
    assert run(own, "airflow", "version") == "3.3.1"
    assert run(own, "python", "-c", "import importlib.util as u; print(u.find_spec('MySQLdb'))") == "None"
    assert run(own, "pip3", "--version").endswith("(python 3.12)")


def test_what_airflow_installs_leaves_the_cache_alone_and_is_gone_at_the_next_start(home):
    def contents():
        folders = (image.environment(None), image.python().parents[1])
        files = [file for folder in folders for file in folder.rglob("*") if "__pycache__" not in file.parts]
        return {file: file.is_file() and hashlib.sha1(file.read_bytes()).digest() for file in files}

    own = packages.install(b"", home, home / "log")
    before, version = contents(), "import tabulate; print(getattr(tabulate, 'VERSION', 'shared'))"
    run(own, "pip", "uninstall", "--yes", "tabulate")
    run(own, "pip", "install", "--no-index", "--user", wheel(home, "own", "1"))
    run(own, "pip3", "install", "--no-index", "--upgrade", wheel(home, "tabulate", "99"))
    assert (run(own, "own"), run(own, "tabulate"), run(own, "python", "-c", version)) == ("1", "99", "99")
    run(own, "python", "-m", "pip", "uninstall", "--yes", "tabulate")
    assert run(own, "python", "-c", version) == "shared"
    assert contents() == before

    assert packages.install(b"", home, home / "log") == own
    assert not list(own.rglob("own*"))
    assert run(own, "tabulate", "--help").startswith("Usage")


def test_using_an_environment_keeps_its_python_in_the_cache():
    image.environment(None)
    mark = image.python().parents[1] / ".used"
    before = mark.stat().st_mtime_ns
    image.environment(None)
    assert mark.stat().st_mtime_ns > before


def test_a_failed_install_shows_only_in_pips_own_words(home):
    (home / "plugins").mkdir()
    wheel(home / "plugins", "xmltodict", "0.1")
    requirements = b"--no-index\n--find-links /usr/local/airflow/plugins\nxmltodict==0.1\n"
    own = packages.install(requirements, home, home / "log")
    log = (home / "log").read_text()
    assert "The user requested (constraint) xmltodict==1.0.4" in log
    assert log.splitlines()[-1].startswith("ERROR: ResolutionImpossible")
    assert "exited" not in log
    assert run(own, "python", "-c", "import importlib.util as u; print(u.find_spec('xmltodict'))") == "None"
