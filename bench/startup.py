"""The whole of a small job: the README's example, with its policies, Parquet files and their flushes to disk."""

import os
from pathlib import Path

from bench.measure import Runs, report
from bench.systems import Setting, expect

MOST_MILLISECONDS = 100
EXAMPLE = Path("examples/alerts.conf")


def startup(setting: Setting) -> bool:
    job = setting.directory / "startup.conf"
    job.write_text(EXAMPLE.read_text().replace('"out/metrics"', f'"{setting.out}"'))
    runs = Runs()
    for _ in range(5 * setting.runs):
        setting.run(runs, [os.environ["ERNE"], "run", "-c", str(job)])
        expect("startup", len(list(setting.out.glob("*/*.parquet"))), 3)
    print(f"startup: {EXAMPLE} from its start to its exit, in {runs.mebibytes:.0f} MiB")
    return report("milliseconds", runs.seconds * 1000, most=MOST_MILLISECONDS)
