"""Runs one server with Kafka, change capture, 1,000 policies and S3, while each of those and the server are killed.

The server is killed only in the first and the last sixth of the time, since a new process would hide a leak.
"""

import argparse
import itertools
import json
import random
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

from campaign import broker, databases, servers
from campaign.erne_server import ErneServer
from campaign.soak_flows import Flow, Mirror, Readings

MOST_GROWTH = 1.15
SECONDS_DOWN = 3
SECONDS_TO_CATCH_UP = 300


def footprint(server: ErneServer) -> dict[str, float]:
    assert server.process
    process = Path(f"/proc/{server.process.pid}")
    status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
    state = 0
    for path in server.home.glob("data/**/checkpoint*"):
        with suppress(FileNotFoundError):
            state += path.stat().st_size
    return {
        "memory, MiB": int(status["VmRSS"].split()[0]) / 1024,
        "handles": len(list((process / "fd").iterdir())),
        "threads": int(status["Threads"]),
        "checkpoints, KiB": state / 1024,
    }


def is_flat(samples: list[dict[str, float]]) -> bool:
    """The first quarter is left out, since windows and caches fill in it."""
    quarter = len(samples) // 4
    verdicts = []
    for name in samples[0]:
        early, late = (statistics.median(own[name] for own in samples[n * quarter :][:quarter]) for n in (1, 3))
        verdicts.append(late <= early * MOST_GROWTH)
        print(f"{name}: {early:,.0f} in the second quarter, {late:,.0f} in the last{'' if verdicts[-1] else ', GROWS'}")
    return all(verdicts)


def settles(flows: list[Flow]) -> bool:
    deadline = time.monotonic() + SECONDS_TO_CATCH_UP
    while (faults := [fault for flow in flows for fault in flow.differences()]) and time.monotonic() < deadline:
        time.sleep(2)
    print("\n".join([f"WRONG: {fault}" for fault in faults] or [flow.summary() for flow in flows]))
    return not faults


def keep_writing(flow: Flow, ended: threading.Event) -> None:
    while not ended.wait(0.2):
        flow.write()


def crash(process: servers.Process | None, quiet: threading.Lock) -> None:
    """A write that a database had not answered could not be counted."""
    assert process
    with quiet, process.stopped():
        time.sleep(SECONDS_DOWN)


def disturb(server: ErneServer, peers: list[Callable[[], None]], seconds: float) -> list[dict[str, float]]:
    """Gives the footprints of the server's long life."""
    dice, turns, samples = random.Random(1), itertools.cycle(peers), list[dict[str, float]]()
    kills = {"the server": 0, "its peers": 0}
    began = time.monotonic()
    while (share := (time.monotonic() - began) / seconds) < 1:
        is_long_life = 1 / 6 < share < 5 / 6
        for _ in range(20):
            time.sleep(dice.uniform(0.5, 1.5) * min(1, seconds / 600))
            samples += [footprint(server)] if is_long_life else []
        if not is_long_life:
            server.kill()
            server.start()
            kills["the server"] += 1
        next(turns)()
        kills["its peers"] += 1
    print(", ".join(f"{count} kills of {whom}" for whom, count in kills.items()))
    return samples


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--rows-only", action="store_true", help="for a run that is too short to show growth")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        kafka, minio = stack.enter_context(broker.kafka()), stack.enter_context(servers.minio())
        postgres, mysql = (stack.enter_context(own()).new_database() for own in (databases.postgres, databases.mysql))
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="erne-soak-")))
        (home / "settings.yaml").write_text(json.dumps({"alerts": {"history": "2m"}}))
        options = ["--data", "data", "--settings", "settings.yaml"]
        server = ErneServer(home, options, {"AWS_EC2_METADATA_DISABLED": "true"}).start()
        stack.callback(server.kill)
        bucket = minio.new_bucket()
        mirrors = [Mirror(server, postgres, mysql, bucket), Mirror(server, mysql, postgres, bucket)]
        flows: list[Flow] = [Readings(server, kafka, bucket), *mirrors]
        peers: list[Callable[[], None]] = [
            lambda: crash(kafka.process, threading.Lock()),
            lambda: crash(postgres.process, mirrors[0].quiet),
            lambda: crash(minio.process, threading.Lock()),
            lambda: crash(mysql.process, mirrors[1].quiet),
        ]
        ended = threading.Event()
        with ThreadPoolExecutor() as pool:
            writers = [pool.submit(keep_writing, flow, ended) for flow in flows]
            try:
                samples = disturb(server, peers, arguments.minutes * 60)
            finally:
                ended.set()
        for writer in writers:
            writer.result()
        is_exact = settles(flows)
        if not is_exact:
            print(server.send("GET", "/jobs").text)
        return 0 if (arguments.rows_only or is_flat(samples)) and is_exact else 1


if __name__ == "__main__":
    sys.exit(main())
