import os
import random
import shutil
import subprocess
import sys

import pytest
from harness import ERNE, ROOT, counter, file_sink, job

from campaign.output import Output
from campaign.trial import BUCKETS, Trial

STATE = ("--state", "state")
PRELOAD = {
    "LD_PRELOAD": str(ERNE.with_name("liberne_disk_faults.so")),
    "ASAN_OPTIONS": "verify_asan_link_order=0:allow_user_poisoning=0",
}


def test_the_crash_campaign(full):
    command = [sys.executable, "-m", "campaign", "--kills", "1000" if full else "100"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("call", ["fsync", "write"])
def test_a_failure_of_any_write_or_fsync_loses_nothing(work, call):
    sinks = file_sink(options="plugin_input = rows, committed_output = files, batch_size = 40, roll_age = 1h")
    sinks += "\n" + file_sink(options="plugin_input = files", path="notices")
    env = "checkpoint.interval = 20, read_limit.rows_per_second = 1500, job.retry.interval.seconds = 0"
    retried = 0
    for number in range(1, 45 if call == "fsync" else 15):
        for name in ("out", "notices", "state"):
            shutil.rmtree(work.path / name, ignore_errors=True)
        text = job(counter(100, "plugin_output = rows"), sinks, env=env)
        done = work.run(text, *STATE, status=None, env={**os.environ, **PRELOAD, "DISK_FAULT": f"{call}:{number}"})
        retried += "retry 1 of 3" in done.stderr
        if done.returncode != 0:
            work.run(text, *STATE)
        assert work.ids() == list(range(1, 101)), number
        assert sorted(notice["path"] for notice in work.rows("notices")) == [str(path) for path in work.files()], number
    assert retried >= 8


class Disk:
    """Takes away all that no fsync had made durable, by the journal that the preloaded library keeps."""

    def __init__(self, root, journal, dice):
        self.root, self.journal, self.dice, self.pins = root, journal, dice, []
        self.settle()

    def settle(self):
        """What there is now is durable."""
        shutil.rmtree(self.journal, ignore_errors=True)
        self.journal.mkdir()
        while self.pins:
            os.close(self.pins.pop())
        for path in [self.root, *self.root.rglob("*")]:
            record = self.journal / str(path.stat().st_ino)
            if path.is_dir():
                self.pins.append(os.open(path, os.O_PATH))
                record.write_text(
                    "".join(f"{'fd'[own.is_dir()]} {own.stat().st_ino} {own.name}\n" for own in path.iterdir())
                )
            elif not record.exists():
                record.write_text(str(path.stat().st_size))
                record.with_suffix(".bytes").hardlink_to(path)

    def durable(self, inode):
        record = self.journal / str(inode)
        return record.read_text() if record.exists() else ""

    def rebuild(self, directory, inode, only=None):
        directory.mkdir(exist_ok=True)
        for kind, own, name in (line.split(" ", 2) for line in self.durable(inode).splitlines()):
            if kind == "d":
                self.rebuild(directory / name, own)
            elif only is None and (self.journal / f"{own}.bytes").exists():
                (directory / name).hardlink_to(self.journal / f"{own}.bytes")

    def cut_power(self):
        """Names are either all as they were last flushed, or all as they are, as after a journal's commit."""
        if self.dice.random() < 0.7:
            for directory in [path for path in self.root.iterdir() if path.is_dir()]:
                shutil.rmtree(directory)
            self.rebuild(self.root, self.root.stat().st_ino, only="directories")
        for path in self.root.glob("*/**/*"):
            if path.is_file():
                os.truncate(path, min(path.stat().st_size, int(self.durable(path.stat().st_ino) or 0)))
        self.settle()


@pytest.mark.parametrize(("form", "buckets"), list(zip(["json", "parquet", "csv.gz", "json"], BUCKETS, strict=True)))
def test_power_cuts_lose_only_what_was_never_promised(work, postgres, full, form, buckets):
    for seed in range(10 if full else 1):
        root = work.path / str(seed)
        root.mkdir()
        disk = Disk(root, work.path / "journal", random.Random(seed))
        environment = {**PRELOAD, "DISK_JOURNAL": str(disk.journal)}
        trial = Trial(
            random.Random(f"{seed} {buckets}"),
            form,
            buckets,
            Output(root),
            postgres.new_database(),
            environment,
            disk.cut_power,
        )
        trial.run()
        assert trial.kills.total() >= 5
        disk.cut_power()
        trial.look()
