"""Copies tables with our operators and with their peers, checks our output, and prints the ratios.

    uv run python -m benchmarks.data_path [TABLE ...]

docs/performance.md describes the method.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

import boto3
import platformdirs

from benchmarks.data_path import in_airflow, report
from benchmarks.data_path.tables import TABLES
from mwaa_lab import image, tools
from tests.support import servers
from tests.support.warehouse import connection_json

ROOT = Path(__file__).parents[2]
BUCKET = "benchmark"
PEERS = ("dlt[s3,parquet,sql_database]==1.31.0", "connectorx==0.4.6", "numpy", "pymysql")
MYSQL = {
    "innodb_buffer_pool_size": "6G",  # every table is read from memory
    "innodb_redo_log_capacity": "1G",
    "skip_log_bin": "1",
}


def peers_environment():
    def install(venv):
        tools.run(["uv", "venv", "--python", image.python(), venv], "create the peers' environment")
        tools.run(["uv", "pip", "install", "--python", venv, *PEERS], "install dlt")

    return tools.cached("peers", " ".join(PEERS), install)


class Bench:
    def __init__(self, server, folder):
        self.server, self.folder = server, folder
        self.mwaa, self.peers = image.environment(ROOT / "requirements/requirements.txt"), peers_environment()
        self.client = tools.conda("mysql-client", "mysql-client=8.4") / "bin" / "mysql"

    def measure(self, table):
        """The median seconds and the highest memory of each step. The steps take turns."""
        # The lab's way would need 30 GB for the large table, and dlt 5 GB.
        peers = [] if table.name == "large" else ["dlt_extract", "lab_extract", "lab_clean"]
        runs = {step: [] for step in ["mysql", "empty", "extract", "clean", *peers]}
        with self.server.connect(database="classicmodels") as connection:
            table.build(connection.cursor())
            self.mysql(table.name)  # warms the server
            for _ in range(table.repeats):
                with servers.emulator(self.folder) as aws:  # a new one holds no earlier files in memory
                    s3 = boto3.client("s3", endpoint_url=aws["AWS_ENDPOINT_URL"])
                    s3.create_bucket(Bucket=BUCKET)
                    for step, results in runs.items():
                        results.append(self.step(step, table.name, aws))
                    files = {zone: self.folder / zone for zone in ("bronze", "silver", "rejected")}
                    for zone, path in files.items():
                        s3.download_file(BUCKET, f"{zone}/{table.name}.parquet", path)
                table.check(connection.cursor(), files)
        return {
            step: {
                "seconds": median(result["seconds"] for result in results),
                "megabytes": max(result["megabytes"] for result in results),
            }
            for step, results in runs.items()
        }

    def step(self, step, table, aws):
        if step == "mysql":
            return self.mysql(table)
        variables = aws | {
            "AIRFLOW_HOME": str(self.folder),
            "AIRFLOW_CONN_MYSQL_CONNECTION": connection_json(self.server, "classicmodels"),
            "AIRFLOW_CONN_AWS_DEFAULT": "aws://",
            "AIRFLOW_VAR_S3_BUCKET": BUCKET,
            "DLT_DATA_DIR": str(self.folder),
            "RUNTIME__DLTHUB_TELEMETRY": "false",
        }
        python = (self.peers if step == "dlt_extract" else self.mwaa) / "bin" / "python"
        command = [python, Path(__file__).with_name("contenders.py"), step, table]
        result = subprocess.run(command, env=variables, capture_output=True, text=True)
        if result.returncode:
            raise SystemExit(f"{step} failed on {table}:\n{result.stderr}")
        return json.loads(result.stdout.splitlines()[-1])

    def mysql(self, table):
        command = [
            *(self.client, "--no-defaults", "--quick", "--default-character-set=utf8mb4"),
            *("--host=127.0.0.1", f"--port={self.server.port}", f"--user={servers.ADMIN}"),
            *("--ssl-mode=VERIFY_CA", f"--ssl-ca={self.server.ca}"),
            f"--execute=SELECT * FROM classicmodels.{table}",
        ]
        start = time.perf_counter()
        variables = os.environ | {"MYSQL_PWD": servers.ADMIN_PASSWORD}
        subprocess.run(command, env=variables, stdout=subprocess.DEVNULL, check=True)
        return {"seconds": time.perf_counter() - start, "megabytes": 0}


def main():
    choices = [*TABLES, "airflow"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"{', '.join(choices)} (default: all)")
    parser.add_argument("--chart", type=Path, help="write an SVG chart of the orders table here")
    parser.add_argument(
        "--data",
        type=Path,
        default=platformdirs.user_cache_path("mwaa-lab") / "benchmark",
        help="where MySQL keeps the tables between runs; they take 7 GB",
    )
    arguments = parser.parse_args()
    names = arguments.tables or choices
    if unknown := set(names) - set(choices):
        parser.error(f"no such table: {', '.join(unknown)}")
    if arguments.chart and "orders" not in names:
        parser.error("--chart needs the orders table")

    # No client may find the user's own AWS account.
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(servers.aws_variables(port=9))

    results = {}
    with tempfile.TemporaryDirectory() as folder:
        with servers.mysql(arguments.data, **MYSQL) as server:
            bench = Bench(server, Path(folder))
            for name in filter(TABLES.__contains__, names):
                results[name] = bench.measure(TABLES[name])
                print(report.steps(name, results[name]), flush=True)
        if "airflow" in names:
            results["airflow"] = in_airflow.measure(Path(folder) / "project")
            print(report.steps("airflow", results["airflow"]))
    print(report.ratios(results))
    if arguments.chart:
        arguments.chart.write_text(report.chart(results["orders"]))


main()
