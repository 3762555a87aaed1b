"""One job, killed until it finishes."""

import json
import os
import random
import re
import signal
import subprocess
import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from campaign.databases import Database
from campaign.output import Output, ids_in

ROWS = 24_000
FORMATS = {
    "json": "json",
    "csv.gz": "csv, compress_codec = gzip, enable_header_write = true",
    "json.zst": "json, compress_codec = zstd",
    "parquet": "parquet, compress_codec = snappy",
    "orc": "orc, compress_codec = zlib",
}
BUCKETS = [
    "",
    "partition_by = [k]",
    'event_time = t, time_bucket = "yyyy-MM-dd--HH", success_file = true',
    'file_name_expression = "same", custom_filename = true',
]
POINTS = [
    "file-begun",
    "file-finished",
    "prepared",
    "checkpoint-written",
    "decided",
    "file-committed",
    "manifest-written",
    "copy-run",
    "copy-committed",
    "committed",
    "notices-written",
    "recorded",
]
S3_POINTS = ["upload-begun", "part-uploaded"]
NOTICE = re.compile(r"INSERT : ([\d-]+), (\S+), \S*, (\d+), (\d+), ")


class BrokenPromiseError(Exception):
    pass


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise BrokenPromiseError(complaint)


@dataclass
class Trial:
    dice: random.Random
    form: str
    buckets: str
    output: Output
    database: Database
    # Its job has these variables, and this runs after each of its deaths.
    environment: dict[str, str] = field(default_factory=dict)
    after_kill: Callable[[], None] = lambda: None
    kills: Counter[str] = field(default_factory=Counter)
    # By id: the path, the rows and the bytes.
    heard: dict[str, tuple[str, int, int]] = field(default_factory=dict)
    seen: dict[str, int] = field(default_factory=dict)

    def job(self) -> str:
        bucket = self.output.bucket
        sink = f"S3File {{ {bucket.options()}\n" if bucket else "LocalFile {"
        rolling = "" if self.form in ("parquet", "orc") else "roll_age = 150ms,"
        return f"""
            env {{ parallelism = {self.dice.randint(1, 3)}, checkpoint.interval = 25, job.retry.times = 0
                   read_limit.rows_per_second = 12000 }}
            source {{ LocalFile {{ plugin_output = rows, path = in.json, file_format_type = json
                                   schema {{ fields {{ id = int, k = int, t = bigint, text = string }} }} }} }}
            sink {{
              {sink} plugin_input = rows, path = data, committed_output = files, batch_size = 1500, {rolling}
                     file_format_type = {FORMATS[self.form]}\n{self.buckets} }}
              Console {{ plugin_input = files }}
              LocalFile {{ plugin_input = files, path = notices, file_format_type = json }}
              Manifest {{ plugin_input = files, path = "{self.output.url("manifests")}", interval = 100ms
                copy {{ {self.database.options()}, table = loaded
                        statement = "INSERT INTO ${{table}} VALUES (${{manifest}})" }} }}
            }}"""

    def run(self) -> None:
        directory = self.output.directory
        rows = ({"id": n, "k": n % 3, "t": n * 1000, "text": f"{self.dice.getrandbits(64):x}"} for n in range(ROWS))
        (directory / "in.json").write_text("".join(json.dumps(row) + "\n" for row in rows))
        self.database.sql("CREATE TABLE loaded (manifest text)")
        while not self.attempt():
            self.after_kill()
            self.look()
        self.look()
        self.verify()

    def attempt(self) -> bool:
        """Returns whether the job finished."""
        directory = self.output.directory
        (directory / "job.conf").write_text(self.job())
        points = POINTS + (S3_POINTS if self.output.bucket else [])
        point = self.dice.choice(points) if self.dice.random() < 0.5 else "at random"
        environment = {**os.environ, **self.environment, "ERNE_CRASH_AT": f"{point}:{self.dice.randint(1, 4)}"}
        command = [os.environ["ERNE"], "run", "-c", "job.conf", "--state", "state"]
        with (
            (directory / "messages").open("w") as messages,
            subprocess.Popen(
                command, cwd=directory, env=environment, stdout=subprocess.PIPE, stderr=messages, text=True
            ) as process,
        ):
            # A slow machine gets more time with each kill, so that the job ends there too.
            patience = self.dice.uniform(0.05, 0.3) * (1 + self.kills.total() / 40) if point == "at random" else 300
            killer = threading.Timer(patience, process.kill)
            killer.start()
            try:
                for line in process.stdout or []:
                    self.hear(line)
                process.wait()
            finally:
                killer.cancel()
                process.kill()
        require(process.returncode in (0, -signal.SIGKILL), (directory / "messages").read_text())
        self.kills[point] += process.returncode != 0
        return process.returncode == 0

    def hear(self, line: str) -> None:
        if found := NOTICE.search(line):
            notice = (found[2], int(found[3]), int(found[4]))
            require(self.heard.setdefault(found[1], notice) == notice, f"two notices have the id {found[1]}")
            try:
                size = len(self.output.read(notice[0]))
            except Exception as failure:
                raise BrokenPromiseError(f"{notice[0]} was announced early") from failure
            require(size == notice[2], f"{notice[0]} was announced with another size")

    def look(self) -> None:
        """What has once been seen or announced must stay as it was."""
        sizes = self.output.sizes("data")
        announced = {path: size for path, _, size in self.heard.values()}
        # A power cut may take back a file whose commit had not finished, and so had not been announced.
        known = announced if self.environment else self.seen | announced
        require(known.items() <= sizes.items(), f"changed or gone: {dict(known.items() - sizes.items())}")
        self.seen = sizes

    def verify(self) -> None:
        files = {path: size for path, size in self.seen.items() if not path.endswith("_SUCCESS")}
        ids = {path: ids_in(path, self.output.read(path)) for path in files}
        counts = Counter(number for own in ids.values() for number in own)
        lost, doubled = ROWS - len(counts.keys() & range(ROWS)), counts.total() - len(counts)
        require((lost, doubled) == (0, 0), f"{lost} rows were lost and {doubled} doubled")

        expected = sorted((path, len(ids[path]), size) for path, size in files.items())
        require(sorted(self.heard.values()) == expected, "the notices that were printed are not those of the files")
        local = Output(self.output.directory)
        stored = [json.loads(line) for path in local.sizes("notices") for line in local.read(path).splitlines()]
        require(
            sorted((row["id"], (row["path"], row["rows"], row["bytes"])) for row in stored)
            == sorted(self.heard.items()),
            "the notices that were stored are not those printed, once each",
        )

        manifests = sorted(self.output.sizes("manifests"))
        entries = [entry for path in manifests for entry in json.loads(self.output.read(path))["entries"]]
        listed = sorted((entry["url"], entry["meta"]["content_length"]) for entry in entries)
        require(listed == sorted(files.items()), "the manifests do not list each file once")
        for table in ("loaded", "erne_loads"):
            require(
                sorted(self.database.sql(f"SELECT manifest FROM {table}")) == manifests,
                f"{table} lacks or repeats a manifest",
            )

        marked = {path.removesuffix("/_SUCCESS") for path in self.seen.keys() - files.keys()}
        require(
            marked == {path.rpartition("/")[0] for path in files if "success_file" in self.buckets},
            "a _SUCCESS is wrong",
        )
        leftovers = [*self.output.sizes("data", hidden=True), *self.output.directory.rglob(".erne-staging")]
        # The one upload that a job cannot know for its own is that of a shared name, begun as it was killed.
        if self.output.bucket and "same" not in self.buckets:
            leftovers += self.output.bucket.uploads()
        require(not leftovers, f"left behind: {leftovers}")
