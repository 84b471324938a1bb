"""Makes a failed deletion, or a first deploy's failed rollback, one that can be tried again, as on AWS."""

from typing import Any

from ministack.services import cloudformation
from ministack.services.cloudformation import stacks

Resources = dict[str, dict[str, Any]]


def install() -> None:
    """The emulator would go on to delete what the failed resource depends on, such as its handler.

    Its rollback would also drop the failed resource from the stack.
    """
    delete, roll_back = stacks._delete_resource, stacks._roll_back_operation
    before_rollback: dict[str, Resources] = {}

    def delete_unless_needed(
        kind: str, physical_id: str, properties: Any, name: str, logical_id: str
    ) -> None:
        stack = cloudformation._stacks[name]
        if stack["StackStatus"] not in ("DELETE_IN_PROGRESS", "ROLLBACK_IN_PROGRESS"):
            delete(kind, physical_id, properties, name, logical_id)
            return
        held = before_rollback.get(name, stack["_resources"])
        failed, declared = _undeleted(held).keys() - {logical_id}, stack["_template"].get("Resources", {})
        try:
            if logical_id in stacks._with_dependencies(failed, declared, set(held)):
                raise ValueError("Deletion cancelled: a resource that could not be deleted depends on it")
            delete(kind, physical_id, properties, name, logical_id)
        except Exception:
            held[logical_id]["ResourceStatus"] = "DELETE_FAILED"
            raise

    async def roll_back_and_remember(name: str, stack_id: str, stack: dict[str, Any], operation: Any) -> None:
        before_rollback[name] = dict(stack["_resources"])
        if not operation["is_update"]:  # From a change set, the stack would get it only on success.
            stack["_template"] = operation["template"]
        await roll_back(name, stack_id, stack, operation)
        held = before_rollback.pop(name)
        if stack["StackStatus"] == "ROLLBACK_FAILED":
            stack["_resources"] |= _undeleted(held)

    stacks._delete_resource, stacks._roll_back_operation = delete_unless_needed, roll_back_and_remember


def _undeleted(resources: Resources) -> Resources:
    return {id: each for id, each in resources.items() if each["ResourceStatus"] == "DELETE_FAILED"}
