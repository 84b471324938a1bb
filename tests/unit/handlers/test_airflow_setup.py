"""Against a stand-in for InvokeRestApi that can misbehave. The end-to-end tier uses real Airflow."""

import json
import uuid

import pytest

from mwaa_lab.handlers import airflow_setup
from tests.support.cloudformation import Resource, serving


def airflow_error(status, body=None):
    kind = "RestApiClientException" if status < 500 else "RestApiServerException"
    return 400, {"x-amzn-errortype": kind}, {"RestApiStatusCode": status, "RestApiResponse": body or {}}


class Mwaa:
    def __init__(self):
        self.entries = {"variables": {}, "connections": {}, "pools": {}}
        self.faults, self.writes = [], 0
        self.write_fault, self.drops_nulls = None, False

    def respond(self, request, body):
        call = json.loads(body)
        if self.faults:
            return self.faults.pop()
        kind, _, name = call["Path"][1:].partition("/")
        if call["Method"] == "PATCH":
            (entity,) = call["Body"]["actions"][0]["entities"]
            if self.write_fault:
                return airflow_error(
                    self.write_fault, {"detail": [{"loc": ["body", "port"], "msg": "Bad", "input": entity}]}
                )
            name = entity[airflow_setup.NAME_FIELDS[kind]]
            # Airflow overwrites only the fields that it is sent, and never clears a password.
            sent = {
                k: v for k, v in entity.items() if v is not None or not (self.drops_nulls or k == "password")
            }
            self.entries[kind][name] = self.entries[kind].get(name, dict.fromkeys(entity)) | sent
            reply = {"create": {"success": [name]}}
            self.writes += 1
        elif name not in self.entries[kind]:
            return airflow_error(404)
        else:
            reply = self.entries[kind][name] if call["Method"] == "GET" else self.entries[kind].pop(name)
        reply = {key: value for key, value in reply.items() if value is not None}
        return 200, {}, {"RestApiStatusCode": 200, "RestApiResponse": reply}

    @property
    def variables(self):
        return {key: entry["value"] for key, entry in self.entries["variables"].items()}


@pytest.fixture
def mwaa(aws, monkeypatch):
    stand_in = Mwaa()
    monkeypatch.setattr(airflow_setup, "FIRST_PAUSE_SECONDS", 0.001)
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    monkeypatch.setattr("boto3.DEFAULT_SESSION", aws)
    with serving(stand_in.respond) as url:
        monkeypatch.setenv("AWS_ENDPOINT_URL_MWAA", url)
        yield stand_in


@pytest.fixture
def setup(mwaa):
    resource = Resource(airflow_setup.handler)
    assert resource.create(Environment="lab").ok
    return resource


def variables(**values):
    return [{"key": key, "value": value} for key, value in values.items()]


def secret(aws, text):
    return aws.client("secretsmanager").create_secret(Name=str(uuid.uuid4()), SecretString=text)["ARN"]


def test_only_what_changed_is_written_and_what_left_is_removed(mwaa, setup):
    setup.update(Variables=variables(same="1", edited="1", gone="1"), Pools=[{"name": "crm", "slots": "2"}])
    assert mwaa.entries["pools"]["crm"]["slots"] == 2
    mwaa.entries["variables"]["same"]["value"] = "edited in the UI"
    mwaa.entries["variables"]["mine"] = {"value": "made in the UI"}
    users = {"same": "edited in the UI", "mine": "made in the UI"}

    assert setup.update(Variables=variables(same="1", edited="2", new=""), Pools=[]).ok
    assert setup.repeat().ok
    assert (mwaa.variables, mwaa.entries["pools"]) == (users | {"edited": "2", "new": ""}, {})
    assert setup.roll_back().ok
    assert mwaa.variables == users | {"edited": "1", "gone": "1"}


def test_a_name_taken_in_the_ui_is_refused_and_survives_the_rollback(mwaa, setup):
    mwaa.entries["variables"]["mine"] = {"value": "made in the UI", "description": None}
    answer = setup.update(Variables=variables(first="1", mine="ours"))
    assert answer.Reason.startswith("mine is already among Airflow's variables")
    assert mwaa.writes == 0
    assert setup.roll_back().ok
    assert mwaa.variables == {"mine": "made in the UI"}


def test_a_webserver_that_is_not_ready_is_waited_out(mwaa, setup):
    mwaa.faults = [
        airflow_error(502),
        airflow_error(429),
        (400, {"x-amzn-errortype": "ThrottlingException"}, {}),
        (500, {"x-amzn-errortype": "InternalServerException"}, {}),
        (403, {"x-amzn-errortype": "AccessDeniedException"}, {}),
    ]
    assert setup.update(Variables=variables(a="1")).ok
    assert mwaa.variables == {"a": "1"}


def test_patience_ends_with_the_last_cause(mwaa, setup, monkeypatch):
    monkeypatch.setattr(airflow_setup, "PATIENCE_SECONDS", 0.02)
    mwaa.faults = [airflow_error(503)] * 100
    assert "status 503" in setup.update(Variables=variables(a="1")).Reason
    assert setup.delete().ok


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        ("p/%#@ss\r\n", {"password": "p/%#@ss", "login": None, "host": None, "port": 1}),
        ("{curly", {"password": "{curly"}),
        (
            '{"username": "u", "password": 1234, "host": "h", "port": 3306, "dbname": "d"}',
            {"password": "1234", "login": "u", "host": "h", "port": 1, "schema": "d"},
        ),
    ],
)
def test_a_secret_fills_in_what_the_connection_leaves_out(aws, mwaa, setup, stored, expected):
    connection = {"connection_id": "crm", "conn_type": "mysql", "port": "1", "secret": secret(aws, stored)}
    assert setup.update(Connections=[connection]).ok
    assert mwaa.entries["connections"]["crm"].items() >= expected.items()


@pytest.mark.parametrize(
    ("stored", "cause"),
    [
        ('{"password": "hunter2"}', "status 422. port: Bad"),
        ('{"pass": "hunter2"}', 'with a "password" in it'),
        ('{"password": "hunter2"', "not valid JSON"),
    ],
)
def test_no_failure_shows_the_password(aws, mwaa, setup, capsys, stored, cause):
    mwaa.write_fault = 422
    answer = setup.update(
        Connections=[{"connection_id": "c", "conn_type": "x", "secret": secret(aws, stored)}]
    )
    assert cause in answer.Reason
    assert "hunter2" not in answer.Reason + "".join(capsys.readouterr())


def test_a_missing_secret_is_named_and_the_rollback_succeeds(mwaa, setup):
    answer = setup.update(Connections=[{"connection_id": "c", "conn_type": "x", "secret": "no/such"}])
    assert answer.Reason.startswith("Reading the secret no/such failed: ResourceNotFoundException")
    assert setup.roll_back().ok


@pytest.mark.parametrize("drops_nulls", [False, True])
@pytest.mark.parametrize("gone", ["host", "secret"])
def test_a_field_that_leaves_a_connection_is_cleared(aws, mwaa, setup, drops_nulls, gone):
    mwaa.drops_nulls = drops_nulls
    connection = {"connection_id": "crm", "conn_type": "http", "host": "old", "secret": secret(aws, "old")}
    assert setup.update(Connections=[connection]).ok
    assert mwaa.writes == 1
    assert setup.update(Connections=[{key: value for key, value in connection.items() if key != gone}]).ok
    stored = mwaa.entries["connections"]["crm"]
    assert (stored["host"], stored["password"]) == ((None, "old") if gone == "host" else ("old", None))
