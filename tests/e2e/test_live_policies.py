import email
import itertools
import json
import random
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from http.client import HTTPException

import pytest
from alerting import HIGH, SWITCH, Alerting, bodies, now, policy, reading, stream
from harness import counter, crash_at, file_source, job, wait_until

SUMS = "from metrics select host, sum(value) as total insert into out"
ALL = "from metrics select timestamp insert into out"


def sorted_by(period, margin, **members):
    return [{"streamId": "metrics", "sortSpec": {"windowPeriod": period, "windowMargin": margin}} | members]


def test_a_switch_is_told_once_through_an_edit_and_a_crash(alerting, mailpit, web):
    def state(host, value):
        alerting.post(reading(value, host, "hastate", now()), reading(12, host))

    told = {"severity": "CRITICAL", "category": "HDFS", "subject": "$host went from $before to $after"}
    alerting.put("policies", policy("switch", SWITCH, alertDefinition=told), policy())
    addresses = {"sender": "erne@example.org", "recipients": "on-call@example.org"}
    alerting.publish(
        "mail",
        "org.apache.eagle.alert.engine.publisher.impl.AlertEmailPublisher",
        mailpit.properties | addresses,
        ["switch"],
    )
    alerting.publish("hook", "Webhook", {"url": web.url}, ["switch"])
    state("nn1", 0)
    alerting.put("policies", policy(query=HIGH.replace("90", "95")))
    state("nn1", 1)
    alerting.drain()
    assert len(mailpit.messages()) == len(web.calls) == 1

    state("nn2", 1)
    alerting.put("policies", policy())
    alerting.crash()
    state("nn2", 0)
    alerting.drain()
    subjects = ["nn1 went from 0.0 to 1.0", "nn2 went from 1.0 to 0.0"]
    mails = [email.message_from_bytes(raw) for raw in mailpit.messages()]
    assert [mail["Subject"] for mail in mails] == [f"[Eagle Alert][CRITICAL][HDFS] {text}" for text in subjects]
    assert [body["alertSubject"] for body in bodies(web)] == subjects
    ids = [alert["alertId"] for alert in alerting.alerts()]
    assert ids == [body["alertId"] for body in bodies(web)] == [mail["Message-ID"][1:37] for mail in mails]
    assert [own["data"]["value"] for own in bodies(web)[1]["events"]] == [1, 0]


@pytest.mark.parametrize("interruption", [Alerting.crash, Alerting.restart])
def test_an_edit_resets_only_its_own_policy(alerting, interruption):
    alerting.put("policies", *[policy(name, SUMS) for name in ("same", "retitled", "changed", "paused", "deleted")])
    alerting.post(reading(1))
    alerting.put(
        "policies",
        policy("retitled", SUMS + " -- why", alertDefinition={"subject": "x"}),
        policy("changed", SUMS.replace("total", "sum")),
    )
    alerting("POST", "policies/paused/status/DISABLED")
    alerting("DELETE", "policies/deleted")
    alerting.post(reading(2))
    interruption(alerting)
    alerting("POST", "policies/paused/status/ENABLED")
    alerting.post(reading(4))
    totals = {
        name: [list(data.values())[1] for data in alerting.data(name)]
        for name in ("same", "retitled", "changed", "paused", "deleted")
    }
    assert totals == {"same": [1, 3, 7], "retitled": [1, 3, 7], "changed": [1, 2, 6], "paused": [1, 4], "deleted": [1]}


def test_edits_among_ten_thousand_policies_lose_no_event(alerting):
    def rule(number, limit=90):
        return policy(
            f"p{number}", f"from metrics[host == 'h{number}' and value > {limit}] select value insert into out"
        )

    alerting.put("policies", policy("switch", SWITCH), *map(rule, range(10_000)))
    alerting.post(reading(0, "nn", "hastate"))
    sender = threading.Thread(
        target=lambda: [alerting.post(reading(100 + n, "h7"), reading(50, f"h{n + 100}")) for n in range(100)]
    )
    sender.start()
    for number in range(5000, 5040):
        alerting.put("policies", rule(number, 10))
        alerting("DELETE", f"policies/p{number + 1000}")
        alerting.post(reading(50, f"h{number}"), reading(99, f"h{number + 1000}"))
    sender.join()
    alerting.restart()
    alerting.post(reading(1, "nn", "hastate"))
    assert alerting.data("p7", "value") == list(range(100, 200))
    assert {alert["policyId"] for alert in alerting.alerts()} == {"p7", "switch", *(f"p{n}" for n in range(5000, 5040))}


