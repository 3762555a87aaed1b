"""The console on a full server: how long each view takes to show its data in Chromium."""

import json
import shutil
import statistics
import subprocess
import time
from pathlib import Path

from bench.measure import report
from bench.systems import Setting
from campaign.erne_server import ErneServer

MOST_SECONDS = 1
BATCH = 10_000
SEVERITIES = ["WARNING"] * 7 + ["CRITICAL", "CRITICAL", "OK"]
# All alerts lie within the day that the views show at first.
SPAN_MILLISECONDS = 23 * 3_600_000


def fill(server: ErneServer, policies: int, alerts: int) -> None:
    columns = [{"name": "host", "type": "string"}, {"name": "value", "type": "double"}]
    query = "from metrics[host == 'h{}' and value > 90] select host, value insert into alerts"
    rules = [{"name": f"p{number}", "definition": {"value": query.format(number)}} for number in range(policies)]
    server.call(
        "POST", "/rest/metadata/import", {"streams": [{"streamId": "metrics", "columns": columns}], "policies": rules}
    )
    now = time.time_ns() // 10**6
    for first in range(0, alerts, BATCH):
        batch = [
            {
                "alertId": f"a{number}",
                "alertTimestamp": now - (alerts - number) * SPAN_MILLISECONDS // alerts,
                "policyId": f"p{number % policies}",
                "severity": SEVERITIES[number * 7919 % 9973 % len(SEVERITIES)],
                "alertSubject": f"h{number % policies} is too busy",
                "alertBody": "Its processors have been over 90% for a while.",
                "alertData": {"host": f"h{number % policies}", "value": 95.5},
                "policyValue": query.format(number % policies),
            }
            for number in range(first, min(first + BATCH, alerts))
        ]
        server.call("POST", "/rest/metadata/alerts/batch", batch)


def console(setting: Setting) -> bool:
    policies, alerts = setting.rows // 200, setting.rows // 2
    if not shutil.which("chromium"):
        raise SystemExit("the benchmark of the console needs chromium on PATH")
    home = setting.directory / "console"
    shutil.rmtree(home, ignore_errors=True)
    home.mkdir()
    server = ErneServer(home).start()
    try:
        fill(server, policies, alerts)
        script = Path(__file__).parents[1] / "console/tests/measure.ts"
        command = ["node", str(script), server.url, *map(str, (policies, alerts, setting.runs))]
        times = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    finally:
        server.kill()
    print(f"console: seconds until a view is complete, with {policies:,} policies and {alerts:,} alerts")
    verdicts = [report(name, statistics.median(seconds), most=MOST_SECONDS) for name, seconds in times.items()]
    return all(verdicts)
