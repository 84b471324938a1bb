"""Airflow's REST API, reached through MWAA."""

import difflib
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from botocore.exceptions import ClientError

from mwaa_lab.client.replies import Component, Dag, ImportFailure
from mwaa_lab.errors import LabError
from mwaa_lab.waiting import looks

MAX_PATH = 64  # InvokeRestApi's limit
PAGE = 100  # Airflow's
LOGIN = "/pluginsv2/aws_mwaa"
COMPONENTS = ("metadatabase", "scheduler", "dag_processor", "triggerer")
THROTTLED_SECONDS, FAILING_SECONDS = 60, 5
PRIVATE = (
    "The webserver is private, and answers only from inside its VPC. Run this there, "
    "or deploy with web_access set to public."
)


class AirflowError(LabError):
    def __init__(self, status: int, reply: Any) -> None:
        self.status = status
        super().__init__(
            f"Airflow answered {status}: {reply.get('detail') if isinstance(reply, dict) else reply}"
        )


def web_address(host: str) -> str:
    """Local mode has no certificate that a browser would trust, and needs none on loopback."""
    return f"http://{host}" if host.startswith("127.0.0.1:") else f"https://{host}"


class AirflowApi:
    def __init__(self, mwaa: Any, environment: str) -> None:
        self._mwaa, self._environment = mwaa, environment

    def login_link(self) -> str:
        """Good for one minute."""
        address, token = self._login_token()
        return f"{address}{LOGIN}/aws-console-sso?login=true#{token}"

    def call(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        """`path` has no /api/v2 in front. A busy webserver is asked again where that is harmless."""
        for waited in looks(within=THROTTLED_SECONDS, every=0.5):
            try:
                return self._call(method, path, body, query)
            except AirflowError as error:
                failure = error
                failing = method == "GET" and error.status >= 500 and waited < FAILING_SECONDS
                if error.status != 429 and not failing:
                    break
        raise failure

    def _call(self, method: str, path: str, body: Any, query: dict[str, Any]) -> Any:
        # MWAA may drop a null on its way in. Airflow would refuse a body that lacks a key of its own,
        # but would never miss one inside a value, such as a run's conf.
        values = list((body or {}).values())
        if len(path) > MAX_PATH or any(_holds_null(value) for value in values if value is not None):
            return self._call_directly(method, path, body, query)
        try:
            return self._invoke(method, path, body, query)
        except AirflowError as error:
            if error.status == 422 and None in values:
                return self._call_directly(method, path, body, query)
            raise

    def _invoke(self, method: str, path: str, body: Any, query: dict[str, Any]) -> Any:
        optional = {"Body": body, "QueryParameters": query}
        try:
            reply = self._mwaa.invoke_rest_api(
                Name=self._environment, Method=method, Path=path, **{k: v for k, v in optional.items() if v}
            )
        except ClientError as error:
            code = error.response["Error"]["Code"]
            if status := error.response.get("RestApiStatusCode"):
                raise AirflowError(status, error.response.get("RestApiResponse")) from None
            if code == "ThrottlingException":
                raise AirflowError(429, "MWAA is throttling calls to it.") from None
            if code == "AccessDeniedException" and "within a VPC" in str(error):
                raise LabError(PRIVATE) from None
            raise
        return reply.get("RestApiResponse")

    def each(self, path: str, field: str, **query: Any) -> Iterator[dict[str, Any]]:
        offset = 0
        while True:
            page = self.call("GET", path, limit=PAGE, offset=offset, **query)
            yield from page[field]
            offset += len(page[field])
            if not page[field] or offset >= page["total_entries"]:
                return

    def dags(self, **query: Any) -> list[Dag]:
        """From the collection, since MWAA may answer for a single DAG from a cache."""
        return [Dag.parse(dag) for dag in self.each("/dags", "dags", order_by="dag_id", **query)]

    def import_errors(self) -> dict[str, str]:
        """Each traceback, by the file's path inside the DAG folder."""
        errors = map(ImportFailure.parse, self.each("/importErrors", "import_errors"))
        return {error.filename: error.stack_trace.strip() for error in errors}

    def health(self) -> dict[str, str]:
        """Whether each component that has ever run is healthy or unhealthy."""
        reply = self.call("GET", "/monitor/health")
        states = {part: Component.parse(reply.get(part) or {}).status for part in COMPONENTS}
        return {part: state for part, state in states.items() if state}

    def dag(self, dag_id: str) -> Dag:
        """The DAG, or an error that says why there is none."""
        found = self.dags(dag_id_prefix_pattern=dag_id, exclude_stale="false")
        dag = next((dag for dag in found if dag.dag_id == dag_id), None)
        if dag and not dag.is_stale:
            return dag
        file = dag.relative_fileloc if dag else f"{dag_id}.py"
        if error := self.import_errors().get(file):
            raise LabError(f"dags/{file} does not import:\n{error}")
        raise LabError(
            f"Airflow has no DAG {dag_id}. {suggestion(dag_id, [dag.dag_id for dag in self.dags()])}"
        )

    def _login_token(self) -> tuple[str, str]:
        login = self._mwaa.create_web_login_token(Name=self._environment)
        return web_address(login["WebServerHostname"]), login["WebToken"]

    @cached_property
    def _web(self) -> Any:
        import httpx

        address, token = self._login_token()
        web = httpx.Client(base_url=address, timeout=30)
        web.post(f"{LOGIN}/login", data={"token": token})
        web.headers["Authorization"] = f"Bearer {web.cookies.get('_token')}"
        return web

    def _call_directly(self, method: str, path: str, body: Any, query: dict[str, Any]) -> Any:
        """For what InvokeRestApi cannot carry."""
        import httpx

        try:
            reply = self._web.request(method, f"/api/v2{path}", json=body, params=query)
        except httpx.HTTPError as error:
            raise LabError(
                f"Could not reach Airflow's webserver ({error}). A private one answers only inside its VPC."
            ) from error
        if reply.is_error:
            raise AirflowError(reply.status_code, reply.text)
        return reply.json() if reply.content else None


def _holds_null(value: Any) -> bool:
    if isinstance(value, dict):
        value = list(value.values())
    return any(map(_holds_null, value)) if isinstance(value, list) else value is None


def suggestion(given: str, known: list[str]) -> str:
    if close := difflib.get_close_matches(given, known, n=1):
        return f"Did you mean {close[0]}?"
    return f"It has: {', '.join(known[:20]) or 'none'}{', …' if len(known) > 20 else ''}"