@pytest.mark.parametrize(
    "point", ["alert-logged:12", "alert-unqueued:9", "alert-checkpoint-begun:3", "alert-checkpoint-saved:3", "anywhere"]
)
def test_crashes_lose_and_double_nothing(serve, web, point, full):
    server = serve(settings={"alerts": {"checkpoint_interval": "100ms"}})
    alerting = Alerting(server).put("streams", stream()).put("policies", policy(query=SUMS))
    alerting.publish("hook", "Webhook", {"url": web.url})
    server.stop()
    server.environment["ERNE_CRASH_AT"] = point
    chance, sent = random.Random(7), 0
    for _ in range(40 if full else 4):
        server.start()
        if point == "anywhere":
            threading.Timer(chance.uniform(0.01, 0.3), server.process.kill).start()
        with suppress(OSError, HTTPException):
            while True:
                alerting.post(reading(1), reading(1), producer="test", sequence=sent)
                sent += 1
                time.sleep(0.01)
        assert server.process.wait() == -9
    del server.environment["ERNE_CRASH_AT"]
    server.start()
    alerting.post(reading(1), reading(1), producer="test", sequence=sent)
    assert alerting.post(reading(1), producer="test", sequence=sent) == 0
    alerting.drain()
    kept = {alert["alertId"]: alert["alertData"]["total"] for alert in alerting.alerts()}
    assert list(kept.values()) == list(range(1, 2 * sent + 3))
    assert {body["alertId"]: body["alertData"]["total"] for body in bodies(web)} == kept
    # Only one that was on its way at a crash comes twice.
    assert len(web.calls) <= len(kept) + (40 if full else 4)


def test_a_torn_log_is_cut_and_a_damaged_one_stops_the_start(work, alerting):
    alerting.put("policies", policy(query=SUMS))
    alerting.post(reading(1))
    alerting.server.kill()
    [log] = (work.path / "erne-data/alerts").glob("log-*")
    whole = log.read_bytes()
    log.write_bytes(whole[:40] + bytes([whole[40] ^ 1]) + whole[41:])
    assert f"{log} is damaged" in work.erne("serve", "--port", "0", status=1).stderr
    log.write_bytes(whole + whole[:20])
    alerting.server.start()
    alerting.post(reading(2))
    alerting.crash()
    assert alerting.data(column="total") == [1, 3]


def test_a_backup_has_definitions_state_and_history(work, alerting, serve):
    alerting.put("policies", policy(query=SUMS))
    alerting.post(reading(1))
    work.erne("backup", "saved")
    work.erne("restore", "saved", "--data", "copy")
    copy = Alerting(serve("--data", "copy"))
    copy.post(reading(2))
    assert copy.data(column="total") == [1, 3]


def test_a_sort_spec_orders_by_event_time_and_counts_the_rest(alerting):
    alerting.put("policies", policy(query=ALL, partitionSpec=sorted_by("PT1M", 30_000)))
    alerting.post(
        *[reading(1, timestamp=second * 1000) for second in (50, 70, 10, 89)], reading(1, timestamp=4 * 10**12)
    )
    assert alerting.alerts() == []
    alerting.restart()
    alerting.post(*[reading(1, timestamp=second * 1000) for second in (5, 90, 59, 60, 150)], reading(1, timestamp=None))
    assert alerting.data(column="timestamp") == [second * 1000 for second in (5, 10, 50, 60, 70, 89, 90)]
    assert alerting.status("policies", "high")["dropped"] == {
        "had no time": 1,
        "were late": 1,
        "were over an hour ahead of the server's clock": 1,
    }


def test_in_event_time_a_filtered_event_moves_the_clock_and_silence_does_too(alerting):
    absent = "from every a = metrics[metric == 'login'] -> not metrics[metric == 'logout'] for 1 sec select a.host insert into out"
    alerting.put(
        "policies",
        policy(query=absent, partitionSpec=sorted_by("PT0.5S", 100)),
        policy("switch", SWITCH, partitionSpec=sorted_by("PT0.5S", 100)),
    )
    alerting.post(reading(0, "a", "login", 0), reading(0, "a", "hastate", 0), reading(0, timestamp=5000))
    assert alerting.data(column="host") == ["a"]
    alerting.post(
        reading(0, "b", "login", 700_000), reading(1, "a", "hastate", 700_000), reading(0, "a", "hastate", 700_001)
    )
    wait_until(lambda: alerting.data("high", "host") == ["a", "b"])
    assert alerting.data("switch", "before") == [1]


