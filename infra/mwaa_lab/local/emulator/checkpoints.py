"""Saves the emulator's state as it goes. By itself it does so only at a clean shutdown.

Objects and logs are written to disk as they arrive. The rest is saved between deploys, never during one,
so after a crash the stack is as it was before the deploy, and the next one makes the same changes again.
"""

import asyncio
import time

from ministack import app as ministack
from ministack.core import persistence
from ministack.services import cloudformation

from mwaa_lab.local.emulator.gate import Request

# After a request that asks for it, and at the latest.
SAVE_SECONDS, LATEST_SECONDS = 3, 60


class Checkpoints:
    def __init__(self) -> None:
        self._changed, self._saved_at = False, time.monotonic()
        self._saved_stacks: list[tuple[str, str, str]] = []

    def restore(self) -> None:
        ministack._load_persisted_state()
        ministack._load_persisted_state = lambda: None
        for stack in cloudformation._stacks.values():
            if stack["StackStatus"] == "DELETE_IN_PROGRESS":
                stack["StackStatus"] = "DELETE_FAILED"

    def note_request(self, request: Request) -> None:
        """A save holds up every other request, so the steady traffic of tasks must not ask for one."""
        of_an_object = request.service == "s3" and "/" in request.path.strip("/")
        self._changed |= request.writes and not of_an_object and request.service not in ("airflow", "logs")

    def save_if_a_stack_settled(self) -> None:
        """So that nobody is told of a finished deploy that a crash could still undo."""
        if _stacks() != self._saved_stacks:
            self.save()

    async def keep_saving(self) -> None:
        while True:
            await asyncio.sleep(SAVE_SECONDS)
            if self._changed or time.monotonic() > self._saved_at + LATEST_SECONDS:
                self.save()

    def save(self) -> None:
        stacks = _stacks()
        # A deletion cannot be taken back, so its start is saved, and it is finished after a crash.
        if any(status.endswith("_IN_PROGRESS") and status != "DELETE_IN_PROGRESS" for _, status, _ in stacks):
            return
        persistence.save_all(ministack._build_persistence_save_dict())
        self._changed, self._saved_at, self._saved_stacks = False, time.monotonic(), stacks


def _stacks() -> list[tuple[str, str, str]]:
    return [
        (s["StackId"], s["StackStatus"], s.get("LastUpdatedTime", ""))
        for s in cloudformation._stacks.values()
    ]
