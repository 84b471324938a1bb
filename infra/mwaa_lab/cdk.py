"""Runs the project's CDK app, and the CDK command line, as processes of their own."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from mwaa_lab import tools
from mwaa_lab.errors import LabError
from mwaa_lab.settings import read_context
from mwaa_lab.waiting import looks

SYNTH_SECONDS = 600


def without_credentials() -> dict[str, str]:
    """This process's variables, less everything that could lead an AWS client to a real account."""
    # Bytecode is wanted: without it, every start compiles CDK or Airflow again.
    dropped = ("AWS_", "CDK_DEFAULT_", "MWAA_LAB_", "PYTHONDONTWRITEBYTECODE")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
    return kept | {
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
        "PATH": tools.search_path(),
    }


def synth(project: Path, settings: Mapping[str, object], out: Path, **variables: str) -> None:
    """Write the cloud assembly to `out`, with no network and no CDK CLI."""
    context = read_context(project)
    variables |= {"CDK_OUTDIR": str(out), "CDK_CONTEXT_JSON": json.dumps(context | dict(settings))}
    try:
        result = subprocess.run(
            [sys.executable, "app.py"],
            cwd=project,
            env=without_credentials() | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=SYNTH_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise LabError(f"app.py did not end within {SYNTH_SECONDS} seconds. See what it waits for.") from None
    if result.returncode:
        raise LabError(result.stderr.strip())


def cli(
    project: Path, arguments: list[str], log: Path, tick: Callable[[], None], seconds: float, **variables: str
) -> bool:
    """Run the CDK CLI with this process's credentials, calling `tick` meanwhile. True on success."""
    variables = os.environ | tools.NO_CDK_TELEMETRY | {"PATH": tools.search_path()} | variables
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    with log.open("wb") as output:
        process = subprocess.Popen(
            ["node", tools.cdk_cli(), *arguments, "--no-notices", "--no-color"],
            cwd=project,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        for _ in looks(within=seconds, every=0):
            with suppress(subprocess.TimeoutExpired):
                return process.wait(0.5) == 0
            tick()
        raise LabError(f"`cdk {arguments[0]}` did not end within {seconds / 60:.0f} minutes. See {log}")
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
