"""`status`: how a deployment is doing."""

import json
from datetime import datetime
from typing import Any

import typer

from mwaa_lab.cli.target import Json, Target, targeted
from mwaa_lab.errors import NotRunningError


@targeted
def status(target: Target, as_json: Json = False) -> None:
    """Show the stack, Airflow's health, each DAG's last run and the cost so far.

    Exits 0 if all is well, 1 if something needs attention, and 3 if nothing is up.

    Example: mwaa-lab status --aws --json
    """
    try:
        deployment = target.connect()
        from mwaa_lab.client import health

        report = health.describe(deployment, target.project.root / "dags")
    except NotRunningError as error:
        if not as_json:
            raise
        print(json.dumps({"stack": None, "problems": [str(error)]}, indent=2))
        raise typer.Exit(error.exit_code) from None
    if not target.aws:
        report["problems"] += [
            f"{problem}, then run: mwaa-lab up" for problem in target.cloud.problems() or []
        ]

    if as_json:
        print(json.dumps(report, indent=2))
    else:
        _show(report, aws=target.aws)
    if report["problems"]:
        raise typer.Exit(1)


def _show(report: dict[str, Any], *, aws: bool) -> None:
    from rich.table import Table
    from rich.text import Text

    from mwaa_lab.cli.console import duration, out, state

    facts = Table.grid(padding=(0, 2))
    facts.add_row("Stack", f"{report['name']}, {report['stack']}")
    if "environment" in report:
        parts = [Text.assemble(f", {part} ", state(word)) for part, word in report.get("health", {}).items()]
        hourly = f"${report['hourly_usd']:.2f} an hour"
        facts.add_row("Airflow", Text.assemble(state(report["environment"]), *parts))
        facts.add_row("UI", Text(report["url"], overflow="fold"))
        facts.add_row("Source data", report["seed"])
        facts.add_row("Deployed", f"{duration(report['uptime_seconds'])} ago")
        facts.add_row(
            "Cost",
            f"about ${report['cost_so_far_usd']:.2f} so far, at {hourly}"
            if aws
            else f"none here; {hourly} on AWS",
        )
        if report["seconds_left"] is not None:
            facts.add_row("Expires", f"in {duration(max(0, report['seconds_left']))}")
    out.print(facts, soft_wrap=False)

    if report.get("dags"):
        table = Table("DAG", "Last run", "Started", box=None, pad_edge=False)
        for dag_id, dag in report["dags"].items():
            run = dag["last_run"] or {"state": "none", "started": None}
            started = (
                f"{datetime.fromisoformat(run['started']).astimezone():%Y-%m-%d %H:%M}"
                if run["started"]
                else ""
            )
            table.add_row(dag_id + (" (paused)" if dag["paused"] else ""), state(run["state"]), started)
        out.print("", table, soft_wrap=False)
    if report.get("dag_files"):
        out.print(f"\nDAG files that are not the same in the bucket (see `mwaa-lab sync{' --aws' * aws}`):")
        for path, difference in report["dag_files"].items():
            out.print(f"  {path}: {difference}")
    if report["problems"]:
        out.print()
    for problem in report["problems"]:
        out.print(Text.assemble(("✗ ", "red"), problem))
