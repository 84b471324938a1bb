"""Lets a rollback meet a busy MWAA environment, as it would on AWS.

CloudFormation works on unrelated resources side by side, and MWAA is by far the slowest. So when a resource
fails that is neither before nor after the environment, the environment is still being created or updated.
The emulator works on one resource at a time, so here that is worked out from the template.
"""

import asyncio
from collections.abc import Iterator
from typing import Any

from ministack.services import mwaa
from ministack.services.cloudformation import stacks

KIND = "AWS::MWAA::Environment"
# How long the environment's work outlasts the rollback that it made fail.
LINGER_SECONDS = 5


def install() -> None:
    sort, roll_back = stacks._topological_sort, stacks._roll_back_operation

    def environments_early(declared: dict[str, Any], conditions: Any) -> list[str]:
        """So that an environment has been begun by the time something unrelated fails."""
        early = stacks._with_dependencies(_environments(declared), declared, set(declared))
        return sorted(sort(declared, conditions), key=lambda logical_id: logical_id not in early)

    async def roll_back_while_busy(name: str, stack_id: str, stack: dict[str, Any], operation: Any) -> None:
        records = []
        for environment, status in _interrupted(stack, operation):
            records.append(mwaa._environments[environment])
            records[-1]["Status"] = status
        await roll_back(name, stack_id, stack, operation)
        for record in records:
            asyncio.get_running_loop().call_later(LINGER_SECONDS, record.update, {"Status": "AVAILABLE"})

    stacks._topological_sort, stacks._roll_back_operation = environments_early, roll_back_while_busy


def _environments(declared: dict[str, Any]) -> list[str]:
    return [logical_id for logical_id, resource in declared.items() if resource.get("Type") == KIND]


def _interrupted(stack: dict[str, Any], operation: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """The name and status of each environment that AWS would still be working on."""
    declared, failed = operation["template"]["Resources"], operation["failed_logical_id"]
    waited_for = stacks._with_dependencies([failed], declared, set(declared))
    for logical_id in _environments(declared):
        if failed and logical_id in operation["created"] and logical_id not in waited_for:
            now = stack["_resources"][logical_id]
            before = (operation["previous_stack"] or {}).get("_resources", {}).get(logical_id)
            if not before or before["Properties"] != now["Properties"]:
                yield now["PhysicalResourceId"], "UPDATING" if before else "CREATING"
