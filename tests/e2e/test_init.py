"""`mwaa-lab init` as someone without the checkout runs it. Every path here has a space in it."""

import os
import shutil
import subprocess
import tomllib

import pytest

from mwaa_lab import dag_files, tools
from tests.support.lab import REPOSITORY, Lab

FILES = {"pyproject.toml", "app.py", "cdk.json", "dags", "requirements", "tests", "README.md", ".gitignore"}


def run(*command, cwd, **variables):
    outside = {
        name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "VIRTUAL_ENV"))
    }
    result = subprocess.run(
        command, cwd=cwd, env=outside | variables, capture_output=True, text=True, timeout=600
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """A wheel and a git repository, both of the working tree, by the URL that a project should depend on."""
    folder = tmp_path_factory.mktemp("the source").resolve()
    for name in ("infra", "dags", "requirements"):
        shutil.copytree(REPOSITORY / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for file in filter(os.path.isfile, REPOSITORY.iterdir()):
        if file.name != ".git":
            shutil.copy(file, folder)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "."], ["commit", "--message", "Test"]):
        run(*git, *arguments, cwd=folder)
    run("uv", "build", cwd=folder)
    (wheel,) = folder.glob("dist/*.whl")
    commit = run("git", "rev-parse", "HEAD", cwd=folder).strip()
    return {
        "wheel": (str(wheel), wheel.as_uri()),
        "git": (f"git+{folder.as_uri()}", f"git+{folder.as_uri()}@{commit}"),
    }


@pytest.fixture
def project(route, sources, tmp_path):
    tested = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["tool"]["uv"]["exclude-newer"]
    uvx = ["uv", "tool", "run", "--exclude-newer", tested, "--from", sources[route][0]]
    run(*uvx, "mwaa-lab", "init", "my project", cwd=tmp_path)
    return tmp_path / "my project"


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_the_project_has_the_dags_and_installs_from_where_we_came(project, route, sources):
    assert {path.name for path in project.iterdir()} == FILES
    assert dag_files.read(project / "dags") == dag_files.read(REPOSITORY / "dags")
    dependencies = tomllib.loads((project / "pyproject.toml").read_text())["project"]["dependencies"]
    assert dependencies == [f"mwaa-lab @ {sources[route][1]}"]
    assert str(project) in run("uv", "run", "python", "-c", "import mwaa_lab; print(mwaa_lab)", cwd=project)


@pytest.mark.parametrize("route", ["wheel", pytest.param("git", marks=pytest.mark.soak)])
def test_up_works_in_the_project(project):
    with Lab(project):
        said = run("uv", "run", "mwaa-lab", "up", "-c", "seed=generated", cwd=project)
    assert all(count in said for count in ("71", "273", "110"))


@pytest.mark.soak
@pytest.mark.parametrize("route", ["wheel", "git"])
def test_the_plain_cdk_cli_and_the_project_s_own_test_work(project):
    run("uv", "run", "pytest", cwd=project)
    with Lab(project) as lab:
        run("uv", "run", "mwaa-lab", "up", "-c", "seed=generated", cwd=project)
        lab.refresh()
        deploy = ["deploy", "--require-approval=never", "--no-notices", "-c", 'variables={"team": "data"}']
        run("uv", "run", "node", tools.cdk_cli(), *deploy, cwd=project, **lab.exports)
        assert lab.airflow.call("GET", "/variables/team")["value"] == "data"
