"""MWAA's Python environment, rebuilt on this machine: its image's packages, then requirements.txt."""

import hashlib
import re
import zipfile
from pathlib import Path

from mwaa_lab import tools
from mwaa_lab.errors import LabError
from mwaa_lab.mwaa import AIRFLOW_HOME

PLATFORM = "x86_64-manylinux_2_34"  # Amazon Linux 2023
PREINSTALLED = Path(__file__).with_name("preinstalled.txt")
CONSTRAINTS = Path(__file__).with_name("constraints.txt")

# Airflow's constraints are the newest versions at this moment, so resolving as of it finds them again.
CONSTRAINED_AT = "2026-08-12T08:36:00Z"
# AWS added or upgraded these afterwards, under the same Airflow version.
REFRESHED = (
    "apache-airflow-providers-amazon",
    "apache-airflow-providers-common-compat",
    "apache-airflow-providers-duckdb",
    "duckdb",
)
# MWAA holds these in place even against a user's own constraints.
ESSENTIAL = re.compile(
    r"(apache-airflow|billiard|celery|flask.*|greenlet|gunicorn|kombu|sqlalchemy.*|statsd|vine|watchtower)=="
)
MYSQLCLIENT = "2.2.8"


def python() -> Path:
    return tools.conda("python", "python=3.12", f"mysqlclient={MYSQLCLIENT}") / "bin" / "python"


def packages() -> Path:
    """A requirements file that pins every package of the image."""

    def resolve(folder: Path) -> None:
        late = [f"--exclude-newer-package={name}=false" for name in REFRESHED]
        pins = tools.run(
            [
                *("uv", "pip", "compile", PREINSTALLED, "--python", python(), "--no-annotate", "--no-header"),
                *("--exclude-newer", CONSTRAINED_AT, *late),
            ],
            "list MWAA's packages",
        )
        (folder / "packages.txt").write_text(pins)

    return tools.cached("image", CONSTRAINED_AT + PREINSTALLED.read_text(), resolve) / "packages.txt"


def versions(pins: Path) -> dict[str, str]:
    """The versions that `packages()` or `CONSTRAINTS` fixes, by package name."""
    return dict(re.findall(r"^([\w.-]+)==(\S+)", pins.read_text(), re.MULTILINE))


def has_own_constraints(requirements: str) -> bool:
    """MWAA's own test: a plain search of the text, comments included."""
    return "-c " in requirements or "--constraint " in requirements


def read_requirements(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise LabError(f"{file.name} is not UTF-8 text. Save it as UTF-8.") from error
    except OSError as error:
        raise LabError(f"Could not read {file}: {error.strerror}.") from error


def environment(requirements: Path | None, home: Path | None = None) -> Path:
    """A virtual environment with the image's packages and then `requirements` installed.

    `home` holds the `dags` and `plugins` folders that the file may refer to by their paths on MWAA.
    It defaults to the project that the file lies in.
    """
    text, referred = "", ""
    if requirements:
        home = (home or requirements.parent.parent).resolve()
        text = read_requirements(requirements)
        referred = _fingerprint(home, re.findall(rf"{AIRFLOW_HOME}/([^\s\"']+)", text))
        text = re.sub(rf"(file://)?{AIRFLOW_HOME}", lambda _: home.as_uri(), text)

    pins = packages().read_text()
    if has_own_constraints(text):
        constraints = "\n".join(filter(ESSENTIAL.match, pins.splitlines()))
    else:
        constraints = pins + CONSTRAINTS.read_text()

    def install(venv: Path) -> None:
        tools.run(["uv", "venv", "--python", python(), venv], "create Airflow's environment")
        uv_install = ("uv", "pip", "install", "--python", str(venv))
        tools.run([*uv_install, "--no-deps", "-r", packages()], "install MWAA's packages")
        (venv / "requirements.txt").write_text(text)
        (venv / "constraints.txt").write_text(constraints)
        wanted = ("-r", venv / "requirements.txt", "-c", venv / "constraints.txt", "-f", _mysqlclient_wheel())
        tools.run(
            [*uv_install, *wanted, "--dry-run", "--python-platform", PLATFORM], "install requirements.txt"
        )
        tools.run([*uv_install, *wanted], "install requirements.txt on this machine")

    lines = [line for line in text.splitlines() if line.strip() and not line.lstrip().startswith("#")]
    return tools.cached("airflow", "\0".join([pins, constraints, referred, *lines]), install)


def added(venv: Path) -> list[str]:
    """What an environment holds beyond the image, as name-version."""
    image = {(name.replace("-", "_"), version) for name, version in versions(packages()).items()}
    found = (folder.stem.lower() for folder in venv.glob("lib/*/site-packages/*.dist-info"))
    return sorted(package for package in found if tuple(package.split("-")) not in image)


def _fingerprint(home: Path, paths: list[str]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        for file in sorted([home / path, *(home / path).glob("*")]):
            if file.is_file():
                digest.update(file.read_bytes())
    return digest.hexdigest()


def _mysqlclient_wheel() -> Path:
    """A folder with a wheel that links to conda-forge's build of mysqlclient.

    MWAA compiles it; a laptop may have no compiler. As a wheel, it is there only if a requirement asks.
    """
    built = python().parents[1] / "lib" / "python3.12" / "site-packages"

    def pack(folder: Path) -> None:
        info = f"mysqlclient-{MYSQLCLIENT}.dist-info"
        files = {
            "mysqlclient.pth": f"{built}\n",
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: mysqlclient\nVersion: {MYSQLCLIENT}\n",
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        }
        files[f"{info}/RECORD"] = "".join(f"{name},,\n" for name in [*files, f"{info}/RECORD"])
        with zipfile.ZipFile(folder / f"mysqlclient-{MYSQLCLIENT}-py3-none-any.whl", "w") as wheel:
            for name, content in files.items():
                wheel.writestr(name, content)

    return tools.cached("wheels", str(built), pack)
