"""This machine's metrics, audit lines, and replies that a real Hadoop cannot be made to give."""

import os
import shutil
import socket
import time
from pathlib import Path

import pytest
from harness import file_sink, job, wait_until
from monitors import DESCRIPTORS, STREAMING, Application, polled, refusal, stop
from systems import while_running

from campaign.servers import PASSWORD, free_port

LINES = 'LocalFile { path = "audit.log", file_format_type = text }'


def audit_line(src="/data/x", cmd="delete", ugi="ann (auth:SIMPLE)", ip="/192.0.2.7", dst="null", gap="\t"):
    pairs = [
        "allowed=true",
        f"ugi={ugi}",
        f"ip={ip}",
        f"cmd={cmd}",
        f"src={src}",
        f"dst={dst}",
        "perm=null",
        "proto=rpc",
    ]
    return f"2020-03-04 05:06:07,089 INFO FSNamesystem.audit: {gap.join(pairs)}\n"


def test_system_metrics_agree_with_the_machine(work):
    before = time.time() * 1000
    rows = polled(work, "SystemMetrics { site = lab }")
    values = {(row["metric"], row["device"]): row["value"] for row in rows}
    assert len(values) == len(rows)
    assert {(row["host"], row["site"]) for row in rows} == {(socket.gethostname(), "lab")}
    assert {row["group"] for row in rows} == {"cpu", "load", "memory", "disk", "network"}
    assert all(before - 1 <= row["timestamp"] <= time.time() * 1000 for row in rows)
    assert all(0 <= value <= 100 for (name, _), value in values.items() if name.endswith("usage"))
    assert values["system.cpu.cores", "all"] == os.cpu_count()
    assert values["system.memory.total", "all"] == int(Path("/proc/meminfo").read_text().split()[1]) * 1024
    disks = {device: value for (name, device), value in values.items() if name == "system.disk.total"}
    assert disks and all(total == shutil.disk_usage(mount).total for mount, total in disks.items())


def test_a_server_with_folders_shows_only_their_file_systems(serve, work):
    work.write("open/keep", "")
    server = serve(settings={"server": {"jobs": {"folders": ["open"]}}})
    assert (
        server.await_end(server.submit(job("SystemMetrics {}", file_sink(path="open/out"))))["jobStatus"] == "FINISHED"
    )
    rows = work.rows("open/out")
    assert "system.cpu.usage" in {row["metric"] for row in rows}
    assert {Path(row["device"]).stat().st_dev for row in rows if row["metric"] == "system.disk.total"} <= {
        work.path.stat().st_dev
    }


def test_the_system_application(work, server):
    stream = "SYSTEM_METRIC_STREAM"
    app = Application(work, server, "SYSTEM_METRIC_APP", interval="200ms").start()
    wait_until(while_running(app.process, lambda: len({row["timestamp"] for row in work.rows(stream)}) >= 4))
    stop(app.process)
    times = sorted({row["timestamp"] for row in app.events(stream)})
    assert times[-1] - times[0] >= 199 * (len(times) - 1)
    assert [(alert["host"], alert["cores"]) for alert in app.alerts("hostReporting")] == [
        (socket.gethostname(), os.cpu_count())
    ]
    assert app.charts()["Processor"][0]["key"] == [socket.gethostname()]
    later = [*app.events(stream), app.events(stream)[0] | {"timestamp": times[0] + 400_000}]
    for limit, fires in (("-1", True), ("100", False)):
        app.values |= dict.fromkeys(["cpuLimit", "memoryLimit", "diskLimit"], limit)
        assert [bool(app.alerts(name, later)) for name in ("cpuBusy", "memoryFull", "diskFull")] == [fires] * 3


def test_descriptors_are_distinct_and_complete():
    assert len({own["viewPath"] for own in DESCRIPTORS.values()}) == len(DESCRIPTORS) == 6
    for own in DESCRIPTORS.values():
        assert own["version"] == "0.5.1" and own["dashboards"] and own["policies"]
        assert all(len(policy["name"]) <= 24 for policy in own["policies"])
        assert all(needed["type"] in DESCRIPTORS for needed in own.get("dependencies", []))


