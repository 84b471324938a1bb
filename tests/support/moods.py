"""What MWAA does slowly, or may do, played by a proxy between the command line and the emulator."""

import hashlib
import json
from contextlib import contextmanager
from urllib.parse import urlsplit

from botocore.exceptions import ClientError

from tests.support.proxy import proxy

THROTTLED = (400, "ThrottlingException", {"message": "Rate exceeded"})
OUTSIDE_THE_VPC = (403, "AccessDeniedException", {"message": "You can only call InvokeRestApi within a VPC."})


def refusal(status, detail="No"):
    answer = {"message": "", "RestApiStatusCode": status, "RestApiResponse": {"detail": detail}}
    return 400, "RestApiClientException", answer


def success(content):
    return 200, "", {"RestApiStatusCode": 200, "RestApiResponse": content}


def plus_as_space(call):
    query = call.get("QueryParameters", {})
    query |= {key: value.replace("+", " ") for key, value in query.items() if isinstance(value, str)}


def drop_nulls(call):
    def sifted(pairs):
        return {key: value for key, value in pairs if value is not None}

    call |= json.loads(json.dumps(call), object_pairs_hook=sifted)


class Moods:
    """Each of `.moods` is given every InvokeRestApi call. It may change it, or return the answer."""

    def __init__(self, lab, url):
        self._lab, self._mwaa, self._s3 = lab, lab.client("mwaa"), lab.client("s3")
        self.env = lab.exports | {"AWS_ENDPOINT_URL_MWAA": url, "AWS_ENDPOINT_URL_S3": url}
        self.moods, self.calls = [], []
        self._held = {}

    def cli(self, *arguments, **options):
        return self._lab.cli(*arguments, "--aws", env=self.env, **options)

    def hold(self, *paths):
        """Until `release`, an upload over one of these is listed in the bucket, but not copied."""
        self._held = dict.fromkeys(f"dags/{path}" for path in paths)

    def release(self):
        held, self._held = self._held, {}
        for key, content in held.items():
            self._s3.put_object(Bucket=self._lab.outputs["DagsBucket"], Key=key, Body=content)

    def relay(self, request, body, pass_on):
        if request.path.startswith("/restapi/"):
            status, kind, answer = self._invoke(json.loads(body))
            content = json.dumps(answer).encode()
            return status, [("Content-Length", len(content)), ("x-amzn-errortype", kind)], content
        key = urlsplit(request.path).path[1:].partition("/")[2]
        if request.command == "PUT" and key in self._held:
            self._held[key] = body
            return 200, [("Content-Length", 0)], b""
        status, headers, content = pass_on()
        if "list-type=2" in request.path:
            for key, new in self._held.items():
                old = self._s3.head_object(Bucket=self._lab.outputs["DagsBucket"], Key=key)["ETag"].strip('"')
                if new:
                    content = content.replace(old.encode(), hashlib.md5(new).hexdigest().encode())
        return status, headers, content

    def _invoke(self, call):
        self.calls.append(call)
        for mood in self.moods:
            if answer := mood(call):
                return answer
        try:
            return success(self._mwaa.invoke_rest_api(Name=self._lab.name, **call).get("RestApiResponse"))
        except ClientError as error:
            answer = {key: value for key, value in error.response.items() if key.startswith("RestApi")}
            return 400, error.response["Error"]["Code"], answer


@contextmanager
def moody(lab):
    with proxy(lab.exports["AWS_ENDPOINT_URL"]) as server:
        moods = Moods(lab, server.url)
        server.relay = moods.relay
        yield moods
