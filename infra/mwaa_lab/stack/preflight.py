"""What is checked in the account at the start of a deploy, before anything slow is touched."""

import aws_cdk as cdk
from constructs import Construct

from mwaa_lab.settings import Settings
from mwaa_lab.stack import nag
from mwaa_lab.stack.functions import Function


class Preflight(Construct):
    def __init__(self, scope: Construct, id: str, *, settings: Settings) -> None:
        super().__init__(scope, id)
        checker = Function(self, "Checker", module="preflight", timeout_seconds=60)
        self.vpc_choice = checker.resource(
            self, "VpcChoice", "VpcChoice", {"VpcId": settings.vpc_id or "new"}
        )
        self.checks = [self.vpc_choice]

        if settings.vpc_id:
            things = ("RouteTables", "Subnets", "VpcAttribute", "VpcEndpoints", "Vpcs")
            because = "EC2's Describe calls cannot be limited to a resource."
            nag.allow(
                checker.role, [f"ec2:Describe{thing}" for thing in things], ["*"], wildcard_because=because
            )

        if settings.vpc_id and settings.web_access == "private":
            endpoint = {"VpcId": settings.vpc_id, "Service": f"com.amazonaws.{cdk.Aws.REGION}.airflow.env"}
            self.checks.append(checker.resource(self, "Endpoint", "EndpointExists", endpoint))

        if secrets := sorted({each.secret for each in settings.connections.values() if each.secret}):
            because = "A secret that does not exist has no ARN to name. Only its description is read."
            nag.allow(checker.role, ["secretsmanager:DescribeSecret"], ["*"], wildcard_because=because)
            self.checks.append(checker.resource(self, "Secrets", "SecretsExist", {"Secrets": secrets}))