@pytest.mark.parametrize(
    ("source", "transform", "message"),
    [
        ("SystemMetrics { interval = 5 }", "", "a bare number is milliseconds"),
        ('HadoopJmx { url = "" }', "", "names no daemon"),
        ('HadoopJmx { url = "nn1:9870" }', "", "expected a URL"),
        ('HadoopJmx { url = "http://127.0.0.1:1,http://127.0.0.1:1/jmx" }', "", "twice"),
        ('HadoopJmx { url = "http://127.0.0.1:1", metrics = "(" }', "", "parenthesis"),
        ('YarnApplications { url = "http://127.0.0.1:1", timeout = 0 }', "", "must be above 0"),
        ('MapReduceHistory { url = ["http://127.0.0.1:1", "http://127.0.0.1:2"] }', "", "one history server"),
        (LINES, "HdfsAudit { field = contents }", "did you mean `content`"),
        (LINES, "HdfsAudit { time_zone = Mars }", "Mars"),
        (LINES, 'HdfsAudit { sensitivities { "/a(" = X } }', "parenthesis"),
        (LINES, "HdfsAudit { zones = [a] }", "expected pairs"),
        ("SystemMetrics {}", "HdfsAudit { field = value }", "lines are strings"),
    ],
)
def test_mistakes(work, source, transform, message):
    work.write("audit.log", audit_line())
    assert message in refusal(work, source, transform)


@pytest.mark.parametrize("plugin", ["HadoopJmx", "YarnApplications", "MapReduceHistory"])
def test_a_daemon_that_is_down_fails_a_batch_job_and_shows_no_login(work, plugin):
    place = f"127.0.0.1:{free_port()}"
    messages = refusal(work, f'{plugin} {{ url = "http://ann:{PASSWORD}@{place}?token={PASSWORD}" }}', status=1)
    assert f"cannot reach http://{place}/" in messages and PASSWORD not in messages


def test_a_stream_outlasts_a_daemon_that_is_down(work, web):
    web.answer = lambda _: (
        b'{"beans":[{"name":"Hadoop:service=DataNode,name=A b","X":NaN,"Y":1,"Y":1,"tag.port":2,"Z":{"used":3}}]}'
    )
    source = f'HadoopJmx {{ url = "http://ann:{PASSWORD}@127.0.0.1:{web.port}/jmx?user.name=ann", interval = 100ms }}'

    def ups():
        return [
            row["value"]
            for row in sorted(work.rows(), key=lambda row: row["timestamp"])
            if row["metric"] == "hadoop.jmx.up"
        ]

    with web.stopped():
        process = work.start(job(source, file_sink(), env=STREAMING))
        wait_until(while_running(process, lambda: ups()[:3] == [0, 0, 0]))
    wait_until(while_running(process, lambda: ups()[-1] == 1))
    messages = stop(process)
    assert messages.count("each poll tries again") == 1 and PASSWORD not in messages + work.text()
    assert {row["metric"] for row in work.rows()} == {
        "hadoop.jmx.up",
        "hadoop.datanode.ab.y",
        "hadoop.datanode.ab.z.used",
    }
    assert web.calls[0].query == {"user.name": "ann"} and web.calls[0].headers["Authorization"].startswith("Basic ")
    web.answer = lambda _: b"<html>"
    assert "is not JSON with `beans`" in refusal(work, source, status=1)


