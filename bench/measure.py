"""Runs one workload on both engines, and checks that they agree."""

import os
import shutil
import statistics
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from bench.feed import literal, query, view
from bench.workloads import Workload

# Allocators do not give the same peak twice.
MOST_MEMORY_GROWTH = 1.15


def report(name: str, value: float, least: float | None = None, most: float | None = None) -> bool:
    met = (least is None or value >= least) and (most is None or value <= most)
    target = f"at least {least}" if least is not None else f"at most {most}"
    print(f"  {name:<38}{value:8.2f}   {target:<14} {'met' if met else 'MISSED'}")
    return met


def require_same_rows(own: str, peer: str, complaint: str) -> int:
    """Takes two queries in brackets, and returns the number of their rows."""
    differences = f"({own} EXCEPT ALL {peer}) UNION ALL ({peer} EXCEPT ALL {own})"
    [wrong] = query(f"SELECT count(*) AS n, min(d)::VARCHAR AS example FROM ({differences}) d")
    if wrong["n"]:
        raise SystemExit(f"{complaint} in {wrong}")
    return int(query(f"SELECT count(*) AS n FROM {peer}")[0]["n"])


@dataclass
class Runs:
    """Whole processes, start-up included."""

    times: list[float] = field(default_factory=list)
    mebibytes: float = 0
    output_bytes: int = 0

    @property
    def seconds(self) -> float:
        return statistics.median(self.times)

    def add(self, command: list[str], cores: int, out: Path) -> None:
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
        launcher = [sys.executable, "-IS", str(Path(__file__).with_name("launch.py")), str(cores)]
        done = subprocess.run([*launcher, *command], capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise SystemExit(f"{command[0]} failed:\n{done.stderr}")
        seconds, mebibytes = map(float, done.stdout.split()[-2:])
        self.times.append(seconds)
        self.mebibytes = max(self.mebibytes, mebibytes)
        self.output_bytes = sum(path.stat().st_size for path in out.rglob("*") if path.is_file())


@dataclass
class Measurement:
    workload: Workload
    feed: Path
    directory: Path
    peer: Runs = field(default_factory=Runs)
    one: Runs = field(default_factory=Runs)
    two: Runs = field(default_factory=Runs)

    def output(self, name: str) -> Path:
        return self.directory / f"{self.workload.name}-{name}"

    def run_erne(self, runs: Runs, threads: int, feed: Path, name: str) -> None:
        job = self.directory / f"{self.workload.name}.conf"
        job.write_text(self.workload.job())
        variables = [
            f"--variable={pair}" for pair in (f"threads={threads}", f"feed={feed}", f"out={self.output(name)}")
        ]
        runs.add([os.environ["ERNE"], "run", "-c", str(job), *variables], threads, self.output(name))

    def run_round(self) -> None:
        subprocess.run(["cat", self.feed], stdout=subprocess.DEVNULL, check=True)  # into the page cache
        out = self.output("peer")
        if self.workload.policy:
            target = literal(out / "out.json")
        elif self.workload.cleaning:
            target = f"{literal(out / 'out.parquet')} (FORMAT parquet, COMPRESSION snappy)"
        else:
            target = f"{literal(out)} (FORMAT parquet, COMPRESSION snappy, PARTITION_BY (site))"
        script = self.directory / f"{self.workload.name}.sql"
        script.write_text(f"SET threads = 1; {view(self.feed)} COPY ({self.workload.sql}) TO {target};")
        self.peer.add(["duckdb", "-bail", "-f", str(script)], 1, out)
        self.run_erne(self.one, 1, self.feed, "one")
        self.run_erne(self.two, 2, self.feed, "two")

    def verify(self) -> int:
        """Returns the number of rows, once all three runs have given the same ones."""
        pattern = "*.json" if self.workload.policy else "**/*.parquet"
        peer, *own = (
            f"(SELECT {self.workload.compared} FROM {literal(self.output(name) / pattern)})"
            for name in ("peer", "one", "two")
        )
        return min(require_same_rows(answer, peer, f"{self.workload.name}: Erne and DuckDB differ") for answer in own)
