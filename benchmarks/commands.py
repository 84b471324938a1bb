"""Times every command beside its yardstick, on the default project and on one with 200 more DAGs.

uv run python -m benchmarks.commands
"""

import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import httpx

from mwaa_lab import cdk, image
from mwaa_lab.local import processes
from mwaa_lab.local.ports import free_port
from tests.support.lab import REPOSITORY, Lab, eventually

REPEATS = 3
ONE_TASK_DAG = """
from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

with DAG("{name}"):
    BashOperator(task_id="only", bash_command="true")
"""
ONE_BUCKET_APP = """
import aws_cdk as cdk

app = cdk.App({options})
cdk.aws_s3.Bucket(cdk.Stack(app, "Stack"), "Bucket")
app.synth()
"""
BOTO3, STANDALONE, DAGS_TEST = "import boto3", "airflow standalone", "airflow dags test"
BUCKET, BARE_BUCKET = "one-bucket app", "one-bucket app, validation off"
YARDSTICKS = {
    "up from nothing, until the UI answers": STANDALONE,
    "up from nothing, until both lab DAGs are green": STANDALONE,
    "up after stop": STANDALONE,
    "up with nothing to do": STANDALONE,
    "stop": STANDALONE,
    "down": STANDALONE,
    "sync --watch, from a save to runnable": DAGS_TEST,
    "run, a one-task DAG": DAGS_TEST,
    "synth": BUCKET,
    "check": "synth",
}


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def median(action: Callable[[], object]) -> float:
    action()  # warms the caches
    return statistics.median(seconds(action) for _ in range(REPEATS))


def quietly(command: list[str | Path], folder: Path, variables: Mapping[str, str] | None = None) -> None:
    env = cdk.without_credentials() | dict(variables or {})
    subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)


def healthy(address: str) -> bool:
    try:
        health = httpx.get(f"{address}/api/v2/monitor/health", trust_env=False, verify=False).json()
    except httpx.HTTPError:
        return False
    return bool(health["scheduler"]["status"] == "healthy")


def bare_airflow(home: Path) -> dict[str, float]:
    """Plain Airflow in a new home, from the same packages that local mode uses."""
    programs = image.environment(REPOSITORY / "requirements" / "requirements.txt") / "bin"
    (home / "dags").mkdir(parents=True)
    (home / "dags" / "one.py").write_text(ONE_TASK_DAG.format(name="one"))
    port = free_port()
    variables = processes.marking(home) | {
        "PATH": f"{programs}{os.pathsep}{os.defpath}",
        "AIRFLOW_HOME": str(home),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        "AIRFLOW__API__HOST": "127.0.0.1",
        "AIRFLOW__API__PORT": str(port),
    }
    server = subprocess.Popen(["airflow", "standalone"], env=variables, stdout=subprocess.DEVNULL)
    try:
        start = seconds(lambda: eventually(lambda: healthy(f"http://127.0.0.1:{port}")))
    finally:
        processes.kill(home)
        server.wait()
    return {
        STANDALONE: start,
        DAGS_TEST: seconds(partial(quietly, ["airflow", "dags", "test", "one"], home, variables)),
    }


def yardsticks(folder: Path) -> dict[str, float]:
    rounds = [bare_airflow(folder / f"airflow-{number}") for number in range(1 + REPEATS)][1:]
    times = {name: statistics.median(found[name] for found in rounds) for name in rounds[0]}
    times[BOTO3] = median(partial(quietly, [sys.executable, "-c", "import boto3"], folder))
    for name, options in ((BUCKET, ""), (BARE_BUCKET, "builtin_cloud_formation_validation=False")):
        app: list[str | Path] = [sys.executable, "-c", ONE_BUCKET_APP.format(options=options)]
        times[name] = median(partial(quietly, app, folder, {"CDK_OUTDIR": str(folder / "out")}))
    return times


