"""A database and a bucket for one test."""

import io
import json
import re
import uuid

import pyarrow.parquet as pq
from pymysql.constants import CLIENT

from tests.support import servers


def connection_json(server, database, **changes):
    """The value of an AIRFLOW_CONN_ variable, like the connection that the stack makes."""
    extra = {"charset": "utf8mb4", "ssl_mode": "VERIFY_IDENTITY", "ssl": {"ca": str(server.ca)}}
    login = {"login": servers.ADMIN, "password": servers.ADMIN_PASSWORD, "schema": database}
    address = {"conn_type": "mysql", "host": "127.0.0.1", "port": server.port}
    return json.dumps(address | login | {"extra": extra} | changes)


def parse_csv(text):
    """A strict reader of the documented dialect, which shares nothing with the pipeline's."""
    rows, row, at = [], [], 0
    field = re.compile(r'(?:"((?:[^"]++|"")*+)")?([,\n])')
    while at < len(text):
        found = field.match(text, at)
        row.append(found[1] and found[1].replace('""', '"'))
        if found[2] == "\n":
            rows.append(tuple(row))
            row = []
        at = found.end()
    return rows


class Warehouse:
    def __init__(self, server, s3):
        self.server, self.s3, self.name = server, s3, f"test{uuid.uuid4().hex}"
        with server.connect() as root:
            root.query(f"CREATE DATABASE {self.name}")
        s3.create_bucket(Bucket=self.name)
        self.connect()

    def connect(self):
        self.admin = self.server.connect(database=self.name, client_flag=CLIENT.MULTI_STATEMENTS)
        self.sql(
            "SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+00:00', cte_max_recursion_depth = 1000000"
        )

    @property
    def variables(self):
        return {
            "AIRFLOW_CONN_MYSQL_CONNECTION": connection_json(self.server, self.name),
            "AIRFLOW_VAR_S3_BUCKET": self.name,
            "AIRFLOW_VAR_FILE_FORMAT": "parquet",
            "AIRFLOW_VAR_GLUE_DATABASE": self.name,
        }

    def sql(self, text, *parameters):
        with self.admin.cursor() as cursor:
            cursor.execute(text, parameters or None)
            return list(cursor.fetchall())

    def fill(self, table, count, columns):
        """Create a table from expressions in `n`, which counts from 1."""
        counter = f"WITH RECURSIVE c (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < {count})"
        self.sql(f"CREATE TABLE {table} AS {counter} SELECT {columns} FROM c")

    def body(self, key):
        return self.s3.get_object(Bucket=self.name, Key=key)["Body"].read()

    def table(self, key):
        return pq.ParquetFile(io.BytesIO(self.body(key))).read()

    def rows(self, key):
        if key.endswith(".csv"):
            return parse_csv(self.body(key).decode())[1:]
        return list(zip(*(column.to_pylist() for column in self.table(key).columns), strict=True))

    def objects(self):
        """Each object's ETag, by key."""
        listing = self.s3.list_objects_v2(Bucket=self.name)
        return {entry["Key"]: entry["ETag"] for entry in listing.get("Contents", [])}
