"""The handlers behind ttl_hours and budget_usd, and the daily invocation of every function."""

from datetime import UTC, datetime, timedelta

from mwaa_lab.handlers import budget, deadline, sql
from mwaa_lab.handlers.custom_resource import WAKE_UP
from tests.support.cloudformation import Resource

ACCOUNT = "000000000000"


def test_the_deadline_is_armed_moved_and_left_armed_by_a_deletion(aws):
    scheduler = aws.client("scheduler")
    target = {"Arn": "arn:aws:scheduler:::aws-sdk:cloudformation:deleteStack", "Input": "{}"}
    target["RoleArn"] = f"arn:aws:iam::{ACCOUNT}:role/expiry"
    plan = {"ScheduleExpression": "rate(15 minutes)", "FlexibleTimeWindow": {"Mode": "OFF"}, "Target": target}
    scheduler.create_schedule(Name="expiry", State="DISABLED", **plan)

    def hours_left():
        schedule = scheduler.get_schedule(Name="expiry")
        assert (schedule["State"], {key: schedule[key] for key in plan}) == ("ENABLED", plan)
        return round((schedule["StartDate"] - datetime.now(UTC)) / timedelta(hours=1))

    first, last = Resource(deadline.handler, "FirstDeadline"), Resource(deadline.handler, "Deadline")
    assert first.create(Schedule="expiry", Hours="5").ok
    assert hours_left() == 5
    shown = last.create(Schedule="expiry", Hours="2").Data["Time"]
    assert datetime.fromisoformat(shown) == scheduler.get_schedule(Name="expiry")["StartDate"]
    assert first.update(Hours="12").ok
    assert hours_left() == 2  # That update may yet fail.
    assert last.update(Hours="9").ok
    assert (last.delete().ok, first.delete().ok, hours_left()) == (True, True, 9)


def test_a_budget_comes_changes_and_goes(aws):
    budgets, resource = aws.client("budgets"), Resource(budget.handler, "Budget")

    def limits():
        found = budgets.describe_budgets(AccountId=ACCOUNT).get("Budgets", [])
        return [float(each["BudgetLimit"]["Amount"]) for each in found]

    assert resource.create(Account=ACCOUNT, Name="lab", Usd="50.00", Email="team@example.com").ok
    assert (resource.repeat().ok, limits()) == (True, [50])
    assert (resource.update(Usd="70.00").ok, limits()) == (True, [70])
    notifications = budgets.describe_notifications_for_budget(AccountId=ACCOUNT, BudgetName="lab")
    assert [each["Threshold"] for each in notifications["Notifications"]] == [80, 100]
    assert (resource.delete().ok, resource.repeat().ok, limits()) == (True, True, [])


def test_govcloud_deploys_without_a_budget(aws, monkeypatch):
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-gov-west-1")
    monkeypatch.setattr("boto3.DEFAULT_SESSION", None)
    assert Resource(budget.handler).create(Account=ACCOUNT, Name="gov", Usd="5", Email="a@example.com").ok
    assert not aws.client("budgets").describe_budgets(AccountId=ACCOUNT).get("Budgets")


def test_the_daily_invocation_does_nothing():
    assert not any(module.handler(WAKE_UP, None) for module in (budget, deadline, sql))
