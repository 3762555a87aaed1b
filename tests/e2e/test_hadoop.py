"""Against real daemons."""

import urllib.error

import pytest
from alerting import Apps
from harness import file_sink, job, wait_until
from monitors import STREAMING, Application, polled, refusal, stop
from systems import while_running

from campaign.servers import free_port

JMX = "HADOOP_JMX_METRIC_STREAM"
AUDIT = "HDFS_AUDIT_LOG_ENRICHED_STREAM"
JOBS = "MAP_REDUCE_JOB_STREAM"
ATTEMPTS = "MAP_REDUCE_TASK_ATTEMPT_STREAM"


@pytest.fixture(scope="module")
def hdfs(hadoop):
    hadoop.hdfs.shell("-put", __file__, "/one-block")
    return hadoop.hdfs


def host(cluster, name):
    return cluster.urls[name].removeprefix("http://")


def test_metrics_have_eagles_names(work, hdfs):
    rows = polled(work, f'HadoopJmx {{ url = "{",".join(hdfs.urls.values())}" }}')
    values = {(row["host"], row["metric"]): row["value"] for row in rows}
    assert len(values) == len(rows)
    assert {row["component"] for row in rows if row["host"] == host(hdfs, "dn")} == {"datanode"}
    active = {
        name.removeprefix("hadoop.namenode."): value
        for (own, name), value in values.items()
        if own == host(hdfs, hdfs.active)
    }
    bean = hdfs.bean(hdfs.active, "FSNamesystemState")
    assert active["fsnamesystemstate.capacitytotal"] == bean["CapacityTotal"] > 0
    assert active["fsnamesystemstate.capacityusage"] == pytest.approx(
        100 * active["fsnamesystemstate.capacityused"] / bean["CapacityTotal"]
    )
    assert active["fsnamesystem.hastate"] == active["fsnamesystemstate.fsstate"] == active["dfs.missingblocks"] == 0
    assert values[host(hdfs, hdfs.standby), "hadoop.namenode.fsnamesystem.hastate"] == 1
    assert 0 < active["jvm.memheapusedusage"] < 100 and 0 < active["dfs.checkpointtimelag"] < 86_400_000
    assert (
        active["journaltransaction.lastappliedorwrittentxid"] > 1 and active["hadoop.memory.heapmemoryusage.used"] > 0
    )
    counts = {name.split(".")[3]: value for (_, name), value in values.items() if ".hastate." in name}
    assert counts == {"total": 2, "active": 1, "standby": 1, "failed": 0}


def test_the_metric_application(work, server, hdfs):
    down = f"127.0.0.1:{free_port()}"
    urls = ",".join([*hdfs.name_nodes, f"http://{down}"])
    app = Application(work, server, "HADOOP_METRIC_MONITOR", urls=urls, interval="500ms").start()
    state = {"host": host(hdfs, hdfs.standby), "metric": "hadoop.namenode.fsnamesystem.hastate"}
    app.await_event(JMX, **state, value=1)
    assert [app.alerts(name) for name in ("capacityUsage", "haSwitch", "missingBlocks", "safeMode")] == [[]] * 4
    hdfs.fail_over()
    app.await_event(JMX, **state, value=0)
    with hdfs.safe_mode():
        app.await_event(JMX, host=state["host"], metric="hadoop.namenode.fsnamesystemstate.fsstate", value=1)
    with hdfs.daemons["dn"].stopped():
        app.await_event(JMX, metric="hadoop.namenode.dfs.missingblocks", value=1)
    stop(app.process)
    assert [alert["host"] for alert in app.alerts("haSwitch")] == [state["host"]]
    assert state["host"] in {alert["host"] for alert in app.alerts("safeMode")}
    assert {alert["blocks"] for alert in app.alerts("missingBlocks")} == {1}
    assert {alert["host"] for alert in app.alerts("daemonDown")} == {down}
    app.values["capacityLimit"] = "0"
    assert app.alerts("capacityUsage")
    assert len(app.charts()["Capacity in use"]) == 2


