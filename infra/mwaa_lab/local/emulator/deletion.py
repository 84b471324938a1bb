"""Makes a failed stack deletion one that can be tried again, as it is on AWS."""

from typing import Any

from ministack.services import cloudformation
from ministack.services.cloudformation import stacks


def install() -> None:
    """The emulator would go on to delete what the failed resource depends on, such as its handler."""
    delete = stacks._delete_resource

    def delete_unless_needed(
        kind: str, physical_id: str, properties: Any, name: str, logical_id: str
    ) -> None:
        stack = cloudformation._stacks[name]
        if stack["StackStatus"] == "DELETE_IN_PROGRESS":
            remaining, declared = set(stack["_resources"]), stack["_template"].get("Resources", {})
            failed = [
                other
                for other in remaining - {logical_id}
                if stack["_resources"][other]["ResourceStatus"] == "DELETE_FAILED"
            ]
            if logical_id in stacks._with_dependencies(failed, declared, remaining):
                raise ValueError("Deletion cancelled: a resource that could not be deleted depends on it")
        delete(kind, physical_id, properties, name, logical_id)

    stacks._delete_resource = delete_unless_needed
