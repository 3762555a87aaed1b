import os
import subprocess
import sys

import pytest
from harness import ERNE, ROOT, duckdb


def test_the_benchmark_agrees_with_duckdb_on_a_short_feed(work):
    command = [sys.executable, "-m", "bench", "--rows=150000", "--runs=1", "--answers-only", f"--directory={work.path}"]
    done = subprocess.run(
        command, cwd=ROOT, env={**os.environ, "ERNE": str(ERNE)}, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    assert "land: 150,000 rows, the same as DuckDB's" in done.stdout
    assert done.stdout.count("all of which arrived") == 7
    assert "alerts: 1,600 from 1,000 policies" in done.stdout
    assert done.stdout.count("the same as Flink SQL's") == 2
    assert "with 375 policies and 37,500 alerts" in done.stdout


@pytest.mark.parametrize("parallelism", [1, 2])
def test_the_reference_jobs_give_the_known_answers(work, shared, reference_feed, parallelism):
    bench = shared / "bench"
    common = ["-i", f"input={reference_feed}", "-i", f"parallelism={parallelism}"]
    for name, alerts in {"threshold": 3951, "failover": 22_602, "window": 7692}.items():
        work.erne(
            "run", "-c", bench / "alert.conf", *common, "-i", f"policy={bench / name}.siddhi", "-i", f"output={name}"
        )
        assert len(work.rows(name)) == alerts
    work.erne("run", "-c", bench / "land.conf", *common, "-i", "output=land")
    assert duckdb(f"SELECT count(*) AS n, count(DISTINCT site) AS sites FROM '{work.path}/land/*/*.parquet'") == [
        {"n": 4_000_000, "sites": 4}
    ]
