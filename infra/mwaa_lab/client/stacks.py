"""Follows what CloudFormation does to a stack."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

from mwaa_lab.client.deployment import Deployment
from mwaa_lab.errors import LabError

Event = dict[str, Any]


class Events:
    """The stack's events from now on."""

    def __init__(self, deployment: Deployment, report: Callable[[Event], None]) -> None:
        self._deployment, self._report = deployment, report
        self._stack_id: str | None = None
        self._newest: str | None = None
        self._polled = 0.0
        self.seen: list[Event] = []
        if stack := deployment.find_stack():
            self._stack_id = stack["StackId"]
            self._newest = next(self._pages())["EventId"]

    def glance(self) -> None:
        """Poll, but not too often. A failure to show progress is no reason to give up a deploy."""
        if time.monotonic() > self._polled + 2 * self._deployment.poll_seconds:
            with suppress(BotoCoreError, ClientError):
                self.poll()

    def poll(self) -> None:
        self._polled = time.monotonic()
        # A stack that failed to be created is replaced by one with another id.
        if stack := self._deployment.find_stack():
            self._stack_id = stack["StackId"]
        if not self._stack_id:
            return
        fresh = []
        for event in self._pages():
            if event["EventId"] == self._newest:
                break
            fresh.append(event)
        for event in reversed(fresh):
            self._newest = event["EventId"]
            self.seen.append(event)
            self._report(event)

    def until_settled(self) -> str | None:
        """The stack's status once nothing is in progress, or None if there is no stack."""
        while True:
            stack = self._deployment.find_stack()
            self.poll()
            # A stack under review has only a change set, and stays so until the next deploy.
            status = stack["StackStatus"] if stack else None
            if not status or status == "REVIEW_IN_PROGRESS" or not status.endswith("_IN_PROGRESS"):
                return status
            time.sleep(2 * self._deployment.poll_seconds)

    def cause(self) -> str | None:
        """The first failure. The later ones follow from it."""
        for event in self.seen:
            reason = event.get("ResourceStatusReason", "")
            if event["ResourceStatus"].endswith("_FAILED") and "cancelled" not in reason:
                return f"{event['LogicalResourceId']}: {reason}"
        return None

    def _pages(self) -> Any:
        paginator = self._deployment.client("cloudformation").get_paginator("describe_stack_events")
        return paginator.paginate(StackName=self._stack_id).search("StackEvents")


def delete(deployment: Deployment, report: Callable[[Event], None]) -> None:
    """`cdk destroy` less the synth, so that a project that no longer synthesizes can end its bill."""
    events = Events(deployment, report)
    deployment.client("cloudformation").delete_stack(StackName=deployment.name)
    while (status := events.until_settled()) not in (None, "DELETE_FAILED", "DELETE_COMPLETE"):
        time.sleep(deployment.poll_seconds)  # the deletion has not shown yet
    if status == "DELETE_FAILED":
        raise LabError(
            f"The stack was not deleted. {events.cause()}\nRun `mwaa-lab down{deployment.flag}` again."
        )


def problems(deployment: Deployment) -> list[str]:
    """What `status` has to say about the state that the stack is in."""
    status = deployment.stack["StackStatus"]
    if "FAILED" in status or status == "ROLLBACK_COMPLETE":
        return [f"The last deploy did not succeed. Run: mwaa-lab up{deployment.flag}"]
    return []
