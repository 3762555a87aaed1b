"""The entity store: metric points through the sink, look-ups and queries, and a group-by beside SQLite."""

import csv
import random
import shutil
import sqlite3
import statistics
import time
import urllib.parse
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

from bench.feed import literal, query
from bench.measure import report
from bench.systems import Setting, expect
from campaign.erne_server import ErneServer

HOSTS, METRICS = 100, 20
START, MINUTE, DAY = 1_935_792_000_000, 60_000, 86_400_000
LEAST_POINTS_PER_SECOND = 300_000
MOST_LOOK_UP_MILLISECONDS = 2
MOST_QUERY_MILLISECONDS = 50
READING = {
    "partition": ["metric"],
    "tags": ["metric", "host", "site"],
    "fields": {"value": "double", "serial": "long"},
    "indexes": [{"name": "by_serial", "columns": ["serial"]}],
}


def make_points(directory: Path, points: int) -> Path:
    """Each host reports each metric once a minute, which is the interval of Eagle's metrics."""
    path = directory / f"points-{points}.csv"
    if not path.exists():
        host = f"i // {METRICS} % {HOSTS}"
        columns = f"""'metric-' || i % {METRICS} AS metric, {START} + i // {HOSTS * METRICS} * {MINUTE} AS timestamp,
            'host-' || {host} AS host, 'site-' || {host} % 4 AS site, hash(i) % 10000 / 100 AS value, i AS serial"""
        query(f"COPY (SELECT {columns} FROM range({points}) t(i)) TO {literal(path)}")
    return path


def load(server: ErneServer, points: Path, columns: str, sink: str, rows: int) -> float:
    """Returns the points a second, from the submission until all are on disk."""
    fields = "metric = string, timestamp = bigint, host = string, site = string, value = double, serial = bigint"
    source = f'path = "{points.resolve()}", file_format_type = csv, csv_use_header_line = true'
    source += f", schema {{ fields {{ {fields} }} }}"
    job = f"""env {{ checkpoint.interval = 1s }}\nsource {{ LocalFile {{ {source} }} }}
        transform {{ Sql {{ query = "SELECT {columns} FROM points" }} }}\nsink {{ Entity {{ {sink} }} }}"""
    started = time.perf_counter()
    ended = server.await_end(server.submit(job), patience=3600)
    expect("the sink", ended["metrics"]["SinkCommittedCount"], str(rows))
    return rows / (time.perf_counter() - started)


def timed(server: ErneServer, targets: Iterable[str], is_right: Callable[[Any], bool]) -> float:
    """The median in milliseconds, as a client with an open connection sees it."""
    times = []
    with closing(server.connect()) as link:
        for target in targets:
            started = time.perf_counter()
            reply = server.send("GET", target, connection=link)
            times.append((time.perf_counter() - started) * 1000)
            expect(target, reply.status == 200 and is_right(reply.json()["obj"]), True)
    return statistics.median(times)


def asking(text: str, **parameters: object) -> str:
    return "/rest/entities?" + urllib.parse.urlencode(
        {"query": text, "startTime": START, "endTime": START + 99 * DAY} | parameters
    )


def look_ups(server: ErneServer, rows: int) -> list[bool]:
    dice = random.Random(1)
    minutes = rows // (HOSTS * METRICS)
    metrics = [f"metric-{number}" for number in range(METRICS)]
    pages = [
        asking(
            "GenericMetricService[]{*}",
            metricName=dice.choice(metrics),
            endTime=START + dice.randint(1, minutes) * MINUTE,
        )
        for _ in range(200)
    ]
    keys = [server.call("GET", page + "&pageSize=1")["obj"][0]["encodedRowkey"] for page in pages]
    dice.shuffle(keys)
    by_key = timed(
        server,
        (f"/rest/entities/rowkey?serviceName=GenericMetricService&value={key}" for key in keys),
        lambda found: len(found) == 1,
    )
    by_index = timed(
        server,
        (asking(f"Reading[@serial={dice.randrange(rows)}]{{*}}") for _ in range(200)),
        lambda found: len(found) == 1,
    )
    page = timed(server, pages[:40], lambda found: len(found) >= HOSTS)
    day = {"timeSeries": "true", "intervalmin": 5, "endTime": START + DAY}
    days = (asking("GenericMetricService[]<>{avg(value),count}", metricName=metric, **day) for metric in metrics)
    series = timed(server, days, lambda found: sum(found[0]["value"][1]) == min(minutes, 1440) * HOSTS)
    return [
        report("a look-up by rowkey, in ms", by_key, most=MOST_LOOK_UP_MILLISECONDS),
        report("a look-up by index, in ms", by_index, most=MOST_LOOK_UP_MILLISECONDS),
        report("a page of 10,000, in ms", page, most=MOST_QUERY_MILLISECONDS),
        report("one metric's day as a series, in ms", series, most=MOST_QUERY_MILLISECONDS),
    ]


def group_by(server: ErneServer, points: Path, runs: int) -> bool:
    with closing(sqlite3.connect(server.home / "peer.sqlite")) as peer, points.open() as lines:
        peer.execute("CREATE TABLE points (metric text, timestamp int, host text, site text, value real, serial int)")
        peer.executemany(
            "INSERT INTO points VALUES (?, ?, ?, ?, ?, ?)", (row for row in csv.reader(lines) if row[0] != "metric")
        )
        peer.commit()
        times = []
        for _ in range(runs):
            started = time.perf_counter()
            wanted = peer.execute("SELECT host, count(*), avg(value), max(value) FROM points GROUP BY host").fetchall()
            times.append(time.perf_counter() - started)

    def is_right(groups: Any) -> bool:
        pairs = list(zip(groups, wanted, strict=True))
        return all(
            group["key"] == [row[0]] and all(abs(a - b) < 1e-9 for a, b in zip(group["value"], row[1:], strict=True))
            for group, row in pairs
        )

    seconds = timed(server, [asking("Reading[]<@host>{count,avg(value),max(value)}")] * runs, is_right) / 1000
    peer_seconds = statistics.median(times)
    print(
        f"  a group-by of all rows takes {seconds:.2f} s, and in SQLite {sqlite3.sqlite_version} {peer_seconds:.2f} s"
    )
    return report("speed against SQLite", peer_seconds / seconds, least=1)


def entities(setting: Setting) -> bool:
    rows = max(setting.rows * 5 // (HOSTS * METRICS), 1) * HOSTS * METRICS
    points, home = make_points(setting.directory, rows), setting.directory / "entities"
    shutil.rmtree(home, ignore_errors=True)
    home.mkdir()
    server = ErneServer(home).start()
    try:
        print(f"entities: {rows:,} points, as metrics and again as a type with an index")
        rate = load(server, points, "metric, timestamp, host, site, value", "", rows)
        server.declare("Reading", **READING)
        indexed = load(server, points, "*", "service = Reading", rows)
        print(f"  the sink stores {rate:,.0f} points/s, and {indexed:,.0f} with the index")
        verdicts = [report("that against 300,000", rate / LEAST_POINTS_PER_SECOND, least=1)]
        verdicts += [*look_ups(server, rows), group_by(server, points, setting.runs)]
        status = Path(f"/proc/{server.process.pid if server.process else 0}/status").read_text()
        print(f"  the server's peak is {int(status.split('VmHWM:')[1].split()[0]) / 1024:.0f} MiB")
    finally:
        server.kill()
        shutil.rmtree(home)
    return all(verdicts)
