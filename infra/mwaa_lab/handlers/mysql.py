"""Connections to the stack's MySQL, always over TLS and with its certificate verified."""

import json
import ssl
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import boto3
import pymysql
from pymysql.constants import CLIENT, CR

if TYPE_CHECKING:
    _Connection = pymysql.Connection[pymysql.cursors.Cursor]
else:
    _Connection = pymysql.Connection


@dataclass(frozen=True)
class Login:
    username: str
    password: str = field(repr=False)

    @classmethod
    def from_secret(cls, arn: str) -> Self:
        secret = json.loads(boto3.client("secretsmanager").get_secret_value(SecretId=arn)["SecretString"])
        return cls(secret["username"], secret["password"])


class Connection(_Connection):
    server_capabilities: int
    server_status: int

    def run(self, sql: str | bytes, *arguments: object) -> list[tuple[Any, ...]]:
        """The statement's rows. Without arguments, a % in it is not a placeholder."""
        with self.cursor() as cursor:
            cursor.execute(sql, arguments or None)  # type: ignore[arg-type]  # the stubs omit bytes
            return list(cursor.fetchall())

    def create_database(self, name: str) -> None:
        # IF NOT EXISTS would wait for every query that is reading an existing one.
        if not self.run("SELECT 1 FROM information_schema.schemata WHERE schema_name = %s", name):
            self.run(f"CREATE DATABASE {quoted(name)} CHARACTER SET utf8mb4")

    def _request_authentication(self) -> None:
        # PyMySQL would log in unencrypted, and unverified, to a server that offers no TLS.
        if not self.server_capabilities & CLIENT.SSL:
            raise pymysql.OperationalError(CR.CR_SSL_CONNECTION_ERROR, f"{self.host} does not offer TLS")
        super()._request_authentication()  # type: ignore[misc]


@dataclass(frozen=True)
class Server:
    host: str
    port: int
    ca_pem: str = field(repr=False)

    @classmethod
    def trusting(cls, *, host: str, port: str, bucket: str, ca_key: str) -> Self:
        """The server at that address, whose certificate must come from the CA bundle in the bucket."""
        bundle = boto3.client("s3").get_object(Bucket=bucket, Key=ca_key)["Body"].read()
        return cls(host, int(port), bundle.decode("ascii", errors="ignore"))

    def connect(self, login: Login, database: str | None = None, **options: Any) -> Connection:
        tls = ssl.create_default_context(cadata=self.ca_pem)
        # Python 3.13 turned this on, and PyMySQL's own default turns it off again for MySQL's certificates.
        tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
        return Connection(
            host=self.host,
            port=self.port,
            user=login.username,
            password=login.password,
            database=database,
            ssl=tls,
            charset="utf8mb4",
            autocommit=True,
            **options,
        )


def quoted(*names: str) -> str:
    """An identifier that is safe in SQL: `schema`.`table`."""
    return ".".join("`" + name.replace("`", "``") + "`" for name in names)
