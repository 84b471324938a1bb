"""Airflow's configuration as environment variables, in three layers of rising rank."""

import base64
import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any


def defaults(record: Mapping[str, Any]) -> dict[str, str]:
    """What suits a laptop, unless the deployed configuration says otherwise."""
    return _variables(
        {
            "core.parallelism": 3 if record.get("EnvironmentClass") == "mw1.micro" else 5,
            "scheduler.scheduler_idle_sleep_time": 0.25,
            "core.min_serialized_dag_update_interval": 0,
            "logging.namespace_levels": "botocore=WARNING",  # it would announce the emulator on every call
            "logging.colored_console_log": False,
            "dag_processor.print_stats_interval": 0,
        }
    ) | {"AIRFLOW_CONN_AWS_DEFAULT": "aws://"}


def deployed(record: Mapping[str, Any]) -> dict[str, str]:
    return _variables(record.get("AirflowConfigurationOptions", {}))


def essential(record: Mapping[str, Any], home: Path, secret: str) -> dict[str, str]:
    """What the service decides, on MWAA as here."""

    def key(purpose: str) -> bytes:
        return hashlib.sha512(f"{purpose}:{secret}".encode()).digest()

    host, port = record["WebserverUrl"].split(":")
    return _variables(
        {
            "api.base_url": f"http://{host}:{port}",
            "api.host": host,
            "api.port": port,
            "api.secret_key": key("api").hex(),
            "api_auth.jwt_secret": key("jwt").hex(),
            "core.auth_manager": "mwaa_login.LoginManager",
            "core.executor": "LocalExecutor",
            "core.fernet_key": base64.urlsafe_b64encode(key("fernet")[:32]).decode(),
            "core.hostname_callable": "mwaa_launcher.hostname",
            "core.load_examples": False,
            "core.simple_auth_manager_all_admins": False,
            "database.sql_alchemy_connect_args": "mwaa_sqlite.CONNECT_ARGS",
            "scheduler.enable_health_check": False,  # it would listen on every interface
        }
    ) | {
        "AIRFLOW_ENV_NAME": record["Name"],
        "AIRFLOW_HOME": str(home),
        "AWS_CONFIG_FILE": "/dev/null",
        "AWS_SHARED_CREDENTIALS_FILE": "/dev/null",
        "PYTHONUNBUFFERED": "1",
    }


def _variables(options: Mapping[str, object]) -> dict[str, str]:
    return {f"AIRFLOW__{key.replace('.', '__', 1).upper()}": str(value) for key, value in options.items()}
