"""A loopback web server that plays prepared replies, and replies in NewsAPI's shape."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    body: bytes | dict = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


SILENCE = Reply()
"""The server takes the request and never answers."""


@contextmanager
def playing(*replies):
    """Answers with each reply in turn, then repeats the last. Has `.url` and the `.requests` it received."""
    closing = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            reply = replies[min(len(server.requests), len(replies) - 1)]
            server.requests.append(self)
            if reply is SILENCE:
                closing.wait()
                return
            self.send_response(reply.status)
            for name, value in reply.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.requests = f"http://127.0.0.1:{server.server_port}/", []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            closing.set()
            server.shutdown()


def article(number, **changes):
    return {
        "source": {"id": None, "name": "Example"},
        "author": None,
        "title": f"Headline {number}",
        "description": f"Story {number}",
        "url": f"https://example.com/{number}",
        "urlToImage": None,
        "publishedAt": "2024-04-01T12:30:00Z",
        "content": None,
    } | changes


def news_page(articles, total=None):
    return Reply({"status": "ok", "totalResults": total or len(articles), "articles": articles})


def news_error(status, code, **headers):
    return Reply({"status": "error", "code": code, "message": f"About {code}."}, status, headers)
