"""MWAA's InvokeRestApi and CreateWebLoginToken, with the service's permissions and limits."""

import asyncio
import json
import time
from collections import deque
from typing import Any

import httpx
from ministack import app as ministack
from ministack.core import iam_actions, iam_evaluator
from ministack.core.responses import error_response_json, json_response
from ministack.core.router import extract_access_key_id
from ministack.services import mwaa as stock_mwaa

from mwaa_lab.local.airflow.environment import AirflowEnvironment
from mwaa_lab.local.cloud import ACCOUNT, REGION
from mwaa_lab.local.emulator.mwaa import Mwaa

ACTIONS = {"restapi": "airflow:InvokeRestApi", "webtoken": "airflow:CreateWebLoginToken"}
ROLES = ("Admin", "Op", "User", "Viewer")
MAX_PATH, MAX_CALLS_PER_SECOND = 64, 10


class MwaaApi:
    def __init__(self, mwaa: Mwaa) -> None:
        self._mwaa = mwaa
        self._calls: deque[float] = deque(maxlen=MAX_CALLS_PER_SECOND)
        self._stock = ministack.SERVICE_HANDLERS["airflow"]
        ministack.SERVICE_HANDLERS["airflow"] = self._handle

        # GetEnvironment would leave out most of the record.
        stock_mwaa._build_env_response = dict
        # With no action named, the emulator checks only the signature. The permission is checked below.
        action = iam_actions.extract_iam_action
        iam_actions.extract_iam_action = lambda service, method, path, *rest: (
            None
            if service == "airflow" and path.split("/")[1] in ACTIONS
            else action(service, method, path, *rest)
        )

    async def _handle(self, method: str, path: str, headers: Any, body: bytes, query: Any) -> Any:
        operation, _, name = path.strip("/").partition("/")
        if operation not in ACTIONS:
            if method != "GET":
                return error_response_json(
                    "ValidationException", "In local mode, deploy to change this.", 400
                )
            return await self._stock(method, path, headers, body, query)

        role = _best_role(extract_access_key_id(headers, query), ACTIONS[operation], name)
        if not role:
            denial = f"Not authorized to perform: {ACTIONS[operation]} on any Airflow role of {name}"
            return error_response_json("AccessDeniedException", denial, 403)
        airflow = self._mwaa.environments.get(name)
        if not airflow:
            return error_response_json("ResourceNotFoundException", f"Environment {name} not found", 404)
        if operation == "webtoken":
            return json_response(
                {"WebServerHostname": airflow.web.host, "WebToken": airflow.web.login_token(role)}
            )
        return await self._invoke(airflow, role, json.loads(body))

    async def _invoke(self, airflow: AirflowEnvironment, role: str, call: dict[str, Any]) -> Any:
        if len(call["Path"]) > MAX_PATH:
            return error_response_json(
                "ValidationException", f"Path is longer than {MAX_PATH} characters", 400
            )
        now = time.monotonic()
        if len(self._calls) == MAX_CALLS_PER_SECOND and now - self._calls[0] < 1:
            return error_response_json("ThrottlingException", "Rate exceeded", 429)
        self._calls.append(now)

        try:
            reply = await asyncio.to_thread(
                airflow.web.call,
                role,
                call["Method"],
                call["Path"],
                call.get("QueryParameters"),
                call.get("Body"),
            )
            is_json = reply.content and "json" in reply.headers.get("content-type", "")
            status, content = reply.status_code, reply.json() if is_json else reply.text or {}
        except httpx.HTTPError as error:
            status, content = 503, f"The webserver does not answer: {error}"

        answer = _without_nulls({"RestApiStatusCode": status, "RestApiResponse": content})
        if status < 400:
            return json_response(answer)
        kind = "RestApiClientException" if status < 500 else "RestApiServerException"
        headers = {"Content-Type": "application/json", "x-amzn-errortype": kind}
        return 400, headers, json.dumps(answer | {"message": ""}).encode()


def _without_nulls(value: Any) -> Any:
    """The service leaves out a key whose value is null."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


def _best_role(key: str, action: str, environment: str) -> str | None:
    """MWAA grants these actions on an Airflow role, not on the environment."""
    for role in ROLES:
        resource = f"arn:aws:airflow:{REGION}:{ACCOUNT}:role/{environment}/{role}"
        if iam_evaluator.enforce(key, action, "airflow", REGION, resource_arn=resource) is None:
            return role
    return None
