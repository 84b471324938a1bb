"""A DAG written the lab's way, and uploaded the lab's way."""

import csv
import io
import json

import pytest

from tests.support.lab import REPOSITORY, eventually

STUDENTS = (REPOSITORY / "examples/student/simple_dag.py").read_bytes()


def download(lab, bucket, key):
    return lab.client("s3").get_object(Bucket=lab.outputs[bucket], Key=key)["Body"].read()


def upload(lab, content, mark):
    """`aws s3 sync` sends a small changed file as one plain PutObject."""
    lab.client("s3").put_object(
        Bucket=lab.outputs["DagsBucket"], Key="dags/simple_dag.py", Body=content, ContentType="text/x-python"
    )

    def operators():
        return [task["operator_name"] for task in lab.airflow.call("GET", "/dags/simple_dag/tasks")["tasks"]]

    eventually(lambda: mark in operators())


def deploy(lab):
    result = lab.cdk("deploy", "--require-approval", "never")
    assert result.returncode == 0, result.stderr


@pytest.fixture(scope="module")
def student(lab):
    upload(lab, STUDENTS, "SqlToS3Operator")
    yield lab
    upload(lab, (lab.root / "dags/simple_dag.py").read_bytes(), "MySqlToS3Operator")


def test_it_runs_green_with_the_default_requirements_and_role(student):
    result = json.loads(student.cli("run", "simple_dag", "--json").stdout)
    run = f"/dags/simple_dag/dagRuns/{result['run_id']}"
    day = student.airflow.call("GET", run)["run_after"][:10].replace("-", "/")
    pushed = student.airflow.call("GET", f"{run}/taskInstances/transform_orders/xcomEntries/valid_records")

    silver = download(student, "RawDataBucket", f"silver/{day}/orders.csv").decode()
    numbers = [int(row["orderNumber"]) for row in csv.DictReader(io.StringIO(silver))]
    complete = student.sql(
        "SELECT orderNumber FROM orders WHERE comments IS NOT NULL AND shippedDate IS NOT NULL"
    )
    assert sorted(numbers) == sorted(number for (number,) in complete)
    assert pushed["value"] == len(complete) > 0


def test_the_next_deploy_leaves_it_in_place(student):
    neighbour = student.root / "dags/sandbox.py"
    original = neighbour.read_bytes()
    try:
        neighbour.write_bytes(original + b"# Edited, so that the deploy has DAGs to upload.\n")
        deploy(student)
        assert download(student, "DagsBucket", "dags/sandbox.py") == neighbour.read_bytes()
        assert download(student, "DagsBucket", "dags/simple_dag.py") == STUDENTS
    finally:
        neighbour.write_bytes(original)
        deploy(student)
