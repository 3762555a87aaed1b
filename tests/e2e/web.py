"""Stands in for a web service."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit


class Call(NamedTuple):
    query: dict
    headers: dict
    body: bytes
    time: float


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        with suppress(ConnectionError):
            size = int(self.headers.get("Content-Length", 0))
            call = Call(
                dict(parse_qsl(urlsplit(self.path).query)), dict(self.headers), self.rfile.read(size), time.monotonic()
            )
            if len(call.body) < size:
                return
            self.server.web.calls.append(call)
            reply = self.server.web.answer(call)
            status, headers, body = reply if isinstance(reply, tuple) else (200, {}, reply)
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    do_POST = do_GET


class Web:
    """`answer` gives a body for a call, or a status, headers and a body."""

    def __init__(self):
        self.calls, self.answer, self.port = [], lambda _: b"", 0
        self.start()
        self.url = f"http://127.0.0.1:{self.port}/rows"

    def start(self):
        self.server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        self.server.web, self.port = self, self.server.server_port
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    @contextmanager
    def stopped(self):
        self.close()
        try:
            yield
        finally:
            self.start()

    def block(self, options=""):
        return f'Http {{ url = "{self.url}"\n{options} }}'
