"""Sets when the stack's deletion starts. It reads the clock during the deploy, long after the synth."""

from datetime import UTC, datetime, timedelta

import boto3

from mwaa_lab.handlers.custom_resource import Request, custom_resource


@custom_resource
def handler(request: Request) -> dict[str, str] | None:
    # A deletion leaves the schedule running, so that it is tried again if it fails.
    if request.action == "Delete":
        return None
    if request.action == "Update" and request.resource_type == "Custom::FirstDeadline":
        return None
    deadline = datetime.now(UTC).replace(microsecond=0) + timedelta(hours=float(request.properties["Hours"]))
    scheduler = boto3.client("scheduler")
    schedule = scheduler.get_schedule(Name=request.properties["Schedule"])
    # An update resets whatever it is not given.
    kept = {key: schedule[key] for key in ("Name", "ScheduleExpression", "FlexibleTimeWindow", "Target")}
    scheduler.update_schedule(**kept, StartDate=deadline, State="ENABLED")
    return {"Time": f"{deadline:%Y-%m-%dT%H:%M:%S}.000Z"}
