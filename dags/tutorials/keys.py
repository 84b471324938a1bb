"""Tells a user how to give a DAG a secret."""

import os
import shlex

from airflow.sdk import conf


def how_to_add(variable: str) -> str:
    """The command that stores a variable where this environment's secrets backend looks for it."""
    backend = conf.getjson("secrets", "backend_kwargs", fallback=None)
    prefix = backend.get("variables_prefix") if isinstance(backend, dict) else None
    name = f"{prefix or 'airflow/variables'}/{variable}"
    command = ["aws", "secretsmanager", "create-secret", "--name", name, "--secret-string", "YOUR_KEY"]
    if region := os.environ.get("AWS_DEFAULT_REGION"):
        command += ["--region", region]
    return f'To add it (in local mode, after eval "$(mwaa-lab env)"): {shlex.join(command)}'
