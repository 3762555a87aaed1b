"""Fuzzes Erne's parsers with libFuzzer, under AddressSanitizer and UndefinedBehaviorSanitizer."""

import argparse
import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

from campaign import databases
from campaign.fuzz_seeds import ROOT, TARGETS, write_seeds

HOME = ROOT / "build/fuzz"


def seed(target: str) -> Path:
    """The corpus stays, and grows from one campaign to the next."""
    corpus = HOME / "corpus" / target
    if not corpus.exists():
        with {"binlog": databases.mysql, "pgoutput": databases.postgres}.get(target, nullcontext)() as server:
            write_seeds(target, corpus, server)
    return corpus


def was_held_up(target: str, log: str) -> bool:
    """libFuzzer goes by the wall clock, so on a busy machine it takes a quick input for an endless one."""
    blamed = re.search(r"Test unit written to (\S+-timeout-\w+)", log)
    if not blamed:
        return False
    command = ["prlimit", "--cpu=5", str(HOME / "bin/erne_fuzz"), blamed[1]]
    again = subprocess.run(command, env=os.environ | {"ERNE_FUZZ_TARGET": target}, capture_output=True, check=False)
    if again.returncode == 0:
        Path(blamed[1]).unlink()
    return again.returncode == 0


def run_for(seconds: float, process: subprocess.Popen[bytes]) -> float:
    """Stops it once it has had so much of a processor, so that a busy machine does no less. Returns what it had."""
    used = 0.0
    while process.poll() is None:
        ticks = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        used = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
        if used >= seconds:
            process.send_signal(signal.SIGUSR1)
        time.sleep(0.5)
    return used


def fuzz(target: str, seconds: float) -> bool:
    log, corpus = HOME / f"{target}.log", seed(target)
    used, inputs = 0.0, 0
    while used < seconds:
        command = [f"{HOME}/bin/erne_fuzz", str(corpus), f"-artifact_prefix={HOME}/{target}-", "-max_len=4096"]
        command += ["-timeout=30", "-rss_limit_mb=2048", "-print_final_stats=1"]
        with log.open("w") as output:
            process = subprocess.Popen(command, stderr=output, env=os.environ | {"ERNE_FUZZ_TARGET": target})
        used += run_for(max(seconds - used, 1), process)
        text = log.read_text(errors="replace")
        if process.returncode != 0 and not was_held_up(target, text):
            print(f"{target}: FAILED after {used:.0f} s; see {log}", flush=True)
            return False
        inputs += int(re.findall(r"number_of_executed_units: (\d+)", text)[-1])
    print(f"{target}: {inputs:,} inputs in {used:.0f} s, {re.findall(r'cov: (\d+)', text)[-1]} edges", flush=True)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", choices=TARGETS, help="all by default")
    parser.add_argument("--minutes", type=float, default=10, help="of one processor, for each target")
    arguments = parser.parse_args()
    with ThreadPoolExecutor(int(os.environ.get("ERNE_JOBS", len(os.sched_getaffinity(0))))) as pool:
        passed = list(pool.map(lambda target: fuzz(target, arguments.minutes * 60), arguments.targets or TARGETS))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
