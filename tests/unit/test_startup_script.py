"""startup.sh in local mode. What MWAA does with one is from its image's execute-user-startup-script."""

import os
import sys
from pathlib import Path

import pytest

from mwaa_lab.errors import LabError
from mwaa_lab.local.airflow import configuration, startup_script


@pytest.fixture
def home(tmp_path):
    home = tmp_path / "it's a home"
    (home / "notices").mkdir(parents=True)
    return home


def run(home, script, **variables):
    path = f"{startup_script.write_stand_ins(home, home)}{os.pathsep}{os.defpath}"
    return startup_script.run(script.encode(), home, home, Path(sys.executable), {"PATH": path, **variables})


def notices(home):
    return "".join(file.read_text() for file in home.glob("notices/*")).splitlines()


@pytest.mark.parametrize(
    ("environment_class", "branch"),
    [("mw1.micro", "hybrid"), ("mw1.small", "worker"), ("mw1.large", "worker")],
)
def test_it_takes_the_branch_of_a_worker_of_that_class(home, environment_class, branch):
    record = {"Name": "n", "WebserverUrl": "127.0.0.1:1", "EnvironmentClass": environment_class}
    fixed = configuration.fixed(record, home, "secret", "postgresql://")
    assert run(home, 'export TOOK="$MWAA_AIRFLOW_COMPONENT"', **fixed)["TOOK"] == branch


@pytest.mark.parametrize(
    "line",
    [
        "sudo touch changed",
        "/usr/bin/sudo touch changed",
        "PATH=/usr/bin:/bin; sudo touch changed",
        "sh -c 'sudo touch changed'",
        "seq 100000 | sudo touch changed",
    ],
)
def test_sudo_changes_nothing_and_the_script_goes_on(home, line):
    assert run(home, f"set -eo pipefail\n{line}\ndnf install -y libaio\nexport AFTER=yes")["AFTER"] == "yes"
    assert not (home / "changed").exists()
    assert [notice.partition(": ")[2] for notice in notices(home)] == [
        "sudo touch changed",
        "dnf install -y libaio",
    ]


@pytest.mark.parametrize(
    ("ending", "status"), [("exit", None), ("exit 3", 3), ("false", 1), ("sleep 2 &", None)]
)
def test_the_exports_count_however_it_exits(home, ending, status):
    assert run(home, f"export TEAM=$'a\\nb'\n{ending}")["TEAM"] == "a\nb"
    assert notices(home) == [f"startup.sh ended with status {status}, which MWAA ignores."] * bool(status)


def test_a_failure_under_set_e_fails_the_start(home):
    with pytest.raises(LabError, match=r"broke off: .*no_such_program"):
        run(home, "set -e\nno_such_program")


def test_a_script_that_hangs_fails_the_start(home, monkeypatch):
    monkeypatch.setattr(startup_script, "SECONDS", 0.2)
    with pytest.raises(LabError, match="ran for longer"):
        run(home, "while :; do :; done")
