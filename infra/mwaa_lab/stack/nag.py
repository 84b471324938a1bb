"""Acknowledges cdk-nag's findings on the construct concerned, without loading cdk-nag."""

from typing import Any

import aws_cdk as cdk
from aws_cdk import aws_iam as iam
from constructs import IConstruct


def acknowledge(construct: IConstruct, **reasons: str) -> None:
    """The keywords are rules of the AwsSolutions pack, such as S1."""
    _acknowledge(construct, {f"AwsSolutions-{rule}": reason for rule, reason in reasons.items()})


def allow(
    role: iam.Role, actions: list[str], resources: list[str], *, wildcard_because: str = "", **rest: Any
) -> None:
    """Add a statement to the role. cdk-nag wants each wildcard in it acknowledged by name."""
    role.add_to_policy(iam.PolicyStatement(actions=actions, resources=resources, **rest))
    if wildcard_because:
        findings = [f"Action::{action}" for action in actions]
        findings += [f"Resource::{_as_nag_prints(arn)}" for arn in cdk.Stack.of(role).resolve(resources)]
        _acknowledge(role, {f"AwsSolutions-IAM5[{f}]": wildcard_because for f in findings if "*" in f})


def _acknowledge(construct: IConstruct, reasons: dict[str, str]) -> None:
    acknowledgments = [cdk.Acknowledgment(id=id, reason=reason) for id, reason in reasons.items()]
    cdk.Validations.of(construct).acknowledge(*acknowledgments)


def _as_nag_prints(value: Any) -> str:
    match value:
        case {"Fn::Join": [separator, parts]}:
            return str(separator).join(map(_as_nag_prints, parts))
        case {"Fn::GetAtt": [resource, attribute]}:
            return f"<{resource}.{attribute}>"
        case {"Ref": name}:
            return f"<{name}>"
        case {"Fn::Sub": text}:
            return _as_nag_prints(text)
    return str(value).replace("${", "<").replace("}", ">")
