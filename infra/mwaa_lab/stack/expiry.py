"""Has the stack delete itself some hours after its last deploy."""

import json
import uuid

import aws_cdk as cdk
from aws_cdk import aws_iam as iam
from aws_cdk.aws_scheduler import CfnSchedule
from constructs import Construct

from mwaa_lab.stack import nag
from mwaa_lab.stack.functions import Function


class Expiry(Construct):
    def __init__(self, scope: Construct, id: str, *, hours: float, counted_from: Construct) -> None:
        super().__init__(scope, id)
        clock = Function(self, "Clock", module="deadline", timeout_seconds=30, memory_mb=128)
        # The random value makes each deploy an update, so each one moves the deadline.
        deadline = clock.resource(
            self, "Deadline", "Deadline", {"Hours": str(hours), "Synth": uuid.uuid4().hex}
        )
        deadline.node.add_dependency(counted_from)
        self.time = deadline.get_att("Time").to_string()

        # The schedule's role goes with the stack, so it only starts the deletion. The work is done by
        # the role that deployed the stack, which belongs to CDK's bootstrap and stays.
        deleter = cdk.Fn.sub(
            cdk.DefaultStackSynthesizer.DEFAULT_CLOUDFORMATION_ROLE_ARN.replace(
                "${Qualifier}", str(cdk.Stack.of(self).synthesizer.bootstrap_qualifier)
            )
        )
        this_account = {"StringEquals": {"aws:SourceAccount": cdk.Aws.ACCOUNT_ID}}
        scheduler = iam.ServicePrincipal("scheduler.amazonaws.com", conditions=this_account)
        role = iam.Role(self, "Role", assumed_by=scheduler)
        nag.allow(role, ["cloudformation:DeleteStack"], [cdk.Aws.STACK_ID])
        nag.allow(role, ["iam:PassRole"], [deleter])

        schedule = CfnSchedule(
            self,
            "Schedule",
            # It repeats, since a stack that is being updated at that moment cannot be deleted.
            schedule_expression="rate(15 minutes)",
            start_date=self.time,
            flexible_time_window=CfnSchedule.FlexibleTimeWindowProperty(mode="OFF"),
            target=CfnSchedule.TargetProperty(
                arn=f"arn:{cdk.Aws.PARTITION}:scheduler:::aws-sdk:cloudformation:deleteStack",
                role_arn=role.role_arn,
                input=json.dumps({"StackName": cdk.Aws.STACK_ID, "RoleARN": deleter}),
                # A late retry would delete a stack whose deadline that very update has moved.
                retry_policy=CfnSchedule.RetryPolicyProperty(maximum_retry_attempts=0),
            ),
        )
        schedule.node.add_dependency(role)