def up_from_nothing(lab: Lab) -> dict[str, float]:
    def answers() -> bool:
        log = next(lab.local.glob("logs/*/webserver.log"), None)
        return bool(log and "request finished" in log.read_text())

    started = time.perf_counter()
    with lab.spawn("up", "-c", "seed=generated") as up:
        eventually(lambda: answers() or up.poll() is not None, 300)
        answered = time.perf_counter() - started
        output = up.communicate()
    assert up.returncode == 0, output
    return {
        "up from nothing, until the UI answers": answered,
        "up from nothing, until both lab DAGs are green": time.perf_counter() - started,
    }


def saving_a_dag(lab: Lab) -> float:
    with lab.spawn("sync", "--watch") as watch:
        next(line for line in watch.stderr if "Watching" in line)

        def save(name: str) -> None:
            (lab.root / "dags" / f"{name}.py").write_text(ONE_TASK_DAG.format(name=name))
            next(line for line in watch.stdout if f"{name} ready" in line)

        times = []
        for number in range(2 * REPEATS):
            time.sleep(1 + number / 10)  # falls at different points of the DAG processor's loop
            times.append(seconds(partial(save, f"saved_{number}")))
        watch.send_signal(signal.SIGINT)
    return statistics.median(times)


def commands(lab: Lab) -> dict[str, float]:
    times = {
        "--help": median(partial(lab.cli, "--help")),
        "status with nothing up": median(partial(lab.cli, "status", check=False)),
        "init": median(lambda: lab.cli("init", tempfile.mkdtemp(dir=lab.root.parent))),
        "synth": median(partial(cdk.synth, lab.root, {}, lab.root / "cdk.out")),
        "check": median(partial(lab.cli, "check")),
    }
    times |= up_from_nothing(lab)
    lab.refresh()
    files = len(list(lab.root.glob("dags/*.py"))) - 1  # tables_dag.py defines none by default
    eventually(lambda: len(lab.airflow.dags()) >= files, 600)
    times["sync --watch, from a save to runnable"] = saving_a_dag(lab)
    for name, arguments in {
        "status": ["status"],
        "open": ["open"],
        "env": ["env"],
        "logs": ["logs", "simple_dag"],
        "sync with nothing to do": ["sync"],
        "sql": ["sql", "select count(*) from orders"],
        "query": ["query", "select count(*) from silver.orders"],
        "run, a one-task DAG": ["run", "saved_0"],
    }.items():
        times[name] = median(partial(lab.cli, *arguments))
    lab.cli("up")  # deploys the DAGs that were saved
    times["up with nothing to do"] = seconds(partial(lab.cli, "up"))
    restarts = [(seconds(partial(lab.cli, "stop")), seconds(partial(lab.cli, "up"))) for _ in range(REPEATS)]
    times["stop"], times["up after stop"] = map(statistics.median, zip(*restarts, strict=True))
    times["down"] = seconds(partial(lab.cli, "down", "--yes"))
    return times


def main() -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as scratch:
        bases, projects = yardsticks(Path(scratch)), []
        for extra in (0, 200):
            with Lab.copy(Path(scratch, f"project-{extra}")) as lab:
                for name in (f"extra_{number}" for number in range(extra)):
                    (lab.root / "dags" / f"{name}.py").write_text(ONE_TASK_DAG.format(name=name))
                projects.append(commands(lab))
                print(f"With {extra} more DAGs: {bases | projects[-1]}", file=sys.stderr)

    print(json.dumps({name: round(value, 2) for name, value in bases.items()}))
    print("| Command | Against | Default project | With 200 more DAGs |\n|---|---|---|---|")
    rows = [(name, YARDSTICKS.get(name, BOTO3)) for name in projects[0]] + [("synth", BARE_BUCKET)]
    for name, against in rows:
        cells = [f"{times[name] / (bases | times)[against]:.2f}x ({times[name]:.2f} s)" for times in projects]
        print(f"| {name} | {against} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
