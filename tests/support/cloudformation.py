"""Plays CloudFormation's part towards a custom resource's handler."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


@contextmanager
def serving(respond):
    """A loopback server. `respond(request, body)` returns the status, the headers and a JSON body."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            status, headers, body = respond(self, self.rfile.read(int(self.headers["Content-Length"])))
            content = json.dumps(body).encode()
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(content)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        do_PUT = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.002,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Resource:
    """One resource through its life. Each call returns the handler's answer."""

    def __init__(self, handler, kind="Thing", seconds=60, lost_answers=0):
        self.handler, self.kind, self.seconds, self.lost_answers = handler, kind, seconds, lost_answers
        self.physical_id = self.properties = self.previous = None

    def create(self, **properties):
        return self._send("Create", properties)

    def update(self, **changes):
        self.previous = self.properties
        return self._send("Update", self.properties | changes, OldResourceProperties=self.previous)

    def roll_back(self):
        return self._send("Update", self.previous, OldResourceProperties=self.properties)

    def delete(self):
        return self._send("Delete", self.properties)

    def repeat(self):
        """Lambda delivers an event at least once."""
        return self._deliver()

    def _send(self, action, properties, **rest):
        self.properties = properties
        self.event = {
            "RequestType": action,
            "ResourceType": f"Custom::{self.kind}",
            "ResourceProperties": properties,
            "StackId": "stack",
            "RequestId": "request",
            "LogicalResourceId": "Resource",
            **({} if action == "Create" else {"PhysicalResourceId": self.physical_id}),
            **rest,
        }
        return self._deliver()

    def _deliver(self):
        answers = []

        def respond(request, body):
            if self.lost_answers:
                self.lost_answers -= 1
                return 503, {}, {}
            answers.append((request.headers["Content-Type"], body))
            return 200, {}, {}

        with serving(respond) as url:
            context = SimpleNamespace(get_remaining_time_in_millis=lambda: self.seconds * 1000)
            self.handler(self.event | {"ResponseURL": url}, context)
        ((content_type, body),) = answers
        assert content_type == ""
        assert len(body) <= 4096
        answer = SimpleNamespace(**json.loads(body))
        assert self.event.get("PhysicalResourceId") in (None, answer.PhysicalResourceId)
        self.physical_id = answer.PhysicalResourceId
        answer.ok = answer.Status == "SUCCESS"
        return answer
