"""Saves the emulator's state as it goes. By itself it does so only at a clean shutdown.

Objects are written to disk as they arrive. The rest is saved between deploys, never during one, so after
a crash the stack is as it was before the deploy, and the next one makes the same changes again.
"""

import asyncio
import time

from ministack import app as ministack
from ministack.core import persistence
from ministack.services import cloudformation, cloudwatch_logs

from mwaa_lab.local.emulator.gate import Request

SAVE_SECONDS, LOG_SAVE_SECONDS = 3, 60
# Airflow's components log for as long as they run, and the emulator holds every line in memory.
EVENTS_PER_STREAM = 10_000


class Checkpoints:
    def __init__(self) -> None:
        self._changed = False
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
        logs_due = time.monotonic() + LOG_SAVE_SECONDS
        while True:
            await asyncio.sleep(SAVE_SECONDS)
            if time.monotonic() > logs_due:
                self.save(with_logs=True)
                logs_due = time.monotonic() + LOG_SAVE_SECONDS
            elif self._changed:
                self.save()

    def save(self, *, with_logs: bool = False) -> None:
        stacks = _stacks()
        # A deletion cannot be taken back, so its start is saved, and it is finished after a crash.
        if any(status.endswith("_IN_PROGRESS") and status != "DELETE_IN_PROGRESS" for _, status, _ in stacks):
            return
        services = ministack._build_persistence_save_dict()
        if with_logs or stacks != self._saved_stacks:
            _trim_logs()
        else:
            services.pop("cloudwatch_logs", None)
        persistence.save_all(services)
        self._changed, self._saved_stacks = False, stacks


def _stacks() -> list[tuple[str, str, str]]:
    return [
        (s["StackId"], s["StackStatus"], s.get("LastUpdatedTime", ""))
        for s in cloudformation._stacks.values()
    ]


def _trim_logs() -> None:
    for group in cloudwatch_logs._log_groups.values():
        for name, stream in group["streams"].items():
            if not name.startswith("dag_id="):
                del stream["events"][:-EVENTS_PER_STREAM]
