"""The four tutorial DAGs in local mode, with nothing set up but what each test adds."""

import csv
import io
import json
import re
import shlex
from contextlib import contextmanager

import pytest

from tests.support.lab import eventually
from tests.support.web import article, news_error, news_page, playing
from tutorials.sundae import MENU

SECRET = "planted-4f9c1e7a2b"


def run(lab, dag_id, *options):
    return json.loads(lab.cli("run", dag_id, "--json", *options, check=False).stdout)


def states(result):
    return {"run": result["state"]} | {name: task["state"] for name, task in result["tasks"].items()}


def logged(lab, dag_id, task_id, pattern):
    return eventually(lambda: re.search(pattern, lab.cli("logs", dag_id, task_id).stdout), 30)


def xcoms(lab, dag_id, run_id, task_id):
    path = f"/dags/{dag_id}/dagRuns/{run_id}/taskInstances/{task_id}/xcomEntries"
    keys = [entry["key"] for entry in lab.airflow.call("GET", path)["xcom_entries"]]
    return {key: lab.airflow.call("GET", f"{path}/{key}")["value"] for key in keys}


def all_logs(lab):
    logs = lab.client("logs")
    return "\n".join(
        event["message"]
        for group in logs.describe_log_groups()["logGroups"]
        for page in logs.get_paginator("filter_log_events").paginate(logGroupName=group["logGroupName"])
        for event in page["events"]
    )


@contextmanager
def variable(lab, key, value):
    lab.airflow.call("POST", "/variables", {"key": key, "value": value})
    try:
        yield
    finally:
        lab.airflow.call("DELETE", f"/variables/{key}")


@contextmanager
def secret(lab, name, value):
    secrets = lab.client("secretsmanager")
    secrets.create_secret(Name=name, SecretString=value)
    try:
        yield
    finally:
        secrets.delete_secret(SecretId=name, ForceDeleteWithoutRecovery=True)


def first_run(lab, dag_id):
    """The scheduled run that follows the deploy."""

    def finished():
        runs = lab.airflow.call("GET", f"/dags/{dag_id}/dagRuns", run_type="scheduled")["dag_runs"]
        return next((run for run in runs if run["state"] in ("success", "failed")), None)

    return eventually(finished)


def totals(lab, date):
    key = f"airtravel/transformed/{date}.csv"
    body = lab.client("s3").get_object(Bucket=lab.outputs["RawDataBucket"], Key=key)["Body"].read().decode()
    return {row["Month"]: int(row["Total"]) for row in csv.DictReader(io.StringIO(body))}


@pytest.mark.parametrize("dag_id", ["my_first_dag", "news_api", "sandbox"])
def test_a_scheduled_tutorial_is_green_straight_after_the_deploy(lab, dag_id):
    assert first_run(lab, dag_id)["state"] == "success"


def test_my_first_dag_totals_our_own_file(lab):
    found = totals(lab, first_run(lab, "my_first_dag")["logical_date"][:10])
    assert (len(found), found["JAN"], found["AUG"], found["DEC"]) == (12, 1117, 1670, 1174)
    assert sum(found.values()) == 15426


def test_my_first_dag_reads_airtravel_url_in_a_run_with_no_logical_date(lab):
    first_run(lab, "my_first_dag")
    bucket = lab.outputs["RawDataBucket"]
    content = "\ufeffMonth;1958;1959;1960\r\n\r\nMÄR;1;2;3\r\n".encode()
    lab.client("s3").put_object(Bucket=bucket, Key="airtravel/mine.csv", Body=content)
    with variable(lab, "airtravel_url", f"s3://{bucket}/airtravel/mine.csv"):
        result = run(lab, "my_first_dag")
    assert result["state"] == "success"
    started = lab.airflow.call("GET", f"/dags/my_first_dag/dagRuns/{result['run_id']}")
    assert started["logical_date"] is None
    assert totals(lab, started["run_after"][:10]) == {"MÄR": 6}


def test_news_api_skips_until_the_command_in_its_log_is_run_and_then_adds_no_duplicates(lab):
    run_id = first_run(lab, "news_api")["dag_run_id"]
    task = lab.airflow.call("GET", f"/dags/news_api/dagRuns/{run_id}/taskInstances/extract_news")
    assert task["state"] == "skipped"
    command = shlex.split(logged(lab, "news_api", "extract_news", r"aws secretsmanager create-secret .*")[0])
    assert command[command.index("--region") + 1] == lab.exports["AWS_REGION"]

    replies = [
        news_error(429, "rateLimited"),
        news_page([article(1), article(2, title="[Removed]", url="https://removed.com")], 500),
        news_error(426, "maximumResultsReached"),
        news_page([article(1, title="Corrected \U0001f366"), article(3)]),
        news_error(401, "apiKeyDisabled"),
    ]
    with (
        playing(*replies) as server,
        variable(lab, "news_api_url", server.url),
        secret(lab, command[command.index("--name") + 1], SECRET),
    ):
        outcomes = [states(run(lab, "news_api"))["extract_news"] for _ in range(3)]

    assert outcomes == ["success", "success", "failed"]
    assert [request.headers["X-Api-Key"] for request in server.requests] == [SECRET] * len(replies)
    assert lab.sql("SELECT title FROM news.news ORDER BY url") == (("Corrected \U0001f366",), ("Headline 3",))
    logged(lab, "news_api", "extract_news", "401 apiKeyDisabled")
    assert SECRET not in all_logs(lab)


def test_the_sundae_follows_the_conf_of_the_run_command(lab):
    conf = {"cone": "chocolate_waffle", "ice_cream_flavor": "cheesecake", "topping": "{{ ds }} sauce"}
    assert run(lab, "ice_cream_sundae", "--conf", json.dumps(conf))["state"] == "success"
    sundae = "Your sundae: cheesecake ice cream in a chocolate_waffle cone, topped with {{ ds }} sauce"
    logged(lab, "ice_cream_sundae", "make_icecream_sundae_task", re.escape(sundae))


def test_a_sundae_from_the_rest_api_is_completed_from_the_menu(lab):
    runs = "/dags/ice_cream_sundae/dagRuns"
    lab.airflow.call("POST", runs, {"dag_run_id": "rest", "logical_date": None, "conf": {"topping": "figs"}})
    eventually(lambda: lab.airflow.call("GET", f"{runs}/rest")["state"] == "success")
    sundae = xcoms(lab, "ice_cream_sundae", "rest", "make_icecream_sundae_task")["return_value"]
    flavor, cone = re.fullmatch(r"(.+) ice cream in a (.+) cone, topped with figs", sundae).groups()
    assert flavor in MENU["ice_cream_flavor"]
    assert cone in MENU["cone"]


def test_sandbox_says_whether_the_key_is_set_and_shows_it_nowhere(lab):
    first_run(lab, "sandbox")
    name = logged(lab, "sandbox", "fetch_keys", r"OPENAI_KEY is not set.* --name (\S+)")[1]
    with secret(lab, name, SECRET):
        result = run(lab, "sandbox")
    assert set(states(result).values()) == {"success"}
    logged(lab, "sandbox", "fetch_keys", "OPENAI_KEY is set")

    shown = [all_logs(lab)]
    for task_id in result["tasks"]:
        task = lab.airflow.call("GET", f"/dags/sandbox/dagRuns/{result['run_id']}/taskInstances/{task_id}")
        shown += [task["rendered_fields"], xcoms(lab, "sandbox", result["run_id"], task_id)]
    assert "OPENAI_KEY is set" in shown[0]
    assert "Hello from Airflow" in str(shown[1:])
    assert SECRET not in str(shown)
