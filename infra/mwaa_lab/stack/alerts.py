"""Email about failed DAG runs, a silent scheduler and the month's bill."""

import aws_cdk as cdk
from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_iam as iam
from aws_cdk import aws_logs as logs
from aws_cdk import aws_sns as sns
from constructs import Construct

from mwaa_lab.stack import nag
from mwaa_lab.stack.airflow import Airflow
from mwaa_lab.stack.functions import Function

# MWAA's metric for failed runs exists only DAG by DAG. The scheduler's log covers them all.
FAILED_RUN_PATTERNS = {"Failed": '"DagRun Finished" "state=failed"', "TimedOut": '"Run" "has timed-out"'}


class Alerts(Construct):
    def __init__(
        self, scope: Construct, id: str, *, airflow: Airflow, email: str, budget_usd: float | None
    ) -> None:
        super().__init__(scope, id)
        self.topic = sns.Topic(self, "Topic", enforce_ssl=True)
        sns.Subscription(
            self, "Email", topic=self.topic, protocol=sns.SubscriptionProtocol.EMAIL, endpoint=email
        )
        # enforce_ssl replaces the default policy, which is what lets alarms publish.
        self.topic.add_to_resource_policy(
            iam.PolicyStatement(
                principals=[iam.ServicePrincipal("cloudwatch.amazonaws.com")],
                actions=["sns:Publish"],
                resources=[self.topic.topic_arn],
                conditions={"StringEquals": {"aws:SourceAccount": cdk.Aws.ACCOUNT_ID}},
            )
        )
        self._on_failed_run(airflow)
        self._on_silent_scheduler(airflow)
        if budget_usd:
            self._on_spending(budget_usd, email)

    def _on_failed_run(self, airflow: Airflow) -> None:
        namespace, metric = f"mwaa-lab/{airflow.name}", "FailedDagRuns"
        for id, pattern in FAILED_RUN_PATTERNS.items():
            airflow.log_groups["Scheduler"].add_metric_filter(
                id,
                filter_pattern=logs.FilterPattern.literal(pattern),
                metric_namespace=namespace,
                metric_name=metric,
            )
        cloudwatch.CfnAlarm(
            self,
            "FailedRun",
            alarm_description=f"A DAG run failed in {airflow.name}. See which at {airflow.url}",
            namespace=namespace,
            metric_name=metric,
            statistic="Sum",
            period=60,
            evaluation_periods=1,
            comparison_operator="GreaterThanThreshold",
            threshold=0,
            treat_missing_data="notBreaching",
            alarm_actions=[self.topic.topic_arn],
        )

    def _on_silent_scheduler(self, airflow: Airflow) -> None:
        dimensions = {"Function": "Scheduler", "Environment": airflow.environment.ref}
        cloudwatch.CfnAlarm(
            self,
            "SilentScheduler",
            alarm_description=f"The scheduler of {airflow.name} has been silent for 15 minutes.",
            namespace="AmazonMWAA",
            metric_name="SchedulerHeartbeat",
            dimensions=[
                cloudwatch.CfnAlarm.DimensionProperty(name=k, value=v) for k, v in dimensions.items()
            ],
            statistic="Sum",
            period=300,
            evaluation_periods=3,
            comparison_operator="LessThanThreshold",
            threshold=1,
            treat_missing_data="breaching",
            alarm_actions=[self.topic.topic_arn],
        )

    def _on_spending(self, budget_usd: float, email: str) -> None:
        account, name = cdk.Aws.ACCOUNT_ID, f"{cdk.Stack.of(self).stack_name}-{cdk.Aws.REGION}"
        function = Function(self, "Budgeter", module="budget", timeout_seconds=60)
        budget_arn = f"arn:{cdk.Aws.PARTITION}:budgets::{account}:budget/{name}"
        nag.allow(function.role, ["budgets:ModifyBudget"], [budget_arn])
        properties = {"Account": account, "Name": name, "Usd": f"{budget_usd:.2f}", "Email": email}
        function.resource(self, "MonthlyBudget", "Budget", properties)
