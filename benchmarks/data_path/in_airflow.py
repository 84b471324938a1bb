"""The same comparison in local mode's Airflow, by the task seconds that `mwaa-lab run --json` reports."""

import json
from statistics import median

from benchmarks.data_path.tables import TABLES
from tests.support.lab import REPOSITORY, Lab

DAGS = {"": "simple_dag", "lab_": "student_dag"}
TASKS = {"extract": "extract_load_orders", "clean": "transform_orders"}


def measure(root):
    with Lab.copy(root, dags=["simple_dag"]) as lab:
        student = (REPOSITORY / "examples/student/simple_dag.py").read_text()
        student = student.replace('"simple_dag", schedule="@daily"', '"student_dag", schedule=None')
        (root / "dags/student_dag.py").write_text(student)
        lab.up("-c", "seed=generated")
        with lab.mysql() as connection, connection.cursor() as cursor:
            cursor.execute("RENAME TABLE orders TO seeded_orders")
            TABLES["orders"].build(cursor)

        seconds = {prefix + step: [] for prefix in DAGS for step in TASKS}
        for _ in range(TABLES["orders"].repeats):
            for prefix, dag_id in DAGS.items():
                tasks = json.loads(lab.cli("run", dag_id, "--json").stdout)["tasks"]
                for step, task_id in TASKS.items():
                    seconds[prefix + step].append(tasks[task_id]["seconds"])
    return {step: {"seconds": median(values)} for step, values in seconds.items()}
