"""Lets in only callers who hold a key that local mode issued.

The emulator runs code, and by itself takes an unsigned request, or the key "test", for the account's root.
"""

import json
import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qs

from ministack import app as ministack
from ministack.core import lambda_runtime
from ministack.core.router import extract_access_key_id
from ministack.services import iam, lambda_svc, sts

from mwaa_lab.local.cloud import ACCOUNT, HEALTH_PATH

# The rest of such a path is a random token, known only to the handler that must answer there.
CUSTOM_RESOURCE_REPLY = "/_ministack/cfn-response/"
# The emulator's own controls, which check no signature.
CONTROLS = ("/_ministack", "/_localstack")
REFUSAL = {"__type": "InvalidClientTokenId", "message": "Local mode needs its own keys: see `mwaa-lab env`."}


@dataclass(frozen=True)
class Request:
    """One that has been served."""

    service: str
    path: str
    writes: bool


class Gate:
    """An ASGI application in front of the emulator's."""

    def __init__(
        self,
        key: str,
        secret: str,
        *,
        problems: Callable[[], list[str]],
        before: Callable[[], None],
        after: Callable[[Request], None],
    ) -> None:
        self._bearer = f"Bearer {secret}".encode()
        self._problems, self._before, self._after = problems, before, after
        # As a session, rather than as the emulator's root key, its signatures are verified.
        root = {"Arn": f"arn:aws:iam::{ACCOUNT}:root", "PrincipalType": "Root", "UserId": ACCOUNT}
        sts.register_session(key, root | {"AccountId": ACCOUNT, "SecretAccessKey": secret})
        _salt_lambda_keys()

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] == "http":
            await self._serve(scope, receive, send)
        elif scope["type"] == "lifespan":
            await ministack.app(scope, receive, send)
        else:
            await send({"type": "websocket.close"})

    async def _serve(self, scope: Any, receive: Any, send: Any) -> None:
        authorization = dict(scope["headers"]).get(b"authorization", b"")
        if scope["path"] == HEALTH_PATH and secrets.compare_digest(authorization, self._bearer):
            await _reply(send, 200, self._problems())
        elif _admitted(scope, authorization):
            self._before()
            # Loopback stands in for TLS, which the buckets' policies demand.
            await ministack.app(
                scope | {"headers": [*scope["headers"], (b"x-forwarded-proto", b"https")]}, receive, send
            )
            self._after(_request(scope))
        else:
            await _reply(send, 403, REFUSAL)


def _admitted(scope: Any, authorization: bytes) -> bool:
    if scope["path"].startswith(CONTROLS):
        return bool(scope["method"] == "PUT" and scope["path"].startswith(CUSTOM_RESOURCE_REPLY))
    query = parse_qs(scope["query_string"].decode("latin-1"))
    key = extract_access_key_id({"authorization": authorization.decode("latin-1")}, query)
    return key in sts._sessions or key in iam._access_keys


def _request(scope: Any) -> Request:
    headers = dict(scope["headers"])
    signed_for = re.search(rb"/(\w+)/aws4_request", headers.get(b"authorization", b""))
    reads = scope["method"] in ("GET", "HEAD") or re.search(
        rb"\.(Get|Describe|List)", headers.get(b"x-amz-target", b"")
    )
    return Request(signed_for[1].decode() if signed_for else "", scope["path"], writes=not reads)


async def _reply(send: Any, status: int, body: object) -> None:
    await send(
        {"type": "http.response.start", "status": status, "headers": [(b"content-type", b"application/json")]}
    )
    await send({"type": "http.response.body", "body": json.dumps(body).encode()})


def _salt_lambda_keys() -> None:
    """A function's keys are a hash of its ARN, which anyone could work out."""
    derive, salt = lambda_runtime.execution_credentials, secrets.token_hex(16)

    def salted(config: dict[str, Any]) -> Any:
        return derive(config | {"FunctionArn": f"{config['FunctionArn']}:{salt}"})

    lambda_runtime.execution_credentials = lambda_svc.execution_credentials = salted
