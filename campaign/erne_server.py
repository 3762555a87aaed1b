"""A real `erne serve` on loopback, and a client for it."""

import http.client
import json
import os
import ssl
import subprocess
import time
import urllib.parse
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PATIENCE = 120


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    text: str

    def json(self) -> Any:
        return json.loads(self.text)


class ErneServer:
    def __init__(self, home: Path, arguments: Sequence[str] = (), environment: dict[str, str] | None = None) -> None:
        self.home, self.arguments, self.environment = home, list(arguments), environment or {}
        self.log = home / f"server-{len(list(home.glob('server-*.log')))}.log"
        self.process: subprocess.Popen[bytes] | None = None
        self.url = ""
        self.token = self.environment.get("ERNE_TOKEN", "")
        self.trusted: Path | None = None

    def start(self) -> "ErneServer":
        """It keeps its port from one start to the next."""
        port = str(urllib.parse.urlsplit(self.url).port or 0)
        with self.log.open("w") as log:
            command = [os.environ["ERNE"], "serve", "--port", port, *self.arguments]
            self.process = subprocess.Popen(command, cwd=self.home, stderr=log, env=os.environ | self.environment)
        deadline = time.monotonic() + PATIENCE
        while "with the data in" not in self.log.read_text():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"erne serve did not start:\n{self.log.read_text()}")
            time.sleep(0.005)
        self.url = self.log.read_text().split("Serving ")[1].split()[0]
        return self

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()

    def stop(self) -> int:
        assert self.process
        self.process.terminate()
        return self.process.wait(PATIENCE)

    def connect(self) -> http.client.HTTPConnection:
        url = urllib.parse.urlsplit(self.url)
        if url.scheme == "https":
            context = ssl.create_default_context(cafile=self.trusted)
            return http.client.HTTPSConnection(url.netloc, timeout=PATIENCE, context=context)
        return http.client.HTTPConnection(url.netloc, timeout=PATIENCE)

    def send(
        self,
        method: str,
        target: str,
        body: Any = None,
        headers: dict[str, str] | None = None,
        connection: http.client.HTTPConnection | None = None,
    ) -> Reply:
        """A body that is neither text nor bytes goes as JSON."""
        data = (
            body
            if body is None or isinstance(body, bytes)
            else (body if isinstance(body, str) else json.dumps(body)).encode()
        )
        login: dict[str, str] = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        link = connection or self.connect()
        try:
            link.request(method, urllib.parse.urlsplit(self.url).path + target, data, {**login, **(headers or {})})
            reply = link.getresponse()
            return Reply(reply.status, reply.headers, reply.read().decode())
        finally:
            if not connection:
                link.close()

    def call(self, method: str, path: str, body: Any = None, status: int = 200, **parameters: Any) -> Any:
        query = urllib.parse.urlencode(parameters, doseq=True, quote_via=urllib.parse.quote)
        reply = self.send(method, f"{path}?{query}" if query else path, body)
        if reply.status != status:
            raise AssertionError(f"{method} {path} gave {reply.status}: {reply.text[:2000]}")
        return reply.json()

    def submit(self, job: str, **parameters: Any) -> str:
        return str(self.call("POST", "/submit-job", job, format="hocon", **parameters)["jobId"])

    def info(self, job_id: str) -> Any:
        return self.call("GET", f"/job-info/{job_id}")

    def await_end(self, job_id: str, patience: float = PATIENCE) -> Any:
        deadline = time.monotonic() + patience
        while "finishTime" not in (job := self.info(job_id)):
            if time.monotonic() > deadline:
                raise AssertionError(f"the job does not end: {job}")
            time.sleep(0.02)
        return job

    def declare(self, service: str, **members: Any) -> None:
        usual = {"service": service, "table": service, "columnFamily": "f", "prefix": service, "timeSeries": True}
        self.call("POST", "/rest/entity-types", usual | members)

    def write(self, service: str, entities: Any, status: int = 200) -> Any:
        return self.call("POST", "/rest/entities", entities, status, serviceName=service).get("obj")

    def query(self, query: str, **parameters: Any) -> Any:
        return self.call("GET", "/rest/entities", query=query, **{"startTime": 0, "endTime": 2**50} | parameters)["obj"]