@pytest.mark.parametrize("source", ["file", "kafka"])
def test_the_audit_application(work, server, hdfs, source, request):
    top, user = f"/pay {source}", f"eve-{source}"
    secret = f"{top}/Zoë's \\ \U0001f600"
    hdfs.call("PUT", secret, "MKDIRS", hdfs.superuser)
    for _ in range(10):
        with pytest.raises(urllib.error.HTTPError, match="403"):
            hdfs.call("DELETE", secret, "DELETE", user)
    settings = {"path": str(hdfs.audit_log())}
    if source == "kafka":
        kafka = request.getfixturevalue("kafka")
        settings = {"brokers": kafka.servers, "topic": kafka.new_topic()}
    app = Application(work, server, "HDFS_AUDIT_LOG_MONITOR_APP", source=source, startMode="earliest", **settings)
    rules = f'HdfsAudit {{ sensitivities {{ "{top}" = PAY }}, zones {{ "127.0.0.1" = HERE }}'
    app.descriptor = app.descriptor | {"jobs": {source: app.descriptor["jobs"][source].replace("HdfsAudit {", rules)}}
    app.start()
    hdfs.call("DELETE", secret, "DELETE", hdfs.superuser)
    if source == "kafka":
        kafka.send(settings["topic"], ["no audit line", *hdfs.audit_log().read_text().splitlines()])
    app.await_event(AUDIT, cmd="delete", src=secret, allowed=True)
    app.await_event("HDFS_AUDIT_LOG_TRAFFIC_STREAM", user=user)
    stop(app.process)
    assert len(app.events(AUDIT)) == len(hdfs.audit_log().read_text().splitlines())
    assert sum(row["value"] for row in app.events("HDFS_AUDIT_LOG_TRAFFIC_STREAM") if row["user"] == user) == 10
    assert [(alert["src"], alert["securityZone"]) for alert in app.alerts("sensitiveDelete")] == [(secret, "HERE")]
    assert [alert["user"] for alert in app.alerts("sensitiveDenied")] == [user] * 10
    assert user in {alert["user"] for alert in app.alerts("manyDenied")}
    charts = app.charts()
    assert {"key": [user], "value": [10]} in charts["Busiest users"]
    assert user in str(charts["Refused requests"]) and hdfs.superuser not in {
        row["tags"]["user"] for row in charts["Refused requests"]
    }


def test_only_an_active_resource_manager_will_do(work, hadoop):
    assert 'is "STANDBY"' in refusal(work, f'YarnApplications {{ url = "{hadoop.yarn.urls["rm1"]}" }}', status=1)
    # Its RPC ports share a context, and their metrics must still differ.
    names = [row["metric"] for row in polled(work, f'HadoopJmx {{ url = "{hadoop.yarn.urls["rm2"]}" }}')]
    assert len([name for name in set(names) if name.endswith(".callqueuelength")]) == 4


def test_the_job_applications(work, server, hadoop):
    yarn, history = hadoop.yarn, hadoop.yarn.urls["history"]
    managers = ",".join([f"http://127.0.0.1:{free_port()}", *yarn.managers])
    running = Application(work, server, "MR_RUNNING_JOB_APP", rmUrls=managers, interval="300ms").start()
    finished = Application(work, server, "MR_HISTORY_JOB_APP", historyUrl=history, interval="500ms", since="1h").start()
    resumable = job(f'MapReduceHistory {{ url = "{history}", interval = 500ms }}', file_sink(), env=STREAMING)
    first = work.start(resumable, "--state", "state")
    good = yarn.submit("eagle.job.name=nap", "pig.script=x")
    bad = yarn.submit(fails=True)
    good_job, bad_job = (name.replace("application", "job") for name in (good, bad))
    wait_until(while_running(first, lambda: good_job in work.text()))
    first.kill()
    first.wait()
    second = work.start(resumable, "--state", "state")
    wait_until(while_running(second, lambda: bad_job in work.text()))
    finished.await_event(JOBS, jobId=bad_job)
    finished.await_event(ATTEMPTS, jobId=bad_job)
    for process in (second, running.process, finished.process):
        stop(process)
    listed = {own["id"]: own for own in yarn.finished_jobs()}
    assert sorted(row["jobId"] for row in work.rows()) == sorted(listed)

    seen = {(row["id"], row["appName"], row["state"]) for row in running.events("ACCEPTED_APP_STREAM")}
    assert {(good, "Sleep job", "RUNNING"), (bad, "Fail job", "ACCEPTED")} <= seen
    assert running.alerts("longWait") == running.alerts("longRun") == []
    running.values |= {"waitMinutes": "0", "runMinutes": "0"}
    assert bad in {alert["id"] for alert in running.alerts("longWait")}
    assert good in {alert["id"] for alert in running.alerts("longRun")}

    (nap,) = [row for row in finished.events(JOBS) if row["jobId"] == good_job]
    expected = {
        "jobDefId": "nap",
        "jobType": "PIG",
        "numTotalMaps": 2,
        "numTotalReduces": 1,
        "currentState": "SUCCEEDED",
    }
    assert expected.items() <= nap.items() and nap["avgMapTime"] >= 500 and nap["totalOpsPerSecond"] == 0
    assert nap["duration"] == listed[good_job]["finishTime"] - listed[good_job]["startTime"]
    failed = {alert["jobId"]: alert["jobDefId"] for alert in finished.alerts("jobFailed")}
    assert failed[bad_job] == "Fail job" and good_job not in failed
    (attempt,) = [row for row in finished.events(ATTEMPTS) if row["jobId"] in (good_job, bad_job)]
    assert (attempt["taskType"], attempt["errorCategory"], attempt["rack"]) == (
        "MAP",
        "RuntimeException",
        "/default-rack",
    )
    assert finished.alerts("failingNode", [attempt] * 3) == []
    assert len(finished.alerts("failingNode", [attempt | {"jobDefId": name} for name in "aabc"])) == 1
    attempts = polled(work, f'MapReduceHistory {{ url = "{history}", rows = attempts }}')
    assert sorted(row["taskType"] for row in attempts if row["jobId"] == good_job) == ["MAP", "MAP", "REDUCE"]

    both = Application(work, server, "JPM_WEB_APP")
    runs = [
        nap | {"duration": 1000 * taken, "timestamp": day * 86_400_000}
        for day, taken in enumerate([100, 150, 400, 410])
    ]
    assert [(alert["usual"], alert["taken"]) for alert in both.alerts("jobSlower", runs)] == [(150, 400)]
    assert (
        len(finished.charts()["Jobs by outcome"])
        == len(running.charts()["Longest runs"])
        == len(both.charts()["Slowest jobs"])
        >= 2
    )


