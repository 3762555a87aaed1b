"""The alert service: the delay from an event's request to its webhook, at a steady rate and with many policies."""

import json
import multiprocessing
import shutil
import socket
import statistics
import threading
import time
from collections.abc import Iterator
from contextlib import closing
from multiprocessing.connection import Connection
from typing import Any

from bench.measure import report
from bench.systems import Setting, expect
from campaign.erne_server import ErneServer

EVENTS_PER_SECOND = 50_000
EVENTS_PER_REQUEST = 250
SENDERS = 4
POLICIES = 1000
HOSTS = 250
MOST_MILLISECONDS = 50
COLUMNS = {"host": "string", "metric": "string", "value": "double", "timestamp": "long", "due": "long"}


def policies() -> Iterator[dict[str, Any]]:
    """Each host has two thresholds, a moving average and a pattern. Every event passes the filter of the last two."""
    for host in range(HOSTS):
        own = f"metrics[host == 'h{host}' and metric == 'cpu'"
        queries = [
            f"from {own} and value > 99] select host, due",
            f"from {own} and value < 0] select host, due",
            f"from {own}]#window.time(10 sec) select host, due having avg(value) > 99 and count() > 1",
            f"from every a = {own}] -> b = {own}] within 10 min select b.host, b.due having b.value > a.value + 500",
        ]
        for kind, query in enumerate(queries):
            yield {"name": f"p{host}-{kind}", "definition": {"value": query + " insert into out"}}


def request_bodies() -> list[str]:
    """One event of each raises an alert, which carries the time at which the request was due."""
    return [
        json.dumps(
            [
                {
                    "host": f"h{host}",
                    "metric": "cpu",
                    "value": 99.5 if host == hot else (host + hot) % 90,
                    "timestamp": "@T",
                    "due": "@D",
                }
                for host in range(EVENTS_PER_REQUEST)
            ]
        )
        for hot in [*range(1, HOSTS), 0]
    ]


def receive(listener: socket.socket, expected: int, results: Connection) -> None:
    """The webhook. It has a process of its own, so that the senders do not delay it."""
    delays: list[float] = []
    peer = listener.accept()[0]
    peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with peer.makefile("rb") as incoming:
        while len(delays) < expected:
            head = b"".join(iter(incoming.readline, b"\r\n")).lower()
            alert = json.loads(incoming.read(int(head.split(b"content-length:")[1].split()[0])))
            delays.append((time.monotonic_ns() - alert["alertData"]["due"]) / 1e6)
            peer.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
    results.send(delays)


def send(server: ErneServer, bodies: list[str], start: int, numbers: range) -> None:
    with closing(server.connect()) as link:
        for number in numbers:
            due = start + number * EVENTS_PER_REQUEST * 10**9 // EVENTS_PER_SECOND
            body = bodies[number % len(bodies)].replace('"@D"', str(due)).replace('"@T"', str(time.time_ns() // 10**6))
            time.sleep(max(due - time.monotonic_ns(), 0) / 1e9)
            server.send("POST", "/rest/streams/metrics", body, connection=link)


def alerts(setting: Setting) -> bool:
    """With five runs it lasts 40 s, and so takes in a checkpoint."""
    requests = 8 * setting.runs * EVENTS_PER_SECOND // EVENTS_PER_REQUEST
    home = setting.directory / "alerts"
    shutil.rmtree(home, ignore_errors=True)
    home.mkdir()
    server = ErneServer(home).start()
    results, their_end = multiprocessing.Pipe()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        receiver = multiprocessing.get_context("fork").Process(
            target=receive, args=(listener, requests, their_end), daemon=True
        )
        receiver.start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    try:
        columns = [{"name": name, "type": kind} for name, kind in COLUMNS.items()]
        hook = {"name": "hook", "type": "Webhook", "policyIds": ["*"], "properties": {"url": url}}
        server.call(
            "POST",
            "/rest/metadata/import",
            {
                "streams": [{"streamId": "metrics", "columns": columns}],
                "policies": list(policies()),
                "publishments": [hook],
            },
        )
        bodies, start = request_bodies(), time.monotonic_ns() + 10**9
        senders = [
            threading.Thread(target=send, args=(server, bodies, start, range(first, requests, SENDERS)))
            for first in range(SENDERS)
        ]
        for sender in senders:
            sender.start()
        for sender in senders:
            sender.join()
        status = server.call("GET", "/rest/metadata/status")
        expect("the stream", status["streams"]["metrics"]["events"], requests * EVENTS_PER_REQUEST)
        expect("the policies", sum(own["alerts"] for own in status["policies"].values()), requests)
        expect("the webhook", results.poll(60), True)
        delays = results.recv()
    finally:
        server.kill()
        receiver.kill()
    print(f"alerts: {requests:,} from {POLICIES:,} policies at {EVENTS_PER_SECOND:,} events/s")
    print(f"  {'median to the webhook, in ms':<38}{statistics.median(delays):8.2f}")
    return report("99th percentile, in ms", statistics.quantiles(delays, n=100)[98], most=MOST_MILLISECONDS)
