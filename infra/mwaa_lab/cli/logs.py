"""`logs`: a run's task logs, or a component's."""

import time
from typing import TYPE_CHECKING, Annotated

import typer

from mwaa_lab.cli.target import Target, targeted
from mwaa_lab.errors import LabError

if TYPE_CHECKING:
    from mwaa_lab.client.deployment import Deployment

SOURCE_HELP = "A DAG's id, or scheduler, worker, webserver, dag-processor, requirements or startup."


@targeted
def logs(
    target: Target,
    source: Annotated[str, typer.Argument(metavar="DAG", help=SOURCE_HELP)],
    task: Annotated[str | None, typer.Argument(help="Only this task, or this task group.")] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing as lines arrive.")] = False,
    lines: Annotated[int, typer.Option("--lines", "-n", min=1, help="How much of a component's log.")] = 100,
) -> None:
    """Print the task logs of a DAG's latest run, or a component's log.

    Example: mwaa-lab logs simple_dag transform_orders --follow
    """
    from mwaa_lab.client.logs import COMPONENTS

    if source in COMPONENTS and not task:
        _component(target.connect(), source, follow, lines)
    else:
        _run(target.connect(), source, task, follow)


def _component(deployment: "Deployment", component: str, follow: bool, count: int) -> None:
    from mwaa_lab.cli import console
    from mwaa_lab.client.logs import component_streams, readable

    _ = deployment.stack  # says so if there is none
    streams = {stream.name: stream for stream in component_streams(deployment, component)}
    events = [event for stream in streams.values() for event in stream.tail(count)]
    events = sorted(events, key=lambda event: event["timestamp"])[-count:]
    if not events:
        console.warn(f"The {component} log is empty so far.")
    while True:
        for event in events:
            for line in readable(event):
                print(line, flush=True)
        if not follow:
            return
        time.sleep(4 * deployment.poll_seconds)
        streams = {stream.name: stream for stream in component_streams(deployment, component)} | streams
        events = sorted(
            (event for stream in streams.values() for event in stream.read()), key=lambda e: e["timestamp"]
        )


def _run(deployment: "Deployment", dag_id: str, wanted: str | None, follow: bool) -> None:
    from mwaa_lab.cli import console
    from mwaa_lab.client import runs
    from mwaa_lab.client.airflow import suggestion
    from mwaa_lab.client.logs import Stream, readable, task_stream

    run = runs.latest(deployment.airflow, deployment.airflow.dag(dag_id)["dag_id"])
    if not run:
        raise LabError(f"{dag_id} has not run yet. Run: mwaa-lab run {dag_id}{deployment.flag}")
    console.err.print(f"{dag_id}: {run.run_id}")

    streams: dict[str, Stream] = {}
    heading, rounds_after_the_end = None, 0
    while True:
        finished, tasks = run.state() in runs.FINISHED, run.tasks()
        # A task in a group answers to its full id, its own name and the group's.
        chosen = [task for task in tasks if not wanted or f".{wanted}." in f".{task.task_id}."]
        if wanted and not chosen:
            raise LabError(
                f"{dag_id} has no task {wanted}. {suggestion(wanted, [task.task_id for task in tasks])}"
            )
        for task in chosen:
            stream = task_stream(deployment, run, task)
            for line in (
                line for event in streams.setdefault(stream.name, stream).read() for line in readable(event)
            ):
                if heading != stream.name:
                    heading = stream.name
                    console.out.print(f"── {task.name}, attempt {task.attempt}", style="bold")
                print(line, flush=True)
        # The last lines arrive a little after the run ends.
        rounds_after_the_end += finished
        if not follow or rounds_after_the_end > 2:
            break
        time.sleep(2 * deployment.poll_seconds)
    if not heading:
        console.warn("No log lines have arrived. A task that has not started, or does no work, has none.")
