"""Settings applied to the shared lab by plain `cdk deploy`, and taken away again."""

import json
from datetime import UTC, datetime, timedelta

import pytest


def deploy(lab, **settings):
    flags = [f"--context={k}={v if isinstance(v, str) else json.dumps(v)}" for k, v in settings.items()]
    return lab.cdk("deploy", "--require-approval", "never", *flags)


def names(lab):
    fields = {"variables": "key", "connections": "connection_id", "pools": "name"}
    return {entry[field] for kind, field in fields.items() for entry in lab.airflow.each(f"/{kind}", kind)}


def stack(lab):
    return lab.client("cloudformation").describe_stacks(StackName=lab.name)["Stacks"][0]


def budgets(lab):
    found = lab.client("budgets").describe_budgets(AccountId="000000000000").get("Budgets", [])
    return [budget["BudgetName"] for budget in found]


@pytest.fixture
def made_by_a_user(lab):
    lab.client("secretsmanager").create_secret(
        Name="crm/login", SecretString='{"username": "u", "password": "p#/@%"}'
    )
    lab.airflow.call("POST", "/variables", {"key": "from_the_ui", "value": "mine"})
    yield
    lab.airflow.call("DELETE", "/variables/from_the_ui")
    lab.client("secretsmanager").delete_secret(SecretId="crm/login", ForceDeleteWithoutRecovery=True)


def test_what_the_settings_declare_comes_and_goes_and_nothing_else_does(lab, made_by_a_user):
    before, schedules = names(lab), lab.client("scheduler")
    result = deploy(
        lab,
        variables={"team.name": "Données $HOME", "limits": {"rows": 5}},
        connections={
            "crm": {"conn_type": "http", "host": "crm.example", "port": 8443, "secret": "crm/login"}
        },
        pools={"crm_pool": 2},
        alert_email="team@example.com",
        budget_usd=300,
        ttl_hours=8,
    )
    assert result.returncode == 0, result.stderr
    assert lab.airflow.call("GET", "/variables/team.name")["value"] == "Données $HOME"
    assert json.loads(lab.airflow.call("GET", "/variables/limits")["value"]) == {"rows": 5}
    assert lab.airflow.call("GET", "/pools/crm_pool")["slots"] == 2
    crm = lab.airflow.call("GET", "/connections/crm")
    assert (crm["host"], crm["port"], crm["login"], bool(crm["password"])) == ("crm.example", 8443, "u", True)
    assert len(lab.client("cloudwatch").describe_alarms()["MetricAlarms"]) == 2
    (expires,) = [
        output["OutputValue"] for output in stack(lab)["Outputs"] if output["OutputKey"] == "ExpiresAt"
    ]
    assert timedelta(hours=7) < datetime.fromisoformat(expires) - datetime.now(UTC) < timedelta(hours=8)
    (schedule,) = [schedules.get_schedule(Name=s["Name"]) for s in schedules.list_schedules()["Schedules"]]
    assert (schedule["State"], schedule["StartDate"]) == ("ENABLED", datetime.fromisoformat(expires))
    assert budgets(lab) == [f"{lab.name}-us-east-1"]

    result = deploy(lab)
    assert result.returncode == 0, result.stderr
    assert names(lab) == before
    assert schedules.list_schedules()["Schedules"] == budgets(lab) == []


def test_a_move_to_another_vpc_is_refused_and_rolled_back(lab):
    before = lab.client("mwaa").get_environment(Name=lab.name)["Environment"]
    result = deploy(lab, vpc_id="vpc-0123456789abcdef0")
    assert "vpc_id cannot change on a deployed stack" in result.stdout + result.stderr
    assert stack(lab)["StackStatus"] == "UPDATE_ROLLBACK_COMPLETE"
    assert lab.client("mwaa").get_environment(Name=lab.name)["Environment"] == before
    assert lab.sql("SELECT COUNT(*) FROM orders") == ((326,),)
