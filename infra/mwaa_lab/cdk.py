"""Runs the project's CDK app, and the CDK command line, as processes of their own."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from mwaa_lab import tools
from mwaa_lab.errors import LabError

QUIET = {"CDK_DISABLE_CLI_TELEMETRY": "true", "CDK_DISABLE_VERSION_CHECK": "true", "NO_COLOR": "1"}


def without_credentials() -> dict[str, str]:
    """This process's variables, less everything that could lead an AWS client to a real account."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("AWS_", "CDK_DEFAULT_", "MWAA_LAB_"))}
    return kept | {
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
        "PATH": tools.search_path(),
    }


def synth(project: Path, settings: Mapping[str, object], out: Path, **variables: str) -> None:
    """Write the cloud assembly to `out`, with no network and no CDK CLI."""
    context = json.loads((project / "cdk.json").read_bytes()).get("context", {})
    result = subprocess.run(
        [sys.executable, "app.py"],
        cwd=project,
        env=without_credentials()
        | {"CDK_OUTDIR": str(out), "CDK_CONTEXT_JSON": json.dumps(context | dict(settings)), **variables},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if result.returncode:
        raise LabError(result.stderr.strip())
