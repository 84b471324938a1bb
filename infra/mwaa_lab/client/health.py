"""Everything that `status` reports about a deployment."""

import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from botocore.exceptions import ClientError

from mwaa_lab.client import logs, stacks
from mwaa_lab.client.airflow import PAGE, AirflowApi, AirflowError, web_address
from mwaa_lab.client.dag_folder import DagFolder
from mwaa_lab.client.deployment import Deployment

COMPONENTS = ("metadatabase", "scheduler", "dag_processor", "triggerer")
RUN_STATES = ("queued", "running", "success", "failed")


def describe(deployment: Deployment, dags: Path) -> dict[str, Any]:
    """`problems` holds a sentence for each thing that needs attention."""
    stack = deployment.stack
    report: dict[str, Any] = {"name": deployment.name, "stack": stack["StackStatus"], "problems": []}
    report["problems"] += stacks.problems(deployment)
    if not stack.get("Outputs") or stack["StackStatus"].startswith("DELETE"):
        return report

    outputs, environment = deployment.outputs, deployment.environment()
    age = (datetime.now(UTC) - stack["CreationTime"]).total_seconds()
    hourly = float(re.findall(r"[\d.]+", outputs["EstimatedCost"])[0])
    expires = outputs.get("ExpiresAt")
    report |= {
        "environment": environment["Status"],
        "url": web_address(environment["WebserverUrl"]),
        "seed": outputs["SeedData"],
        "uptime_seconds": round(age),
        "hourly_usd": hourly,
        "cost_so_far_usd": round(hourly * age / 3600, 2) if deployment.flag else 0,
        "seconds_left": round(_seconds_until(expires)) if expires else None,
        "dag_files": DagFolder(deployment, dags).differences(),
        "requirements_error": logs.failed_install(deployment),
    }
    if report["requirements_error"]:
        report["problems"].append(
            f"requirements.txt failed to install. See: mwaa-lab logs requirements{deployment.flag}"
        )
    try:
        report |= _ask_airflow(deployment.airflow)
    except (AirflowError, ClientError) as error:
        report["problems"].append(f"Airflow does not answer: {error}")
        return report
    report["problems"] += [
        f"The {part} is {state}." for part, state in report["health"].items() if state == "unhealthy"
    ]
    report["problems"] += [
        f"dags/{file} does not import: {error.splitlines()[-1]}"
        for file, error in report["import_errors"].items()
    ]
    return report


def _seconds_until(moment: str) -> float:
    time = datetime.fromisoformat(moment)
    return (time.replace(tzinfo=time.tzinfo or UTC) - datetime.now(UTC)).total_seconds()


def _ask_airflow(api: AirflowApi) -> dict[str, Any]:
    health, dags = api.call("GET", "/monitor/health"), api.dags()
    last_runs = _last_runs(api, {dag["dag_id"] for dag in dags})
    return {
        "health": {part: health[part]["status"] for part in COMPONENTS if health.get(part, {}).get("status")},
        "dags": {
            dag["dag_id"]: {"paused": dag["is_paused"], "last_run": last_runs.get(dag["dag_id"])}
            for dag in dags
        },
        "import_errors": {file: error["stack_trace"].strip() for file, error in api.import_errors().items()},
    }


def _last_runs(api: AirflowApi, dag_ids: set[str]) -> dict[str, dict[str, Any]]:
    """In a few calls however many DAGs there are. Those that have not run lately get a state but no time."""
    recent = api.call("GET", "/dags/~/dagRuns", order_by="-run_after", limit=PAGE)
    last = {
        run["dag_id"]: {"state": run["state"], "started": run["start_date"]}
        for run in reversed(recent["dag_runs"])
    }
    if recent["total_entries"] > PAGE and dag_ids - last.keys():
        for state in RUN_STATES:
            for dag in api.dags(last_dag_run_state=state):
                last.setdefault(dag["dag_id"], {"state": state, "started": None})
    return last
