"""Nobody without local mode's keys gets in, and no password is left where it could be read."""

import json
import stat
from contextlib import suppress

import httpx
import psutil
import pymysql
import pytest
from botocore.exceptions import ClientError


def test_everything_listens_on_loopback_alone(lab):
    listening = set()
    for process in lab.processes():
        with suppress(psutil.NoSuchProcess):  # those that parse DAGs come and go
            listening |= {c.laddr for c in process.net_connections() if c.status == psutil.CONN_LISTEN}
    assert [address.ip for address in listening] == ["127.0.0.1"] * 4  # emulator, webserver, two databases


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("GET", "/"),
        ("GET", "/{DagsBucket}/dags/simple_dag.py"),
        ("PUT", "/{DagsBucket}/dags/visitor.txt"),
        ("OPTIONS", "/{DagsBucket}/dags/visitor.txt"),
        ("POST", "/2015-03-31/functions/{SqlFunction}/invocations"),
        ("GET", "/_ministack/health"),
        ("GET", "/_local/health"),
    ],
)
def test_the_emulator_refuses_a_web_page(lab, method, path):
    url = lab.exports["AWS_ENDPOINT_URL"] + path.format(**lab.outputs)
    reply = httpx.request(method, url, headers={"Origin": "http://127.0.0.1:1"}, trust_env=False)
    assert reply.status_code == 403
    assert "access-control-allow-origin" not in reply.headers


@pytest.mark.parametrize(
    "keys",
    [
        {"aws_access_key_id": "test"},
        {"aws_access_key_id": "000000000000"},
        {"aws_secret_access_key": "wrong"},
    ],
)
def test_the_emulator_refuses_other_keys(lab, keys):
    for call in (
        lambda: lab.client("s3", **keys).list_buckets(),
        lambda: lab.client("secretsmanager", **keys).list_secrets(),
        lambda: lab.client("mwaa", **keys).create_web_login_token(Name=lab.name),
    ):
        with pytest.raises(ClientError) as refusal:
            call()
        assert refusal.value.response["ResponseMetadata"]["HTTPStatusCode"] in (400, 403)


def test_airflow_refuses_a_caller_with_no_session(lab):
    with httpx.Client(base_url=lab.outputs["AirflowDNS"].replace("https", "http"), trust_env=False) as web:
        assert web.get("/api/v2/connections").status_code == 401
        assert web.get("/execution/connections/mysql_connection").status_code in (401, 403)
        assert web.post("/pluginsv2/aws_mwaa/login", data={"token": "guess"}).status_code == 403
        assert web.get("/auth/token").status_code == 404


@pytest.mark.parametrize("user", ["root", "admin", ""])
def test_mysql_refuses_a_login_with_no_password(lab, user):
    settings = json.loads(lab.exports["MWAA_LAB_CONTEXT"])
    with pytest.raises(pymysql.OperationalError, match="Access denied"):
        pymysql.connect(
            host="127.0.0.1",
            port=int(settings["database_port"]),
            user=user,
            ssl={"ca": settings["ca_bundle"]},
        )


def test_the_admin_has_only_what_rds_gives(lab):
    with pytest.raises(pymysql.OperationalError, match="SUPER"):
        lab.sql("SET GLOBAL max_connections = 200")
    assert lab.sql("SELECT @@require_secure_transport") == ((1,),)


def test_an_airflow_role_is_granted_by_iam(lab):
    iam = lab.client("iam")
    iam.create_user(UserName="viewer")
    key = iam.create_access_key(UserName="viewer")["AccessKey"]
    mwaa = lab.client(
        "mwaa", aws_access_key_id=key["AccessKeyId"], aws_secret_access_key=key["SecretAccessKey"]
    )
    with pytest.raises(ClientError, match="AccessDenied"):
        mwaa.invoke_rest_api(Name=lab.name, Method="GET", Path="/dags")

    role = f"arn:aws:airflow:us-east-1:000000000000:role/{lab.name}/Viewer"
    policy = {
        "Version": "2012-10-17",
        "Statement": [{"Effect": "Allow", "Action": "airflow:*", "Resource": role}],
    }
    iam.put_user_policy(UserName="viewer", PolicyName="view", PolicyDocument=json.dumps(policy))
    assert mwaa.invoke_rest_api(Name=lab.name, Method="GET", Path="/dags")["RestApiStatusCode"] == 200
    with pytest.raises(ClientError) as refusal:
        mwaa.invoke_rest_api(Name=lab.name, Method="GET", Path="/connections")
    assert refusal.value.response["RestApiStatusCode"] == 403


def test_only_the_owner_can_read_the_state(lab):
    secrets = [
        "access.json",
        "aws-profile",
        "aws/secretsmanager.json",
        "tls/server.pem",
        f"airflow/{lab.name}/secret",
    ]
    for path in (lab.local.parent, *(lab.local / name for name in secrets)):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path


def test_no_password_is_in_a_template_output_event_log_or_command_line(lab):
    manager, stacks, logs = (lab.client(name) for name in ("secretsmanager", "cloudformation", "logs"))
    logins = [
        manager.get_secret_value(SecretId=secret["ARN"]) for secret in manager.list_secrets()["SecretList"]
    ]
    passwords = [
        json.loads(login["SecretString"])["password"] for login in logins if "/" not in login["Name"]
    ]
    assert len(passwords) >= 3

    events = [
        page["events"]
        for group in logs.get_paginator("describe_log_groups").paginate().search("logGroups[].logGroupName")
        for page in logs.get_paginator("filter_log_events").paginate(logGroupName=group)
    ]
    places = {
        "template": stacks.get_template(StackName=lab.name),
        "outputs": stacks.describe_stacks(),
        "events": list(stacks.get_paginator("describe_stack_events").paginate(StackName=lab.name)),
        "CloudWatch Logs": events,
        "command lines": [process.info["cmdline"] for process in psutil.process_iter(["cmdline"])],
        "terminal": lab.first_up,
        "Airflow's audit log": list(lab.airflow.each("/eventLogs", "event_logs")),
        **{
            file: file.read_bytes() for file in (*lab.local.rglob("*.log"), *lab.local.glob("cdk.out/*.json"))
        },
    }
    assert "Valid records in orders" in str(events)
    for place, content in places.items():
        assert not [
            password
            for password in [*passwords, lab.exports["AWS_SECRET_ACCESS_KEY"]]
            if password in str(content)
        ], place