def test_a_real_failover_and_a_real_delete_raise_alerts(server, hadoop):
    apps = Apps(server)
    hdfs, alerting = hadoop.hdfs, apps.alerting
    apps.install("HADOOP_METRIC_MONITOR", urls=",".join(hdfs.name_nodes), interval="300ms")
    apps.install("HDFS_AUDIT_LOG_MONITOR_APP", path=str(hdfs.audit_log()))
    for kind in ("HADOOP_METRIC_MONITOR", "HDFS_AUDIT_LOG_MONITOR_APP"):
        apps.switch("start", kind)
    alerting("POST", "security/hdfsSensitivity", [{"site": "lab", "filedir": "/wages", "sensitivity_type": "PAY"}])
    alerting("POST", "security/ipzone", [{"iphost": "127.0.0.1", "security_zone": "HERE"}])

    def delete():
        for method, operation in (("PUT", "MKDIRS"), ("DELETE", "DELETE")):
            hdfs.call(method, "/wages/may", operation, hdfs.superuser)
        return alerting.alerts("sensitiveDelete_lab")

    wait_until(delete)
    [alert] = alerting.alerts("sensitiveDelete_lab")
    assert alert["alertBody"] == "The path is marked PAY. The request came from 127.0.0.1, in the zone HERE."
    wait_until(lambda: alerting.status("policies", "haSwitch_lab")["events"] > 2)
    hdfs.fail_over()
    wait_until(lambda: alerting.alerts("haSwitch_lab"))
    [alert] = alerting.alerts("haSwitch_lab")
    assert hdfs.urls[hdfs.active].removeprefix("http://") in alert["alertSubject"] and "$" not in alert["alertBody"]


def test_a_real_job_that_fails_raises_an_alert(server, hadoop):
    apps = Apps(server)
    apps.install("MR_RUNNING_JOB_APP", rmUrls=",".join(hadoop.yarn.managers), interval="300ms", waitMinutes="0")
    apps.install("MR_HISTORY_JOB_APP", historyUrl=hadoop.yarn.urls["history"], interval="500ms")
    apps.install("JPM_WEB_APP")
    for kind in ("MR_RUNNING_JOB_APP", "MR_HISTORY_JOB_APP"):
        apps.switch("start", kind)
    application = hadoop.yarn.submit(fails=True)
    wait_until(lambda: application.replace("application", "job") in apps.alerting.data("jobFailed_lab", "jobId"))
    assert application in apps.alerting.data("longWait_lab", "id")
    assert not any("$" in alert["alertSubject"] + alert["alertBody"] for alert in apps.alerting.alerts())
