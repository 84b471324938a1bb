"""What MWAA takes from a deployed stack and gives to its containers."""

import io
import json
import zipfile
from unittest.mock import patch

from mwaa_lab.handlers import airflow_setup
from mwaa_lab.handlers.custom_resource import Request

# The image's name for each component that logs, and the setting that it follows.
LOGS = {
    "DAGPROCESSOR": "DagProcessingLogs",
    "SCHEDULER": "SchedulerLogs",
    "TASK": "TaskLogs",
    "TRIGGERER": "SchedulerLogs",
    "WEBSERVER": "WebserverLogs",
    "WORKER": "WorkerLogs",
}


class Deployed:
    def __init__(self, lab):
        self._lab, self._copied = lab, {}
        self._record = lab.client("mwaa").get_environment(Name=lab.name)["Environment"]
        self._bucket = self._record["SourceBucketArn"].rpartition(":")[2]
        role = lab.client("sts").assume_role(RoleArn=self._record["ExecutionRoleArn"], RoleSessionName="mwaa")
        self.keys = {
            "AWS_ACCESS_KEY_ID": role["Credentials"]["AccessKeyId"],
            "AWS_SECRET_ACCESS_KEY": role["Credentials"]["SecretAccessKey"],
            "AWS_SESSION_TOKEN": role["Credentials"]["SessionToken"],
        }
        self._s3 = lab.client("s3", **{name.lower(): value for name, value in self.keys.items()})

    def variables(self):
        options = {
            f"AIRFLOW__{key.replace('.', '__', 1).upper()}": value
            for key, value in self._record["AirflowConfigurationOptions"].items()
        }
        variables = {
            "AIRFLOW_ENV_NAME": self._lab.name,
            "MWAA__CORE__CUSTOM_AIRFLOW_CONFIGS": json.dumps(options),
        }
        for component, kind in LOGS.items():
            logs = self._record["LoggingConfiguration"][kind]
            variables |= {
                f"MWAA__LOGGING__AIRFLOW_{component}_LOGS_ENABLED": str(logs["Enabled"]),
                f"MWAA__LOGGING__AIRFLOW_{component}_LOG_GROUP_ARN": logs["CloudWatchLogGroupArn"],
                f"MWAA__LOGGING__AIRFLOW_{component}_LOG_LEVEL": logs["LogLevel"],
            }
        return variables | self.keys

    def pinned(self, kind):
        """The Requirements, Plugins or StartupScript object, in the version that the environment names."""
        key, version = self._record[f"{kind}S3Path"], self._record[f"{kind}S3ObjectVersion"]
        return self._s3.get_object(Bucket=self._bucket, Key=key, VersionId=version)["Body"].read()

    def furnish(self, home):
        zipfile.ZipFile(io.BytesIO(self.pinned("Plugins"))).extractall(home / "plugins")
        (home / "startup").mkdir()
        (home / "startup/startup.sh").write_bytes(self.pinned("StartupScript"))

    def copy_dags(self, folder):
        """Makes `folder` the same as the bucket's. Nobody sees half a file."""
        prefix = self._record["DagS3Path"].rstrip("/") + "/"
        pages = self._s3.get_paginator("list_objects_v2").paginate(Bucket=self._bucket, Prefix=prefix)
        listed = {entry["Key"]: entry["ETag"] for entry in pages.search("Contents")}
        for key in self._copied.keys() - listed.keys():
            (folder / key.removeprefix(prefix)).unlink()
            del self._copied[key]
        for key, etag in listed.items() - self._copied.items():
            file, partial = folder / key.removeprefix(prefix), folder.with_name("partial")
            file.parent.mkdir(parents=True, exist_ok=True)
            try:
                partial.write_bytes(self._s3.get_object(Bucket=self._bucket, Key=key)["Body"].read())
            except self._s3.exceptions.NoSuchKey:
                continue
            partial.replace(file)
            self._copied[key] = etag

    def set_up_airflow(self):
        """Has the stack's own handler declare its connections, variables and pools to the image."""
        # No API gives a resource's properties with their references resolved.
        saved = json.loads((self._lab.local / "aws/cloudformation.json").read_text())
        (properties,) = (
            resource["Properties"]
            for stack in saved["payload"]["stacks"]["data"].values()
            for resource in stack["_resources"].values()
            if resource["ResourceType"] == "Custom::AirflowSetup"
        )
        with patch.object(airflow_setup, "boto3", self._lab):
            airflow_setup.apply(Request("Create", properties))