def test_a_partition_spec_gives_each_key_to_one_copy_and_a_global_stream_to_all(alerting):
    alerting.put("streams", stream("limits", {"most": "double"}))
    query = "from metrics join limits#window.length(1) on value > most select host, count() as seen insert into out"
    spec = [{"streamId": "metrics", "type": "GROUPBY", "columns": ["host"]}, {"streamId": "limits", "type": "GLOBAL"}]
    alerting.put(
        "policies",
        policy(query=query, partitionSpec=spec, parallelismHint=4),
        policy("sums", SUMS, partitionSpec=spec[:1], parallelismHint=4),
    )
    alerting.post({"most": 0}, to="limits")
    hosts = [f"h{n}" for n in range(40)]
    alerting.post(*[reading(1, host) for host in hosts])
    assert alerting.data("high", "host") == hosts
    assert alerting.data("sums", "total").count(1) == 4
    alerting.restart()
    alerting.post(reading(1000, "h3"), reading(1, "h3"))
    assert alerting.data("sums", "total")[-1] > 1000


def test_a_second_stage_and_a_definition_of_its_own(alerting):
    first = "define stream metrics (value double, host string); from metrics[value > 90] insert into hot"
    second = {
        "type": "siddhi",
        "value": "from hot select host, count() as n group by host having n == 2 insert into out",
    }
    alerting.put("policies", policy(query=first, stateDefinition=second))
    alerting.post(reading(91), reading(5), reading(92, "b"), reading(93))
    assert alerting.data() == [{"host": "a", "n": 2}]


def test_a_policy_at_its_cap_or_in_a_circle_leaves_the_others_alone(serve):
    alerting = Alerting(serve(settings={"alerts": {"max_state_bytes": "20KB"}})).put("streams", stream())
    circle = "from metrics[value > 90] select value insert into a; from a insert into b; from b insert into a; from b[value < 0] insert into out"
    alerting.put(
        "policies",
        policy("hoard", "from every metrics -> b = metrics[value < 0] select b.host insert into out"),
        policy("circle", circle),
        policy(),
    )
    alerting.post(*[reading(1)] * 2000, reading(99))
    assert (
        "cap" in alerting.status("policies", "hoard")["warning"]
        and "circle" in alerting.status("policies", "circle")["warning"]
    )
    assert alerting.data("high", "value") == [99]


def watch(name, value, kind="nodataalert"):
    given = policy(name, value, kind, inputStreams=["metrics"], outputStreams=["out"])
    given["definition"]["properties"] = {"nodataColumnName": "host"} if kind == "nodataalert" else {}
    return given


def test_no_data_policies_fire_on_a_dead_stream(alerting):
    alerting.put("policies", watch("named", "PT0.3S,provided,a,b"), watch("any", "PT0.3S,dynamic"))
    wait_until(lambda: len(alerting.alerts("named")) >= 4)
    assert alerting.data("named", "host")[:4] == ["a", "b", "a", "b"] and set(alerting.data("any", "host")) == {None}
    assert alerting.data("named")[0]["originalStreamName"] == "metrics"


