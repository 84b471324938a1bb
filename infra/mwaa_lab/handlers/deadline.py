"""Reads the clock at the end of a deploy, which may be long after the synth."""

from datetime import UTC, datetime, timedelta

from mwaa_lab.handlers.custom_resource import Request, custom_resource


@custom_resource
def handler(request: Request) -> dict[str, str]:
    deadline = datetime.now(UTC) + timedelta(hours=float(request.properties["Hours"]))
    return {"Time": f"{deadline:%Y-%m-%dT%H:%M:%S}.000Z"}