def test_jobs_that_reach_the_history_late_are_given_once(work, web):
    now = int(time.time() * 1000)
    jobs = [{"id": "b", "startTime": now - 5000, "finishTime": now - 1000}]
    counters = [
        {
            "name": f"HDFS_{name}",
            "totalCounterValue": 3 * count,
            "mapCounterValue": 2 * count,
            "reduceCounterValue": count,
        }
        for name, count in {"READ_OPS": 6, "LARGE_READ_OPS": 1, "WRITE_OPS": 2, "BYTES_READ": 99}.items()
    ]
    details = {
        "job": {"mapsCompleted": 2, "reducesCompleted": 1, "avgMapTime": 500, "avgReduceTime": 2000},
        "jobCounters": {
            "counterGroup": [{"counterGroupName": "org.apache.hadoop.mapreduce.FileSystemCounter", "counter": counters}]
        },
        "conf": {},
    }
    web.answer = lambda call: {"jobs": {"job": jobs}} if call.query else {"historyInfo": {}} | details
    text = job(
        f'MapReduceHistory {{ url = "http://127.0.0.1:{web.port}", interval = 100ms, since = 1h }}',
        file_sink(),
        env=STREAMING,
    )
    process = work.start(text, "--state", "state")
    wait_until(while_running(process, work.rows))
    process.kill()
    process.wait()
    rates = {name: value for name, value in work.rows()[0].items() if "Ops" in name}
    assert rates == {
        "totalOpsPerSecond": 6,
        "mapOpsPerSecond": 16,
        "reduceOpsPerSecond": 4,
        "avgOpsPerTask": 8,
        "avgOpsPerMap": 8,
        "avgOpsPerReduce": 8,
    }
    # The server gives no details of these, and one is older than `since`.
    details.clear()
    jobs += [
        {"id": "a", "finishTime": now - 60_000},
        {"id": "c", "finishTime": now - 1000},
        {"id": "old", "finishTime": now - 7_200_000},
    ]
    process = work.start(text, "--state", "state")
    wait_until(while_running(process, lambda: len(work.rows()) >= 3))
    asked = len(web.calls)
    wait_until(lambda: len(web.calls) > asked + 3)
    assert "lack details that the history server did not give: 2" in stop(process)
    assert sorted(row["jobId"] for row in work.rows()) == ["a", "b", "c"]


def test_audit_lines(work):
    lines = [
        audit_line(ugi="ann@EXAMPLE.COM (auth:KERBEROS)", src="/a b/c d", gap=" "),
        audit_line(
            ugi="bo (auth:PROXY) via hive/h@EXAMPLE.COM (auth:KERBEROS)", ip="edge/192.0.2.8:4711", src="/x dst=/y"
        ),
        audit_line(
            ugi="hive/h@EXAMPLE.COM (auth:KERBEROS)",
            ip="/2001:db8:0:0:0:0:0:1",
            cmd="rename (options=[TO_TRASH])",
            dst="/t",
        ),
        audit_line(ip="null", src="null", cmd="safemode_get"),
    ]
    work.write("audit.log", "".join(lines))
    rows = polled(work, LINES, 'HdfsAudit { time_zone = "+01:00", zones { "192.0.2.7" = OFFICE, 192.0.2.8 = EDGE } }')
    assert {row["timestamp"] for row in rows} == {1583294767089}
    assert [(row["user"], row["host"], row["cmd"], row["src"], row["dst"], row["securityZone"]) for row in rows] == [
        ("ann", "192.0.2.7", "delete", "/a b/c d", None, "OFFICE"),
        ("bo", "192.0.2.8", "delete", "/x dst=/y", None, "EDGE"),
        ("hive", "2001:db8:0:0:0:0:0:1", "rename", "/data/x", "/t", "NA"),
        ("ann", None, "safemode_get", None, None, "NA"),
    ]


def test_a_sensitivity_covers_what_lies_below(work):
    expected = {
        "/data/pay": "PAY",
        "/DATA/Pay/2031/a": "PAY",
        "//data/x/../pay/": "PAY",
        "/.reserved/raw/data/pay/a": "PAY",
        "/data/pay/open/a": "OPEN",
        "/data/payment": "NA",
        "/data": "NA",
        "/data/.*": "NA",
        "/home/ann/id.key": "KEY",
    }
    work.write("audit.log", "".join(map(audit_line, expected)))
    rules = r'sensitivities { "/data/pay" = PAY, "/data/pay/open/" = OPEN, ".*\\.(key|pem)" = KEY }'
    assert {row["src"]: row["sensitivityType"] for row in polled(work, LINES, f"HdfsAudit {{ {rules} }}")} == expected


def test_other_lines_are_bad_rows(work):
    good = audit_line()
    work.write(
        "audit.log",
        good + "\tat some.Trace\n" + good[:100] + "\n" + good.replace("-03-", "-13-") + good.replace("true", "yes"),
    )
    messages = refusal(work, LINES, "HdfsAudit {}", status=1)
    assert "audit.log:2" in messages and "dead_letter_output" in messages
    sinks = file_sink(options="plugin_input = good") + "\n" + file_sink(options="plugin_input = bad", path="bad")
    work.run(job(LINES, sinks, "HdfsAudit { plugin_output = good, dead_letter_output = bad }"))
    assert len(work.rows()) == 1 and [row["position"][-1] for row in work.rows("bad")] == list("2345")
