import json
import tomllib
from importlib.metadata import PathDistribution
from pathlib import Path

import pytest

from mwaa_lab import dag_files
from mwaa_lab.cli.init import init
from mwaa_lab.errors import LabError

REPOSITORY = Path(__file__).parents[2]


def pyproject(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8"))


@pytest.fixture
def installed_from(tmp_path, monkeypatch):
    def record(origin):
        if origin:
            (tmp_path / "direct_url.json").write_text(json.dumps(origin))
        monkeypatch.setattr("importlib.metadata.distribution", lambda _: PathDistribution(tmp_path))

    return record


def test_from_a_clone_the_project_gets_its_dags_and_depends_on_it(tmp_path):
    init(tmp_path / "new")
    assert dag_files.read(tmp_path / "new/dags") == dag_files.read(REPOSITORY / "dags")
    assert pyproject(tmp_path / "new")["project"]["dependencies"] == [
        f"mwaa-lab @ {REPOSITORY.resolve().as_uri()}"
    ]
    ours, theirs = (pyproject(folder)["tool"]["uv"] for folder in (REPOSITORY, tmp_path / "new"))
    assert theirs["exclude-newer"] == ours["exclude-newer"]


def test_a_git_source_is_pinned_to_its_commit(tmp_path, installed_from):
    commit = {"vcs": "git", "commit_id": "abc123", "requested_revision": "main"}
    installed_from({"url": "ssh://git@example.com/lab.git", "vcs_info": commit, "subdirectory": "lab"})
    init(tmp_path / "new")
    assert pyproject(tmp_path / "new")["project"]["dependencies"] == [
        "mwaa-lab @ git+ssh://git@example.com/lab.git@abc123#subdirectory=lab"
    ]


def test_with_no_record_of_its_source_it_asks_rather_than_use_the_bare_name(tmp_path, installed_from):
    installed_from(None)
    with pytest.raises(LabError, match="--source"):
        init(tmp_path / "new")
    with pytest.raises(LabError, match="neither a path nor a URL"):
        init(tmp_path / "new", source="mwaa-lab")
    assert not (tmp_path / "new").exists()

    wheel = tmp_path / 'a "b" é.whl'
    wheel.touch()
    init(tmp_path / "new", source=str(wheel))
    assert pyproject(tmp_path / "new")["project"]["dependencies"] == [
        f"mwaa-lab @ {wheel.resolve().as_uri()}"
    ]


@pytest.mark.parametrize("mine", ["app.py", "dags/simple_dag.py", "tests"])
def test_nothing_is_written_when_a_file_is_in_the_way(tmp_path, mine):
    (tmp_path / mine).parent.mkdir(exist_ok=True)
    (tmp_path / mine).write_text("mine")
    with pytest.raises(LabError, match=mine):
        init(tmp_path)
    assert dag_files.read(tmp_path) == {mine: b"mine"}


def test_a_new_repository_keeps_its_readme(tmp_path, capsys):
    (tmp_path / "README.md").write_text("mine")
    init(tmp_path)
    assert (tmp_path / "README.md").read_text() == "mine"
    assert (tmp_path / "cdk.json").exists()
    assert "Kept your README.md" in capsys.readouterr().err
