"""Runs in Airflow's own Python. The LocalExecutor, made to treat tasks as MWAA's CeleryExecutor does."""

import os
from collections import Counter
from typing import Any

from airflow.executors import local_executor
from airflow.executors.base_executor import BaseExecutor
from airflow.executors.workloads import ExecuteTask
from airflow.sdk.execution_time.supervisor import ActivitySubprocess
from mwaa_launcher import become  # type: ignore[import-not-found]

# Tasks reach the workers through a pipe, and a full one would stop the scheduler.
MAX_IN_THE_PIPE = 16


class Executor(local_executor.LocalExecutor):
    def start(self) -> None:
        self._under_way: Counter[Any] = Counter()
        super().start()

    def sync(self) -> None:
        # A dead worker may hold the pipe's lock for ever. A new scheduler makes a new pipe.
        if not all(worker.is_alive() for worker in self.workers.values()):
            self.log.error("A worker has died.")
            os._exit(1)
        super().sync()

    def trigger_tasks(self, open_slots: int) -> None:
        super().trigger_tasks(min(open_slots, MAX_IN_THE_PIPE - self._unread_messages.value))

    def _process_workloads(self, workloads: list[Any]) -> None:  # type: ignore[override]
        for task in [workload for workload in workloads if isinstance(workload, ExecuteTask)]:
            self._under_way[task.key] += 1
            if task.ti.queue != "default":
                self.log.error(
                    "%s asks for the queue %r. MWAA has only the default one.", task.key, task.ti.queue
                )
                workloads.remove(task)
                del self.queued_tasks[task.key]
                self.fail(task.key)
        super()._process_workloads(workloads)  # type: ignore[no-untyped-call]

    def change_state(self, key: Any, *arguments: Any, **options: Any) -> None:
        """A rescheduled or deferred task can be queued again before the end of its last turn is reported.

        The scheduler would take that report for the end of the new turn, and fail the task.
        """
        self._under_way -= Counter([key])
        if key not in self._under_way:
            super().change_state(key, *arguments, **options)


def _run_worker(*, run: Any = local_executor._run_worker, **options: Any) -> None:
    become("worker", "worker")
    run(**options)


def _run_workload(workload: Any, *, run: Any = BaseExecutor.run_workload, **options: Any) -> Any:
    """The LocalExecutor would copy what a task prints to the worker's log, with its passwords unmasked."""
    return run(workload, **options | {"subprocess_logs_to_stdout": False})


def _service_subprocess(
    self: Any, max_wait_time: float, *, service: Any = ActivitySubprocess._service_subprocess, **options: Any
) -> Any:
    """When a task closes its sockets a moment before it ends, Airflow would sleep for five seconds."""
    return service(self, max_wait_time if self._open_sockets else min(max_wait_time, 0.02), **options)


local_executor._run_worker = _run_worker  # type: ignore[assignment]
BaseExecutor.run_workload = staticmethod(_run_workload)  # type: ignore[method-assign]
ActivitySubprocess._service_subprocess = _service_subprocess  # type: ignore[method-assign, assignment]
