"""Leaves in a new archive here what the program at ERNE stores, for test_stored.py to open with every later one.

python tests/stored/make.py checkpoint-2    a job that is killed between the decision of a checkpoint and its commit
python tests/stored/make.py data-1          a server that is killed with work of every kind unfinished
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path[:0] = [str(HERE.parents[1]), str(HERE.parent / "e2e")]

from alerting import SWITCH, Alerting, Apps, policy, reading, stream  # noqa: E402
from harness import wait_until  # noqa: E402

from campaign.erne_server import ErneServer  # noqa: E402

ROWS = 600


def write_input(home):
    rows = (
        {"id": n, "host": f"h{n % 5}", "value": n * 37 % 100, "time": 1_900_000_000_000 + n * 100} for n in range(ROWS)
    )
    (home / "in").write_text("".join(json.dumps(row) + "\n" for row in rows))
    shutil.copy(HERE / "job.conf", home)


def kill_a_job(home):
    command = [os.environ["ERNE"], "run", "-c", "job.conf", "--state", "state"]
    done = subprocess.run(command, cwd=home, env=os.environ | {"ERNE_CRASH_AT": "decided:4"}, check=False)
    assert done.returncode == -9


def leave_work_unfinished(server, home):
    server.declare("Volume", fields={"used": "double"}, indexes=[{"name": "used", "columns": ["used"]}])
    server.write("Volume", [{"timestamp": n, "tags": {"host": f"h{n}"}, "used": n / 4} for n in range(4)])
    Apps(server).install("SYSTEM_METRIC_APP")
    alerting = Alerting(server).put("streams", stream())
    alerting.put("policies", policy(), policy("switch", SWITCH.replace("within 10 min", "")))
    alerting.publish("hook", "Webhook", {"url": "http://127.0.0.1:1/hook"})
    server.await_end(
        server.submit("source { FakeSource { schema { fields { id = int } } } }, sink { Console {} }", jobId=1)
    )
    # One match is then in a checkpoint, and the other only in the log.
    alerting.post(reading(95), reading(0, "a", "hastate"))
    alerting.restart()
    alerting.post(reading(0, "b", "hastate"), producer="probe", sequence=7)
    server.submit((home / "job.conf").read_text(), jobId=2)
    wait_until(lambda: len(list(home.glob("out/alerts/*.json"))) >= 3)


def kill_a_server(home):
    server = ErneServer(home).start()
    try:
        leave_work_unfinished(server, home)
    finally:
        server.kill()
    # They name this machine, and nothing reads them.
    for log in [*home.glob("server-*.log"), *home.glob("erne-data/entities/LOG*")]:
        log.unlink()


def main(name):
    with tempfile.TemporaryDirectory(prefix="erne-stored-") as directory:
        home = Path(directory)
        write_input(home)
        (kill_a_job if name.startswith("checkpoint") else kill_a_server)(home)
        with tarfile.open(HERE / f"{name}.tar.gz", "x:gz") as archive:
            archive.add(home, ".", filter=lambda member: member.replace(uid=0, gid=0, uname="", gname="", deep=False))


if __name__ == "__main__":
    main(sys.argv[1])
