"""Erne on Flink beside Flink SQL, on one cluster with two TaskManagers of one slot each."""

import os
import shutil
import statistics
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from bench.feed import DISK, literal, make_feed, query, view
from bench.measure import report, require_same_rows
from bench.systems import Setting
from bench.workloads import WORKLOADS, Workload
from campaign import clusters

LEAST_RATIO = 3
# A cluster as Flink ships it: its own collector, compilers and intervals, and memory for sorting in batch mode.
SETTINGS = {
    "taskmanager.memory.process.size": "3g",
    "taskmanager.memory.managed.fraction": 0.4,
    "heartbeat.interval": "10 s",
    "heartbeat.timeout": "50 s",
    "metrics.fetcher.update-interval": "10 s",
}

READING = "metric STRING, host STRING, `value` DOUBLE, `timestamp` BIGINT, component STRING, site STRING"
ROW_TIME = ", ts AS TO_TIMESTAMP_LTZ(`timestamp`, 3), WATERMARK FOR ts AS ts - INTERVAL '1' SECOND"
# A stream must be ordered by its time attribute, and a batch cannot subtract from that.
SPANS = {
    "streaming": "ts RANGE BETWEEN INTERVAL '4:59.999' MINUTE TO SECOND",
    "batch": "`timestamp` RANGE BETWEEN 299999",
}
# What the feed's table needs beyond its fields, the columns of an alert, and the query.
QUERIES = {
    "threshold": ("", READING, f"SELECT * FROM feed WHERE metric = '{DISK}' AND `value` > 0.9"),
    "window": (
        ROW_TIME,
        "host STRING, metric STRING, mean DOUBLE, n BIGINT, `timestamp` BIGINT",
        """SELECT * FROM (
               SELECT host, metric, AVG(`value`) OVER recent AS mean, COUNT(*) OVER recent AS n, `timestamp` FROM feed
               WINDOW recent AS (PARTITION BY host, metric ORDER BY {span} PRECEDING AND CURRENT ROW))
           WHERE n >= 30 AND mean > 650.0001""",
    ),
}


@dataclass
class Side:
    name: str
    arguments: list[str]
    out: Path
    seconds: list[float] = field(default_factory=list)
    core_seconds: list[float] = field(default_factory=list)
    shuffled_bytes: int = 0

    def run(self, cluster: clusters.Flink) -> None:
        shutil.rmtree(self.out, ignore_errors=True)
        earlier, used = set(cluster.jobs("FINISHED")), core_seconds(cluster)
        command = [os.environ["ERNE"], *self.arguments]
        done = subprocess.run(command, env=cluster.environment, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise SystemExit(f"{self.name} failed:\n{done.stderr}")
        self.core_seconds.append(core_seconds(cluster) - used)
        [job_id] = set(cluster.jobs("FINISHED")) - earlier
        job = cluster.ask(f"/jobs/{job_id}")
        times = [cluster.ask(f"/jobs/{job_id}/vertices/{vertex['id']}/subtasktimes") for vertex in job["vertices"]]
        # Start-up ends when the first task runs.
        begun = min(subtask["timestamps"]["RUNNING"] for own in times for subtask in own["subtasks"])
        self.seconds.append((job["end-time"] - begun) / 1000)
        self.shuffled_bytes = sum(vertex["metrics"]["write-bytes"] for vertex in job["vertices"])


def core_seconds(cluster: clusters.Flink) -> float:
    """What the TaskManagers have used so far."""
    stats = [Path(f"/proc/{worker.running.pid}/stat").read_text() for worker in cluster.workers if worker.running]
    return sum(int(ticks) for text in stats for ticks in text.rpartition(")")[2].split()[11:13]) / os.sysconf(
        "SC_CLK_TCK"
    )


def split_feed(directory: Path, rows: int) -> Path:
    """Two files in the order of time, as two partitions would be. Each has readings of every host."""
    halves = directory / f"readings-{rows}-halves"
    if not halves.exists():
        unfinished = halves.with_suffix(".part")
        unfinished.mkdir(exist_ok=True)
        for half in range(2):
            chosen = f"FROM feed WHERE hash(host, metric) % 2 = {half}"
            query(f"{view(make_feed(directory, rows))} COPY ({chosen}) TO {literal(unfinished / f'{half}.json')}")
        unfinished.rename(halves)
    return halves


def sides_of(workload: Workload, feed: Path, directory: Path) -> list[Side]:
    job, out = directory / "flink.conf", directory / "flink-erne"
    job.write_text(workload.job())
    variables = [f"--variable={pair}" for pair in ("threads=2", f"feed={feed}", f"out={out}")]
    sides = [Side("Erne on Flink", ["run", "--engine", "flink", "-c", str(job), *variables], out)]
    more, columns, select = QUERIES[workload.name]
    for mode, span in SPANS.items():
        script, out = directory / f"flink-{mode}.sql", directory / f"flink-{mode}"
        files = "WITH ('connector' = 'filesystem', 'format' = 'json', 'path' = {})"
        script.write_text(f"""
            SET 'execution.runtime-mode' = '{mode}';
            SET 'parallelism.default' = '2';
            SET 'pipeline.object-reuse' = 'true';
            CREATE TABLE feed ({READING}{more}) {files.format(literal(feed))};
            CREATE TABLE alerts ({columns}) {files.format(literal(out))};
            INSERT INTO alerts {select.format(span=span)};""")
        sides.append(Side(f"Flink SQL, {mode}", ["submit", "flink-sql", str(script)], out))
    return sides


def compare(workload: Workload, sides: list[Side], rows: int) -> bool:
    own, *peers = (f"(SELECT {workload.compared} FROM read_json({literal(side.out / '[!.]*')}))" for side in sides)
    alerts = min(require_same_rows(own, peer, f"{workload.name}: Erne and Flink SQL differ") for peer in peers)
    print(f"{workload.name} on Flink: {alerts:,} alerts from {rows:,} rows, the same as Flink SQL's")
    seconds = [statistics.median(side.seconds) for side in sides]
    for side, time in zip(sides, seconds, strict=True):
        rate = rows / statistics.median(side.core_seconds)
        shuffled = f"{side.shuffled_bytes / rows:6.1f} bytes a row shuffled"
        print(f"  {side.name:<38}{time:8.2f} s {rate:12,.0f} rows/s a core {shuffled}")
    return report("speed against the faster Flink SQL", min(seconds[1:]) / seconds[0], least=LEAST_RATIO)


def flink(setting: Setting) -> bool:
    rows, directory, verdicts = setting.rows * 2, setting.directory.resolve(), []
    feed = split_feed(directory, rows)
    with clusters.flink(slots=1, jvm="", settings=SETTINGS) as cluster:
        for workload in (workload for workload in WORKLOADS if workload.name in QUERIES):
            sides = sides_of(workload, feed, directory)
            # Java compiles as it goes, which is start-up too. A single run only checks the answers.
            for side in sides_of(workload, feed, directory) if setting.runs > 1 else []:
                side.run(cluster)
            for side in sides * setting.runs:
                side.run(cluster)
                print(f"{workload.name}, {side.name}: {side.seconds[-1]:.2f} s", file=sys.stderr)
            verdicts.append(compare(workload, sides, rows))
    return all(verdicts)
