"""Starts DAG runs and follows them."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from mwaa_lab.client.airflow import AirflowApi
from mwaa_lab.errors import LabError

FINISHED = ("success", "failed")
FAILING = ("failed", "up_for_retry")


@dataclass(frozen=True)
class Task:
    task_id: str
    map_index: int
    state: str
    attempt: int
    seconds: float | None
    started: str | None

    @property
    def name(self) -> str:
        return self.task_id if self.map_index < 0 else f"{self.task_id}[{self.map_index}]"


@dataclass(frozen=True)
class Run:
    api: AirflowApi
    dag_id: str
    run_id: str

    @property
    def _path(self) -> str:
        return f"/dags/{self.dag_id}/dagRuns/{quote(self.run_id, safe=':+')}"

    def state(self) -> str:
        # Ids go in the query where they can: a path is limited to 64 characters.
        for run in self.api.each(
            f"/dags/{self.dag_id}/dagRuns", "dag_runs", run_id_prefix_pattern=self.run_id
        ):
            if run["dag_run_id"] == self.run_id:
                return str(run["state"])
        raise LabError(f"The run {self.run_id} of {self.dag_id} has been deleted.")

    def tasks(self) -> list[Task]:
        """In the order in which they started."""
        found = self.api.each(
            "/dags/~/dagRuns/~/taskInstances",
            "task_instances",
            dag_id_prefix_pattern=self.dag_id,
            run_id_prefix_pattern=self.run_id,
            order_by="id",
        )
        tasks = [
            Task(
                t["task_id"],
                t["map_index"],
                t["state"] or "waiting",
                t["try_number"],
                t["duration"],
                t["start_date"],
            )
            for t in found
            if (t["dag_id"], t["dag_run_id"]) == (self.dag_id, self.run_id)
        ]
        return sorted(
            tasks,
            key=lambda task: (task.state == "waiting", task.started or "~", task.task_id, task.map_index),
        )

    def result(self, task_id: str) -> Any:
        """What the task returned."""
        return self.api.call("GET", f"{self._path}/taskInstances/{task_id}/xcomEntries/return_value")["value"]

    def again(self) -> None:
        clear = {
            "dag_run_id": self.run_id,
            "dry_run": False,
            "only_failed": False,
            "run_on_latest_version": True,
        }
        self.api.call("POST", f"/dags/{self.dag_id}/clearTaskInstances", clear)

    def delete(self) -> None:
        self.api.call("DELETE", self._path)


def newest(api: AirflowApi, dag_id: str, **filters: Any) -> dict[str, Any] | None:
    runs = api.call("GET", f"/dags/{dag_id}/dagRuns", order_by="-run_after", limit=1, **filters)["dag_runs"]
    return runs[0] if runs else None


def latest(api: AirflowApi, dag_id: str) -> Run | None:
    """The run that was started last. One that was run again counts from then."""
    page = api.call("GET", f"/dags/{dag_id}/dagRuns", order_by="-updated_at", limit=10)["dag_runs"]
    run = max(page, key=lambda run: run["queued_at"] or run["run_after"], default=None)
    return Run(api, dag_id, run["dag_run_id"]) if run else None


def start(api: AirflowApi, dag_id: str, date: datetime | None, conf: dict[str, Any]) -> tuple[Run, str]:
    """The run, and a few words on how it came about. Airflow allows one run for each date."""
    how = "a new run"
    if date:
        _check_date(api, dag_id, date)
        if old := newest(api, dag_id, logical_date_gte=date.isoformat(), logical_date_lte=date.isoformat()):
            run, same_conf = Run(api, dag_id, old["dag_run_id"]), (old["conf"] or {}) == conf
            if old["state"] not in FINISHED:
                if same_conf:
                    return run, "that date's run, already under way"
                raise LabError(
                    f"{dag_id} is already running for that date with another conf. Wait for it to end."
                )
            if same_conf:
                run.again()
                return run, "that date's run, again"
            run.delete()  # a run's conf cannot be changed
            how = "a new run in place of that date's last one"
    body = {"logical_date": date.isoformat() if date else None, "conf": conf}
    return Run(api, dag_id, api.call("POST", f"/dags/{dag_id}/dagRuns", body)["dag_run_id"]), how


def _check_date(api: AirflowApi, dag_id: str, date: datetime) -> None:
    """Airflow accepts these dates, and then runs nothing."""
    if date > datetime.now(UTC):
        raise LabError(
            f"{date:%Y-%m-%d} is in the future, and Airflow would wait until then. Dates are in UTC."
        )
    details = api.call("GET", f"/dags/{dag_id}/details")
    first, last = details["start_date"], details["end_date"]
    if first and date < datetime.fromisoformat(first):
        raise LabError(f"{dag_id} starts on {first[:10]}, so a run for {date:%Y-%m-%d} would have no tasks.")
    if last and date > datetime.fromisoformat(last):
        raise LabError(f"{dag_id} ends on {last[:10]}, so a run for {date:%Y-%m-%d} would have no tasks.")
