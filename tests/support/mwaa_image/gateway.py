"""A proxy before the emulator. It notes each call that is denied, and plays the part of MWAA that the image
lacks: InvokeRestApi and the login, which it passes to the image's webserver."""

import json
import re
import threading
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlencode, urlsplit

JSON = {"Content-Type": "application/json"}


@contextmanager
def gateway(emulator, webserver):
    """Has `.url`, the `.services` that each access key has called, and the calls that were `.denied`."""

    def token():
        return json.loads(_send(webserver, "GET", "/auth/token")[2])["access_token"]

    def invoke(call):
        path = f"/api/v2{call['Path']}?{urlencode(call.get('QueryParameters', {}), doseq=True)}"
        body = json.dumps(call["Body"]) if "Body" in call else None
        headers = JSON | {"Authorization": f"Bearer {token()}"}
        status, _, content = _send(webserver, call["Method"], path, body, headers)
        try:
            reply = json.loads(content or "{}", object_pairs_hook=_without_nulls)
        except ValueError:
            reply = content.decode()
        answer = json.dumps({"RestApiStatusCode": status, "RestApiResponse": reply}).encode()
        if status < 400:
            return 200, JSON, answer
        kind = "RestApiClientException" if status < 500 else "RestApiServerException"
        return 400, JSON | {"x-amzn-errortype": kind}, answer

    def answer(method, path, body, headers):
        if path.startswith("/restapi/"):
            return invoke(json.loads(body))
        if path.startswith("/webtoken/"):
            return 200, JSON, json.dumps({"WebServerHostname": headers["Host"], "WebToken": "-"}).encode()
        if path == "/pluginsv2/aws_mwaa/login":
            return 200, {"Set-Cookie": f"_token={token()}; Path=/"}, b""
        if path.startswith("/api/v2/"):
            return _send(webserver, method, path, body, headers)

        status, _, content = reply = _send(emulator, method, path, body, headers)
        if signed := re.search(r"Credential=(\w+)/.*?/(\w+)/aws4_request", headers.get("Authorization", "")):
            server.services.setdefault(signed[1], set()).add(signed[2])
        if status == 403 or (status >= 400 and b"AccessDenied" in content):
            server.denied.append(f"{headers.get('X-Amz-Target') or f'{method} {path}'}: {content.decode()}")
        return reply

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, headers, content = answer(self.command, self.path, body, self.headers)
            headers = {name.lower(): value for name, value in headers.items()}
            headers.pop("transfer-encoding", None)
            self.send_response_only(status)
            for name, value in ({"content-length": len(content)} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_HEAD = do_PUT = do_POST = do_PATCH = do_DELETE = relay

        def handle(self):
            with suppress(ConnectionError):  # one side has been killed, or is not up yet
                super().handle()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.services, server.denied = f"http://127.0.0.1:{server.server_port}", {}, []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def _send(url, method, path, body=None, headers=None):
    """The headers go as they are, Host included, so that the signature holds."""
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=120)) as connection:
        connection.request(method, path, body, headers or {})
        reply = connection.getresponse()
        return reply.status, dict(reply.getheaders()), reply.read()


def _without_nulls(pairs):
    return {key: value for key, value in pairs if value is not None}
