"""CloudFormation resource types that the emulator lacks, or treats differently from AWS."""

import json
from collections.abc import Callable
from typing import Any
from xml.etree import ElementTree

from ministack.core import iam_actions
from ministack.services import ec2, secretsmanager
from ministack.services.cloudformation import provisioners, stacks

Properties = dict[str, Any]
Created = tuple[str, dict[str, Any]]  # the physical id and the attributes

HANDLERS: dict[str, dict[str, Any]] = provisioners._RESOURCE_HANDLERS
# These have no effect on a laptop. The stack records them and nothing more.
INERT = ("AWS::Budgets::Budget", "AWS::EC2::SecurityGroupIngress", "AWS::EC2::SecurityGroupEgress")


def install() -> None:
    for kind in INERT:
        HANDLERS[kind] = {"create": lambda logical_id, *_: (logical_id, {}), "delete": lambda *_: None}
    HANDLERS["AWS::EC2::EIP"] = {
        "create": _allocate_address,
        "delete": lambda allocation, _: ec2._release_address({"AllocationId": allocation}),
    }
    HANDLERS["AWS::EC2::NatGateway"] = {
        "create": _create_nat_gateway,
        "delete": lambda gateway, _: ec2._delete_nat_gateway({"NatGatewayId": gateway}),
    }
    _refer_to_secrets_by_arn()
    _give_vpcs_their_range()
    _authorize_budgets_as_aws_does()


def run_off_the_event_loop(kind: str) -> None:
    """For a slow type. The emulator must go on answering while it is created."""
    others: Callable[[str], bool] = stacks._runs_on_worker_thread
    stacks._runs_on_worker_thread = lambda other: other == kind or others(other)


def _field(reply: tuple[int, Any, bytes], name: str) -> str:
    value = ElementTree.fromstring(reply[2]).findtext(f".//{{*}}{name}")
    if value is None:
        raise ValueError(reply[2])
    return value


def _allocate_address(*_: object) -> Created:
    reply = ec2._allocate_address({})
    allocation = _field(reply, "allocationId")
    return allocation, {"AllocationId": allocation, "PublicIp": _field(reply, "publicIp")}


def _create_nat_gateway(_: str, properties: Properties, __: str) -> Created:
    request = {"SubnetId": properties["SubnetId"], "AllocationId": properties["AllocationId"]}
    return _field(ec2._create_nat_gateway(request), "natGatewayId"), {}


def _authorize_budgets_as_aws_does() -> None:
    """One action, on the budget's ARN, covers creating and deleting it. The emulator wants one for each."""
    action, resource = iam_actions.extract_iam_action, iam_actions.extract_resource_arn

    def action_of(*request: Any) -> Any:
        found = action(*request)
        return "budgets:ModifyBudget" if found in ("budgets:CreateBudget", "budgets:DeleteBudget") else found

    def resource_of(service: str, method: str, path: str, headers: Any, body: bytes, *rest: Any) -> Any:
        if service != "budgets":
            return resource(service, method, path, headers, body, *rest)
        fields = json.loads(body)
        name = fields.get("Budget", fields).get("BudgetName", "*")
        return f"arn:aws:budgets::{fields.get('AccountId')}:budget/{name}"

    iam_actions.extract_iam_action, iam_actions.extract_resource_arn = action_of, resource_of


def _give_vpcs_their_range() -> None:
    """The emulator lacks a VPC's attribute CidrBlock."""
    stock = dict(HANDLERS["AWS::EC2::VPC"])

    def with_range(created: Created) -> Created:
        return created[0], created[1] | {"CidrBlock": ec2._vpcs[created[0]]["CidrBlock"]}

    HANDLERS["AWS::EC2::VPC"] |= {
        "create": lambda *arguments: with_range(stock["create"](*arguments)),
        "update": lambda *arguments: with_range(stock["update"](*arguments)),
    }


def _refer_to_secrets_by_arn() -> None:
    """On AWS, Ref gives a secret's ARN. The emulator gives its name, and a grant on that grants nothing."""
    stock = dict(HANDLERS["AWS::SecretsManager::Secret"])

    def name(arn: str) -> str:
        return str(secretsmanager._resolve(arn)[0] or arn)

    def by_arn(created: Created) -> Created:
        return created[1]["Arn"], created[1]

    HANDLERS["AWS::SecretsManager::Secret"] |= {
        "create": lambda *arguments: by_arn(stock["create"](*arguments)),
        "update": lambda arn, *arguments: by_arn(stock["update"](name(arn), *arguments)),
        "delete": lambda arn, properties: stock["delete"](name(arn), properties),
    }
