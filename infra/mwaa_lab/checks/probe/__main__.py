"""Reads a job from standard input, checks the plugins and DAG files, and writes the findings to a file."""

import json
import multiprocessing
import sys
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import asdict
from pathlib import Path

from . import parsing, stand_ins
from .finding import Finding


def parse_all(pools: list[str]) -> Iterator[parsing.Parsed]:
    """One worker parses file after file, so libraries load once. If a file kills it, another takes over."""
    waiting = [parsing.PLUGINS, *parsing.dag_files()]
    while waiting:
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as worker:
            try:
                while waiting:
                    file = waiting.pop(0)
                    yield worker.submit(parsing.parse, file, pools).result()
            except BrokenProcessPool:
                problem = "Importing it crashed Python, or ignored Airflow's time limit."
                yield parsing.Parsed([Finding(str(file), 0, problem, stand_ins.MOVE_INTO_A_TASK)])


def check(pools: list[str]) -> Iterator[Finding]:
    places = defaultdict(list)
    for parsed in parse_all(pools):
        yield from parsed.findings
        for dag_id, place in parsed.dags:
            places[dag_id].append(place)
    for dag_id, (first, *others) in places.items():
        for place in others:
            problem = f"The DAG id {dag_id!r} is also used in {first[0]}. Airflow would keep only one."
            yield Finding(*place, problem, "Give one of them another id.")


job = json.load(sys.stdin)
stand_ins.install(job["variables"])
findings = parsing.plugins_on_a_private_webserver() if job["webserver"] else check(job["pools"])
Path(job["report"]).write_text(json.dumps([asdict(finding) for finding in findings]))
