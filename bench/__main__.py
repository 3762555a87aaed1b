"""Makes a feed, runs each workload on Erne and DuckDB in turn, checks the answers, and compares with the targets."""

import argparse
import os
import sys
from pathlib import Path

from bench import alerts, console, entities, flink, latency, startup, systems
from bench.feed import make_feed
from bench.measure import MOST_MEMORY_GROWTH, Measurement, Runs, report
from bench.workloads import WORKLOADS

OTHERS = systems.BENCHMARKS | {
    "startup": startup.startup,
    "entities": entities.entities,
    "alerts": alerts.alerts,
    "console": console.console,
    "flink": flink.flink,
}
LEAST_SCALING = 1.5
MOST_FILE_RATIO = 1.2
MOST_DELAY_MILLISECONDS = 5
MOST_COST_OF_NOTICES = 1.05


def judge(measured: Measurement, others: dict[str, Measurement], longer_feed: Path | None) -> bool:
    workload, peer, one, two = measured.workload, measured.peer, measured.one, measured.two
    print(f"{workload.name}: {measured.verify():,} rows, the same as DuckDB's")
    for name, runs in (("DuckDB, 1 core", peer), ("Erne, 1 core", one), ("Erne, 2 cores", two)):
        print(f"  {name:<38}{runs.seconds:8.2f} s {runs.mebibytes:5.0f} MiB")
    met = [report("2 cores against 1", one.seconds / two.seconds, least=LEAST_SCALING)] if workload.is_main else []
    if workload.times_duckdb:
        met.append(report("speed against DuckDB", peer.seconds / one.seconds, least=workload.times_duckdb))
    if workload.times_threshold:
        met.append(
            report(
                "time against Erne's threshold",
                one.seconds / others["threshold"].one.seconds,
                most=workload.times_threshold,
            )
        )
    if workload.announces:
        met.append(
            report("time against plain landing", one.seconds / others["land"].one.seconds, most=MOST_COST_OF_NOTICES)
        )
    elif workload.name == "land":
        met.append(report("size of files against DuckDB", one.output_bytes / peer.output_bytes, most=MOST_FILE_RATIO))
    met.append(report("peak MiB", max(one.mebibytes, two.mebibytes), most=workload.most_mebibytes))
    if longer_feed and workload.is_main:
        longer = Runs()
        measured.run_erne(longer, 1, longer_feed, "longer")
        met.append(
            report("peak on ten times the feed, against 1x", longer.mebibytes / one.mebibytes, most=MOST_MEMORY_GROWTH)
        )
    return all(met)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    known = [workload.name for workload in WORKLOADS] + list(OTHERS)
    parser.add_argument("workloads", nargs="*", help="from " + ", ".join(known))
    parser.add_argument("--rows", type=int, default=4_000_000, help="rows in the feed")
    parser.add_argument("--runs", type=int, default=5, help="runs of which the median counts")
    parser.add_argument(
        "--long", action="store_true", help="also measure memory on ten times the feed, which takes 7 GB"
    )
    parser.add_argument(
        "--answers-only", action="store_true", help="fail on a wrong answer, and not on a missed target"
    )
    parser.add_argument("--directory", type=Path, default=Path("build/bench"), help="where feeds and outputs are kept")
    arguments = parser.parse_args()
    if unknown := set(arguments.workloads) - set(known):
        parser.error(f"there is no workload {', '.join(unknown)}")

    directory = arguments.directory
    directory.mkdir(parents=True, exist_ok=True)
    print("Making the feeds", file=sys.stderr)
    names = set(arguments.workloads or known)
    if names - set(OTHERS):
        names.add("threshold")
    chosen = [
        workload
        for workload in WORKLOADS
        if workload.name in names or (workload.name == "land" and "announce" in names)
    ]
    measurements = [
        Measurement(workload, make_feed(directory, arguments.rows, workload.feed), directory) for workload in chosen
    ]
    longer_feed = make_feed(directory, arguments.rows * 10) if arguments.long and chosen else None
    # Erne's checkpoints would otherwise wait for the disk to take the feeds.
    os.sync()
    # Rounds go over all workloads, so that a slow spell of the machine falls on both sides of every ratio.
    for number in range(1, arguments.runs + 1):
        print(f"Round {number} of {arguments.runs}", file=sys.stderr)
        for measurement in measurements:
            measurement.run_round()
    by_name = {measurement.workload.name: measurement for measurement in measurements}
    verdicts = [judge(measurement, by_name, longer_feed) for measurement in measurements]
    if not arguments.workloads:
        os.sync()
        median, worst = latency.measure(directory, seconds=2 * arguments.runs)
        print(f"delay of an alert at {latency.EVENTS_PER_SECOND:,} events/s: {median:.2f} ms in the median")
        verdicts.append(report("99th percentile, in ms", worst, most=MOST_DELAY_MILLISECONDS))
    setting = systems.Setting(directory, arguments.rows // 2, arguments.runs, arguments.long)
    verdicts += [measure(setting) for name, measure in OTHERS.items() if name in names]
    return 0 if all(verdicts) or arguments.answers_only else 1


if __name__ == "__main__":
    sys.exit(main())