def test_a_silent_host_is_told_once_and_total_silence_each_period(alerting):
    def backtest(value):
        events = [
            reading(1, host, timestamp=minute * 60_000 + 1)
            for minute, hosts in enumerate(["ab", "a", "a"])
            for host in hosts
        ]
        found = alerting(
            "POST", "policies/backtest", {"policy": watch("w", value), "events": events, "endTime": 330_000}
        )
        return [(alert["alertData"]["host"], alert["alertTimestamp"] // 60_000) for alert in found["alerts"]]

    assert backtest("PT1M,dynamic") == [("b", 2), ("a", 4), ("a", 5)]
    assert backtest("PT1M,provided,b") == [("b", 2), ("b", 3), ("b", 4), ("b", 5)]


def test_a_column_can_ask_for_a_no_data_policy(alerting):
    watched = stream("watched")
    watched["columns"][0]["nodataExpression"] = "PT0.2S,provided,a"
    alerting.put("policies", policy("watched_nodata_alert"))
    assert "would replace" in alerting.refusal("streams", watched, 409)
    alerting("DELETE", "policies/watched_nodata_alert")
    alerting.put("streams", watched)
    alerting.crash()
    wait_until(lambda: alerting.alerts("watched_nodata_alert"))
    alerting("DELETE", "streams/watched")
    assert alerting("GET", "policies") == []


def test_an_absence_policy_fires_on_a_dead_stream(alerting):
    start = datetime.now(UTC) + timedelta(seconds=3)
    window = f"daily_rule,{start:%H:%M:%S},{start + timedelta(seconds=1):%H:%M:%S}"
    alerting.put(
        "policies",
        *[watch(host, f"2,host,metric,{host},done,{window}", "absencealert") for host in ("absent", "present")],
    )
    alerting.post(reading(1, "present", "done", int(start.timestamp()) * 1000 + 5), reading(1, "absent", "done", now()))
    alerting.crash()
    wait_until(alerting.alerts)
    assert [(data["host"], data["metric"]) for data in alerting.data()] == [("absent", "done")]


def test_a_failed_job_is_an_event(alerting):
    query = "from ERNE_JOB_EVENTS[jobStatus == 'FAILED'] select jobName, errorMessage insert into out"
    alerting.put("policies", policy(query=query))
    failing = job(
        counter(1),
        "Assert { rules { row_rules = [{rule_type = MIN_ROW, rule_value = 5}] } }",
        env="job.retry.times = 0",
    )
    for name, text in (("good", job(counter(1))), ("bad", failing)):
        alerting.server.await_end(alerting.server.submit(text, jobName=name))
    [data] = alerting.data()
    assert data["jobName"] == "bad" and "5" in data["errorMessage"]


def test_a_job_feeds_a_stream_once_through_its_own_crashes(work, alerting):
    alerting.put("streams", stream("ids", {"id": "long"})).put(
        "policies", policy(query="from ids select count() as n, sum(id) as total having n >= 3000 insert into out")
    )
    sink = f'Stream {{ stream = ids, url = "{alerting.server.url}", semantics = EXACTLY_ONCE }}'
    text = job(counter(3000), sink, env="checkpoint.interval = 50, read_limit.rows_per_second = 3000")
    for point in ("committed:3", "decided:3"):
        work.run(text, "--state", "state", **crash_at(point))
    work.run(text, "--state", "state")
    assert alerting.data() == [{"n": 3000, "total": 3000 * 3001 // 2}]


def test_the_stream_sink_checks_columns_and_rows(work, alerting):
    alerting.put("streams", stream("s", {"n": "int", "timestamp": "long"})).put(
        "policies", policy(query="from s insert into out")
    )
    work.write("in", '{"n":1,"timestamp":"1970-01-01T00:00:02"}\n{"n":3000000000,"timestamp":"1970-01-01T00:00:03"}\n')
    sinks = "Stream { plugin_input = rows, stream = s, dead_letter_output = bad }\nConsole { plugin_input = bad }"
    job_id = alerting.server.submit(
        job(file_source("n = bigint, timestamp = timestamp", options="plugin_output = rows"), sinks)
    )
    assert alerting.server.await_end(job_id)["jobStatus"] == "FINISHED"
    assert alerting.data() == [{"n": 1, "timestamp": 2000}]
    assert "cannot hold" in alerting.server.send("GET", f"/logs/job-{job_id}.log").text
    reply = alerting.server.call("POST", "/submit-job", job(counter(1), "Stream { stream = s }"), 400, format="hocon")
    assert "no column `id`" in reply["message"]


def test_kafka_feeds_streams_once_through_crashes(serve, kafka):
    topic = kafka.new_topic(3)
    kafka.send(topic, [json.dumps({"kind": "a", "n": 10**6, "at": "2031-01-01 00:00"})])
    time.sleep(0.01)
    alerting = Alerting(serve(settings={"alerts": {"kafka": {"servers": kafka.servers}}}))
    choice = {"streamNameFormat": "of_%s", "fieldNamesToInferStreamName": "kind"}
    codec = {"streamNameSelectorProp": choice, "timestampColumn": "at", "timestampFormat": "yyyy-MM-dd HH:mm"}
    alerting.put("datasources", {"name": "both", "topic": topic, "codec": codec})
    alerting.put("streams", *[stream(f"of_{kind}", {"n": "long", "at": "long"}, dataSource="both") for kind in "ab"])
    alerting.put(
        "policies",
        *[
            policy(
                kind,
                f"from of_{kind} select count() as events, sum(n) as total, at having events % 500 == 0 insert into out",
            )
            for kind in "ab"
        ],
    )
    for part in itertools.batched(range(3000), 750):
        kafka.send(
            topic, [json.dumps({"kind": "ab"[n % 2], "n": n, "at": "1970-01-01 00:01", "more": 1}) for n in part]
        )
        alerting.crash()
    wait_until(lambda: len(alerting.alerts()) == 6)
    assert [alerting.data(kind)[-1] for kind in "ab"] == [
        {"events": 1500, "total": sum(range(first, 3000, 2)), "at": 60_000} for first in (0, 1)
    ]
    kafka.send(topic, ["not JSON", b"\xff", '{"kind": "a", "n": 1}', '{"kind": "c"}'])
    wait_until(
        lambda: (
            {"rejected": 3, "unrouted": 1, "reading": True}.items() <= alerting.status("datasources", "both").items()
        )
    )
    assert alerting.status("streams", "of_a")["events"] == 1500
    alerting("POST", "datasources/both/reset")
    wait_until(lambda: alerting.status("streams", "of_a")["events"] == 3001)


def test_a_source_of_plain_text_with_brokers_of_its_own(alerting, kafka):
    source = {
        "topic": kafka.new_topic(),
        "schemeCls": "org.apache.eagle.alert.engine.scheme.PlainStringScheme",
        "properties": {"bootstrap.servers": kafka.servers},
    }
    alerting(
        "POST",
        "streams/create",
        {"streamDefinition": stream("lines", {"value": "string", "timestamp": "long"}), "streamSource": source},
    )
    alerting.put("policies", policy(query="from lines[str:contains(value, 'ERROR')] select value insert into out"))
    kafka.send(source["topic"], ["fine", 'ERROR "é"'])
    wait_until(lambda: alerting.data(column="value") == ['ERROR "é"'])
    assert alerting.status("datasources", "LINES_CUSTOMIZED")["reading"]


def test_an_edit_judges_the_events_that_wait_for_their_order(alerting):
    spec = sorted_by("PT1H", 0)
    alerting.put("policies", policy(partitionSpec=spec), policy("deleted", partitionSpec=spec))
    alerting.post(reading(99), reading(85))
    alerting.put("policies", policy(query=HIGH.replace("90", "80"), partitionSpec=spec))
    alerting("DELETE", "policies/deleted")
    alerting.crash()
    assert alerting.data(column="value") == [99, 99]


def test_a_clock_that_is_ahead_makes_no_other_event_late(alerting):
    alerting.put("policies", policy(partitionSpec=sorted_by("PT0.2S", 200)))
    alerting.post(reading(91, timestamp=now() + 3_000_000))
    for value in (92, 93):
        alerting.post(reading(value, timestamp=now() + 1000))
        wait_until(lambda value=value: value in alerting.data(column="value"))
    assert alerting.data(column="value") == [92, 93]


def test_a_replay_draws_the_same_random_numbers(alerting):
    alerting.put(
        "policies", policy("a", "from metrics[math:rand() > 0.5] select UUID() as id insert into out"), policy("z", ALL)
    )
    alerting.post(*[reading(1)] * 200)
    before = alerting.alerts()
    alerting.crash()
    assert alerting.alerts() == before and len(set(alerting.data("a", "id"))) == len(before) - 200 > 50


def test_copies_without_events_raise_no_absence(alerting):
    spec = [{"streamId": "metrics", "type": "GROUPBY", "columns": ["host"]}]
    draft = policy(
        query="from not metrics for 1 sec select 1 as x insert into out", partitionSpec=spec, parallelismHint=4
    )
    events = [reading(1, timestamp=time) for time in range(0, 5000, 250)]
    assert alerting("POST", "policies/backtest", {"policy": draft, "events": events})["alertCount"] == 0
    assert "has no effect" in alerting("POST", "policies", draft)["message"]


def test_a_backtest_covers_a_silent_stream_but_not_the_time_before_anything_was_kept(alerting):
    began = now()
    time.sleep(2.2)
    request = {"policy": watch("w", "PT1S,provided,a"), "startTime": began - 3_600_000}
    outcome = alerting("POST", "policies/backtest", request)
    assert began - 600_000 < outcome["startTime"] <= began
    assert outcome["alertCount"] == (outcome["endTime"] - outcome["startTime"]) // 1000 >= 2
    assert alerting("POST", "policies/backtest", request | {"endTime": began - 600_000})["alertCount"] == 0
    later = alerting("POST", "policies/backtest", request | {"startTime": began + 500, "endTime": began + 2000})
    assert (later["startTime"], later["alertCount"]) == (began + 500, 1)


def test_a_source_that_gets_another_topic_leaves_its_past_alone(alerting, kafka):
    source = {"name": "s", "topic": kafka.new_topic(), "properties": {"bootstrap.servers": kafka.servers}}
    alerting.put("datasources", source).put("streams", stream(dataSource="s")).put("policies", policy())
    other = kafka.new_topic()
    kafka.send(other, [json.dumps(reading(91))])
    time.sleep(0.01)
    alerting.put("datasources", source | {"topic": other})
    kafka.send(other, [json.dumps(reading(92))])
    wait_until(alerting.alerts)
    assert alerting.data(column="value") == [92]
