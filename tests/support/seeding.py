"""The seeder, run as CloudFormation's event would run it, against a real MySQL and the emulator."""

import json
import uuid
from dataclasses import astuple

from mwaa_lab.handlers.mysql import Login, Server, quoted
from mwaa_lab.handlers.seeding import resource
from mwaa_lab.local.mysql import RDS_ADMIN_PRIVILEGES

LOGINS = {
    "Admin": Login("seeded_admin", "admin-password"),
    "Reader": Login("seeded_reader", "r'\\%s\"`;"),
    "News": Login("seeded_news", "news-password"),
}


class Database:
    def __init__(self, mysql_server, aws, name="seeded"):
        self.name, self.s3, bucket = name, aws.client("s3"), f"seed-{uuid.uuid4()}"
        self.server = Server("127.0.0.1", mysql_server.port, mysql_server.ca.read_text())
        self.s3.create_bucket(Bucket=bucket)
        self.s3.upload_file(str(mysql_server.ca), bucket, "ca.pem")
        self.properties = {
            "Host": self.server.host,
            "Port": str(self.server.port),
            "Database": name,
            "Bucket": bucket,
            "CaKey": "ca.pem",
        }
        secrets = aws.client("secretsmanager")
        for role, login in LOGINS.items():
            secret = secrets.create_secret(Name=f"{bucket}/{role}", SecretString=json.dumps(vars(login)))
            self.properties[f"{role}Secret"] = secret["ARN"]
        with mysql_server.connect() as root, root.cursor() as cursor:
            # As on RDS, the admin has its privileges only through a role.
            cursor.execute("CREATE ROLE IF NOT EXISTS seeded_superuser")
            cursor.execute(f"GRANT {RDS_ADMIN_PRIVILEGES} ON *.* TO seeded_superuser WITH GRANT OPTION")
            create = "CREATE USER IF NOT EXISTS %s IDENTIFIED BY %s DEFAULT ROLE seeded_superuser"
            cursor.execute(create, astuple(LOGINS["Admin"]))
        self.admin = self.connect("Admin", None)

    def connect(self, role, database):
        return self.server.connect(LOGINS[role], database)

    def reset(self):
        self.admin.run("DROP DATABASE IF EXISTS mwaa_lab")
        self.admin.run(f"DROP DATABASE IF EXISTS {self.name}")

    def seed(self, seed, *, name="dump.sql", reseed=""):
        """`seed` is the setting's value, or the bytes of a dump. Returns the SeedData attribute."""
        if isinstance(seed, bytes):
            self.s3.put_object(Bucket=self.properties["Bucket"], Key="dump", Body=seed)
            source = {"Seed": name, "DumpKey": "dump"}
        else:
            source = {"Seed": seed, "DumpKey": ""}
        return resource.apply(self.properties | source | {"Reseed": reseed})

    def run(self, sql, *arguments):
        self.admin.select_db(self.name)
        return self.admin.run(sql, *arguments)

    def rows(self):
        """Every table's and view's rows, in a fixed order."""
        tables = [table for (table,) in self.run("SHOW TABLES")]
        return {table: sorted(self.run(f"SELECT * FROM {quoted(table)}"), key=repr) for table in tables}
