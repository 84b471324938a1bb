"""A deployed stack, reached with whatever credentials this process has."""

from functools import cached_property
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import ClientError

from mwaa_lab.client.airflow import AirflowApi
from mwaa_lab.errors import LabError, NotRunningError

# Enough attempts to wait out InvokeRestApi's ten calls a second when others share them.
CONFIG = Config(retries={"mode": "standard", "max_attempts": 6}, connect_timeout=10)


class Deployment:
    def __init__(self, name: str, *, aws: bool) -> None:
        """`aws` only chooses the wording of advice, and the pace of waits."""
        self.name = name
        self.flag = " --aws" if aws else ""
        self.poll_seconds = 2 if aws else 0.25
        # How long a wait goes on with no sign of progress. MWAA can take minutes to copy a DAG.
        self.patience_seconds: float = 600 if aws else 120
        self.session = boto3.Session()
        self._clients: dict[str, Any] = {}

    def client(self, service: str) -> Any:
        if service not in self._clients:
            self._clients[service] = self.session.client(service, config=CONFIG)
        return self._clients[service]

    def find_stack(self, name: str | None = None) -> dict[str, Any] | None:
        try:
            return dict(
                self.client("cloudformation").describe_stacks(StackName=name or self.name)["Stacks"][0]
            )
        except ClientError as error:
            if "does not exist" in str(error):
                return None
            raise

    @cached_property
    def identity(self) -> dict[str, str]:
        return dict(self.client("sts").get_caller_identity())

    @cached_property
    def stack(self) -> dict[str, Any]:
        if stack := self.find_stack():
            return stack
        place = self.session.region_name if self.flag else "local mode"
        raise NotRunningError(f"{self.name} is not deployed in {place}. Run: mwaa-lab up{self.flag}")

    @cached_property
    def outputs(self) -> dict[str, str]:
        if outputs := {
            output["OutputKey"]: output["OutputValue"] for output in self.stack.get("Outputs", [])
        }:
            return outputs
        status = self.stack["StackStatus"]
        advice = (
            "Wait for it to finish." if status.endswith("_IN_PROGRESS") else f"Run: mwaa-lab up{self.flag}"
        )
        raise LabError(f"{self.name} is not ready: its stack is {status}. {advice}")

    def environment(self) -> dict[str, Any]:
        return dict(self.client("mwaa").get_environment(Name=self.outputs["EnvironmentName"])["Environment"])

    @cached_property
    def airflow(self) -> AirflowApi:
        return AirflowApi(self.client("mwaa"), self.outputs["EnvironmentName"])
