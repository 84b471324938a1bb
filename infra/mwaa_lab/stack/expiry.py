"""Has the stack delete itself some hours after its last deploy."""

import json
import uuid

import aws_cdk as cdk
from aws_cdk import aws_iam as iam
from aws_cdk.aws_scheduler import CfnSchedule
from constructs import Construct

from mwaa_lab.stack import nag
from mwaa_lab.stack.functions import Function

# Until a first deploy ends, its deadline lies this much further off. It could be deleted half-way otherwise.
FIRST_DEPLOY_HOURS = 3


class Expiry(Construct):
    """`ordering` puts FirstDeadline before all other resources, and Deadline after them."""

    def __init__(self, scope: Construct, id: str, *, hours: float) -> None:
        super().__init__(scope, id)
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
            # It repeats, since a deletion can fail, and is refused during an update.
            schedule_expression="rate(15 minutes)",
            # The clock gives it a start and enables it. A change to these properties would undo that.
            state="DISABLED",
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

        clock = Function(self, "Clock", module="deadline", timeout_seconds=60, memory_mb=256)
        nag.allow(clock.role, ["scheduler:GetSchedule", "scheduler:UpdateSchedule"], [schedule.attr_arn])
        nag.allow(clock.role, ["iam:PassRole"], [role.role_arn])
        first = {"Schedule": schedule.ref, "Hours": str(hours + FIRST_DEPLOY_HOURS)}
        clock.resource(self, "FirstDeadline", "FirstDeadline", first)
        # The random value makes each deploy an update, so each one moves the deadline.
        last = {"Schedule": schedule.ref, "Hours": str(hours), "Synth": uuid.uuid4().hex}
        self.time = clock.resource(self, "Deadline", "Deadline", last).get_att("Time").to_string()
