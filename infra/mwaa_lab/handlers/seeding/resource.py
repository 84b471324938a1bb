"""The custom resource that seeds the database and creates Airflow's users."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from functools import partial

import boto3

from mwaa_lab.handlers.custom_resource import Request, custom_resource
from mwaa_lab.handlers.mysql import Login, Server
from mwaa_lab.handlers.seeding import dump, generated, seeder, users
from mwaa_lab.handlers.seeding.splitter import Statement


@custom_resource
def handler(request: Request) -> Mapping[str, str] | None:
    # The data goes, or stays, with the database instance.
    return None if request.action == "Delete" else {"SeedData": apply(request.properties)}


def apply(properties: Mapping[str, str]) -> str:
    server = Server.trusting(
        host=properties["Host"],
        port=properties["Port"],
        bucket=properties["Bucket"],
        ca_key=properties["CaKey"],
    )
    database = properties["Database"]
    with closing(server.connect(Login.from_secret(properties["AdminSecret"]))) as admin:
        users.create(
            admin,
            database,
            reader=Login.from_secret(properties["ReaderSecret"]),
            news=Login.from_secret(properties["NewsSecret"]),
        )
        script = partial(_statements, properties)
        return seeder.seed(
            server, admin, database, name=properties["Seed"], script=script, reseed=properties["Reseed"]
        )


def _statements(properties: Mapping[str, str], backslash_escapes: Callable[[], bool]) -> Iterator[Statement]:
    if not properties["DumpKey"]:
        yield from generated.statements(int(properties["Seed"].partition(":")[2] or 1))
        return
    # Through a file: a download that is read only as fast as MySQL loads would be dropped half-way.
    with tempfile.TemporaryFile() as file:
        boto3.client("s3").download_fileobj(properties["Bucket"], properties["DumpKey"], file)
        yield from dump.statements(file, properties["Seed"], backslash_escapes)
