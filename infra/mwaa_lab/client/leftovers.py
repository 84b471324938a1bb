"""What a destroy leaves behind in the account."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from mwaa_lab.client import stacks
from mwaa_lab.client.deployment import Deployment

ASSET_HASH = re.compile(r"\b[0-9a-f]{64}\b")
ASSET_BUCKET = re.compile(r"cdk-\w+-assets-")


@dataclass(frozen=True)
class Leftover:
    description: str
    remove: Callable[[], object] | None = None  # None for the user's data, which is only ever listed


def template(deployment: Deployment, stack: str | None = None) -> dict[str, Any]:
    reply = deployment.client("cloudformation").get_template(StackName=stack or deployment.name)
    body = reply.get("TemplateBody")  # A stack under review has none.
    return body if isinstance(body, dict) else {"yaml": body}


def asset_hashes(document: object) -> set[str]:
    return set(ASSET_HASH.findall(json.dumps(document, default=str)))


def kept(deployment: Deployment) -> list[Leftover]:
    """What the deployed stack, whatever cdk.json says today, will keep."""
    resources = template(deployment).get("Resources", {})
    found = []
    for resource in stacks.resources(deployment):
        policy = resources.get(resource["LogicalResourceId"], {}).get("DeletionPolicy", "Delete")
        what = f"{resource['ResourceType'].rpartition('::')[2]} {resource.get('PhysicalResourceId')}"
        if policy != "Delete":
            found.append(Leftover(f"a final snapshot of {what}" if policy == "Snapshot" else what))
    return found


def asset_bucket(deployment: Deployment, document: object) -> str | None:
    if prefix := ASSET_BUCKET.search(json.dumps(document, default=str)):
        return f"{prefix[0]}{deployment.identity['Account']}-{deployment.session.region_name}"
    return None


def find(deployment: Deployment, bucket: str | None, hashes: set[str]) -> list[Leftover]:
    """Call it once the stack is gone. `hashes` are those of the assets that it ever used."""
    found = [*_assets(deployment, bucket, hashes - _used_by_others(deployment))] if bucket else []
    logs = deployment.client("logs")
    ours = re.compile(rf"airflow-{deployment.name}-(DAGProcessing|Scheduler|Task|WebServer|Worker)")
    for name in _search(
        logs, "describe_log_groups", "logGroups[].logGroupName", logGroupNamePrefix="airflow-"
    ):
        if ours.fullmatch(name):
            found.append(Leftover(f"log group {name}", partial(logs.delete_log_group, logGroupName=name)))
    for name in _search(deployment.client("secretsmanager"), "list_secrets", "SecretList[].Name"):
        if name.startswith((f"{deployment.name}/connections/", f"{deployment.name}/variables/")):
            found.append(Leftover(f"secret {name}, which you added ($0.40 a month)"))
    return found


def _used_by_others(deployment: Deployment) -> set[str]:
    """Two labs share their handlers' code, and the one that stays needs it to roll back."""
    names = _search(deployment.client("cloudformation"), "describe_stacks", "Stacks[].StackName")
    return {digest for stack in names for digest in asset_hashes(template(deployment, stack))}


def _assets(deployment: Deployment, bucket: str, hashes: Iterable[str]) -> Iterator[Leftover]:
    s3 = deployment.client("s3")
    for digest in sorted(hashes):
        # The bucket is versioned: deleting only the key would leave the bytes.
        for item in s3.list_object_versions(Bucket=bucket, Prefix=digest).get("Versions", []):
            dump = ", a copy of your dump" if item["Key"].lower().endswith((".sql", ".gz")) else ""
            yield Leftover(
                f"CDK asset s3://{bucket}/{item['Key']} ({item['Size']:,} bytes{dump})",
                partial(s3.delete_object, Bucket=bucket, Key=item["Key"], VersionId=item["VersionId"]),
            )


def _search(client: Any, operation: str, expression: str, **arguments: str) -> list[str]:
    return [
        found for found in client.get_paginator(operation).paginate(**arguments).search(expression) if found
    ]
