"""Runs a command on some cores, and prints its seconds and its peak in MiB.

Linux counts a parent's memory into the peak of its child, so this parent is a small process of its own.
"""

import os
import sys
import time

if __name__ == "__main__":
    cores, *command = sys.argv[1:]
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-int(cores) :])
    started = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    print(f"\n{time.perf_counter() - started} {usage.ru_maxrss / 1024}")
    sys.exit(status != 0)
