"""Starts Airflow from what was deployed, in MWAA's order: files, startup script, requirements, components."""

import io
import json
import os
import secrets
import shutil
import subprocess
import threading
import time
import zipfile
from pathlib import Path
from typing import Any

import boto3

from mwaa_lab.errors import LabError
from mwaa_lab.local import processes
from mwaa_lab.local.airflow import configuration, packages
from mwaa_lab.local.airflow.dag_mirror import DagMirror
from mwaa_lab.local.airflow.log_shipper import LogShipper
from mwaa_lab.local.airflow.webserver import Webserver

GUEST = Path(__file__).with_name("guest")
START_SECONDS, STARTUP_SCRIPT_SECONDS = 240, 300
# What a task needs of this machine in order to reach the internet. Nothing else is passed on.
INHERITED = ("LANG", "TMPDIR", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "HTTP_PROXY", "HTTPS_PROXY")


class AirflowEnvironment:
    def __init__(self, record: dict[str, Any], home: Path, logs: Path, role: dict[str, str]) -> None:
        """`record` is the environment as MWAA describes it, and `role` its execution role's variables."""
        self._record, self._home, self.logs, self._role = record, home, logs, role
        session = boto3.Session(
            role["AWS_ACCESS_KEY_ID"], role["AWS_SECRET_ACCESS_KEY"], role["AWS_SESSION_TOKEN"]
        )
        self._s3 = session.client("s3")
        self._stopping = threading.Event()
        self._process: subprocess.Popen[bytes] | None = None
        self.web = Webserver(record["WebserverUrl"])
        self.dags = DagMirror(
            self._s3, record["SourceBucketArn"].rpartition(":")[2], record["DagS3Path"], home
        )
        self._shipper = LogShipper(
            session.client("logs"), record["LoggingConfiguration"], logs, home / "logs"
        )

    @property
    def alive(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start(self) -> None:
        shutil.rmtree(self.logs, ignore_errors=True)
        for folder in (self.logs, self._home / "logs", self._home / "dags"):
            folder.mkdir(parents=True, exist_ok=True)
        self._shipper.start(self._stopping)
        self.dags.start(self._stopping)
        self._unpack_plugins()
        requirements, log = self._download("Requirements") or b"", self.logs / "requirements_install.log"
        python = packages.install(requirements, self._home, log) / "bin" / "python"

        base = {name: value for name, value in os.environ.items() if name.upper() in INHERITED} | {
            "HOME": str(self._home),
            "MWAA_AIRFLOW_COMPONENT": "hybrid",
            "PATH": f"{python.parent}{os.pathsep}{os.defpath}",
            **configuration.defaults(self._record),
        }
        fixed = {
            **configuration.deployed(self._record),
            **configuration.essential(self._record, self._home, self._secret()),
            **self._role,
            **processes.marking(self._home),
            "MWAA_LOGIN_SECRET": self.web.secret,
            "PYTHONPATH": str(GUEST),
        }
        variables = self._run_startup_script(base | fixed) | fixed
        with (self.logs / "launcher.log").open("wb") as output:
            self._process = subprocess.Popen(
                [python, "-m", "mwaa_launcher", self.logs],
                cwd=self._home,
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        self._wait_until_healthy()
        threading.Thread(target=self.web.warm_up, daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()
        self.dags.wake()
        processes.kill(self._home)

    def _secret(self) -> str:
        """Kept with the metadata database, whose passwords it encrypts."""
        file = self._home / "secret"
        if not file.exists():
            file.write_text(secrets.token_hex(32))
        return file.read_text()

    def _download(self, kind: str) -> bytes | None:
        """The pinned version of the Requirements, Plugins or StartupScript object."""
        key, version = self._record.get(f"{kind}S3Path"), self._record.get(f"{kind}S3ObjectVersion")
        if not key:
            return None
        pinned = {"VersionId": version} if version else {}
        return bytes(self._s3.get_object(Bucket=self.dags.bucket, Key=key, **pinned)["Body"].read())

    def _unpack_plugins(self) -> None:
        shutil.rmtree(self._home / "plugins", ignore_errors=True)
        if archive := self._download("Plugins"):
            zipfile.ZipFile(io.BytesIO(archive)).extractall(self._home / "plugins")

    def _run_startup_script(self, variables: dict[str, str]) -> dict[str, str]:
        """The variables, with those that the script exports."""
        script = self._download("StartupScript")
        if not script:
            return variables
        (self._home / "startup.sh").write_bytes(script)
        log = self.logs / "startup_script_execution.log"
        report = "python -c 'import json, os; print(json.dumps(dict(os.environ)))' >&3"
        with log.open("wb") as output:
            result = subprocess.run(
                ["bash", "-c", f'exec 3>&1 1>&2; trap "{report}" EXIT; source ./startup.sh 3>&-'],
                cwd=self._home,
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=output,
                timeout=STARTUP_SCRIPT_SECONDS,
            )
        if result.returncode:
            raise LabError(f"startup.sh ended with status {result.returncode}: {_last_line(log)}")
        return dict(json.loads(result.stdout))

    def _wait_until_healthy(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not self.web.healthy():
            if not self.alive or time.monotonic() > deadline:
                raise LabError(f"Airflow did not start: {_last_line(self.logs / 'launcher.log')}")
            time.sleep(0.1)


def _last_line(log: Path) -> str:
    return log.read_text(errors="replace").strip().rpartition("\n")[2]
