import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import jsonschema
from confluent_kafka import Consumer, TopicPartition
from harness import counter, file_sink, file_source, job, wait_until
from live_jobs import ENDLESS, PACED, STREAMING, await_job, polled, running
from systems import EARLIEST, numbered, topic_block

from campaign.erne_server import ErneServer

CLEANING = job(
    file_source("id = int, name = string", options="plugin_output = raw, dead_letter_output = bad"),
    file_sink(options="plugin_input = rows") + "\nConsole { plugin_input = bad }",
    'Sql { plugin_input = raw, plugin_output = rows, query = "select id, upper(name) as loud from dual where id > 1" }',
)


def clean(work, server, **parameters):
    good = "".join(f'{{"id": {n}, "name": "a"}}\n' for n in (1, 2, 3))
    work.write("in/a.json", good + "".join(f'{{"id": "x{n}", "name": "{"é" * 2000}"}}\n' for n in range(150)))
    job_id = server.submit(CLEANING, **parameters)
    assert server.await_end(job_id)["jobStatus"] == "FINISHED"
    return job_id


def sample(server, job_id, step, status=200, **parameters):
    return server.call("GET", f"/jobs/{job_id}/sample", status=status, step=step, **{"wait": 30} | parameters)


def test_a_job_that_has_ended_shows_its_steps_lists_and_lineage(work, server):
    job_id = clean(work, server)
    shown, lineage = server.call("GET", f"/jobs/{job_id}"), server.call("GET", "/lineage")
    components = server.call("GET", "/openapi.json")["components"]
    for value, name in ((shown, "JobDetails"), (lineage, "Lineage")):
        jsonschema.validate(value, components["schemas"][name] | {"components": components})
    assert [shown[name] for name in ("mode", "rowsRead", "rowsWritten", "rowsRejected", "readRate", "restorable")] == [
        *("BATCH", 153, 152, 150, 0, False)
    ]
    steps = {step["id"]: step for step in shown["steps"]}
    source, sql = steps["Source[0]-LocalFile"], steps["Transform[0]-Sql"]
    assert (source["rowsOut"], source["rejected"], sql["rowsIn"], sql["rowsOut"], sql["filtered"]) == (3, 150, 3, 2, 1)
    assert [(output["label"], output["deadLetters"]) for output in source["outputs"]] == [("raw", False), ("bad", True)]
    assert steps["Sink[1]-Console"]["inputs"] == [{"step": 1, "output": 1}]
    [file] = shown["files"]
    assert (file["rows"], file["step"]) == (2, "Sink[0]-LocalFile") and file["path"].endswith(work.files()[0].name)
    assert shown["checkpoints"][0]["time"] == shown["lastCheckpoint"] and shown["checkpoints"][0]["rowsRead"] == 153
    newest = shown["rejected"][0]
    assert len(shown["rejected"]) == 100 and newest["position"].endswith("a.json:153") and "x149" in newest["reason"]
    assert newest["raw"].endswith("é") and 2040 < len(newest["raw"].encode()) <= 2048
    assert shown["events"][0]["jobStatus"] == "FINISHED"
    assert not {"CHECKPOINT_COMPLETED", "FILE_COMMITTED"} & {event["eventType"] for event in shown["events"]}
    [flow] = lineage["jobs"][0]["flows"]
    [origin] = flow["columns"]["loud"]
    assert (origin["name"], origin["field"], origin["influence"]) == (str(work.path / "in"), "name", "TRANSFORMATION")
    assert [(own["field"], own["influence"]) for own in flow["rows"]] == [("id", "FILTER")]


def test_details_outlive_a_restart_and_a_backup_and_may_be_missing(work, server):
    job_id = clean(work, server)
    routes = (f"/jobs/{job_id}", "/jobs", "/lineage")
    before = [server.call("GET", route) for route in routes]
    work.erne("backup", "saved.erne")
    work.erne("restore", "saved.erne", "--data", "copy")
    server.kill()
    copy = ErneServer(work.path, ["--data", "copy"])
    try:
        for own in (server, copy):
            own.start()
            assert [own.call("GET", route) for route in routes] == before
    finally:
        copy.kill()
    details = work.path / f"erne-data/jobs/{job_id}/details"
    for spoil in (lambda: details.write_bytes(details.read_bytes()[:-1] + b"\xff"), details.unlink):
        server.kill()
        spoil()
        shown = server.start().call("GET", routes[0])
        assert (shown["status"], shown["rowsRead"], shown["steps"], shown["mode"]) == ("FINISHED", 153, [], None)


def test_a_running_job_keeps_its_lists_through_a_restart(server):
    job_id = running(server, ENDLESS)
    before = await_job(server, job_id, lambda own: own["rates"])
    assert before["rates"][0]["read"] > 0 and before["readRate"] > 0 and before["steps"][1]["rateIn"] > 0
    assert server.stop() == 0
    server.start()
    after = await_job(server, job_id, lambda own: own["events"][0]["runNumber"] == 2 and own["readRate"] > 0)
    assert before["events"][-1] == after["events"][-1] and after["steps"][0]["rowsOut"] >= before["steps"][0]["rowsOut"]
    server.call("POST", "/stop-job", {"jobId": job_id, "isStopWithSavePoint": True})
    ended = await_job(server, job_id, lambda own: own["ended"])
    assert ended["restorable"] and ended["readRate"] == ended["steps"][0]["rateOut"] == 0


def test_the_list_of_jobs_and_their_lineage(work, server):
    first, second = clean(work, server, jobName="Clean"), clean(work, server, jobName="Clean")
    live = running(server, ENDLESS, jobName="ids")

    def ids(query=""):
        return [own["jobId"] for own in server.call("GET", f"/jobs?{query}")["data"]]

    assert ids() == ids("status=RUNNING&status=finished") == [live, second, first]
    assert ids("name=LEA") == ids("status=FINISHED") == [second, first] and ids("rows=2&page=2") == [first]
    page = server.call("GET", "/jobs?status=FAILED")
    assert page == {"data": [], "total": 0, "counts": {"FINISHED": 2, "RUNNING": 1}}
    assert "did you mean `RUNNING`" in server.call("GET", "/jobs?status=RUNING", status=400)["message"]
    assert "no job 5" in server.call("GET", "/jobs/5", status=404)["message"]
    assert [own["jobId"] for own in server.call("GET", "/lineage")["jobs"]] == [live, second]


def test_a_slow_sink_holds_its_source_back_and_lag_is_fresh_without_checkpoints(server, web, kafka):
    topic, is_open = kafka.new_topic(), threading.Event()
    web.answer = lambda _: is_open.wait(50) and b""
    env = "job.mode = STREAMING, checkpoint.interval = 3600000"
    job_id = running(server, job(topic_block(kafka, topic, EARLIEST), web.block(), env=env))
    assert await_job(server, job_id, lambda own: own["lagRows"] == 0)["backpressure"] == 0
    # Each is a batch of its own, until the sink's queue is full.
    for n in range(1, 18):
        kafka.send(topic, numbered(n, n))
        await_job(server, job_id, lambda own, n=n: own["rowsRead"] == n or own["backpressure"] > 0.9)
    kafka.send(topic, numbered(18, 117))
    held = await_job(server, job_id, lambda own: own["backpressure"] > 0.9 and own["lagRows"] == 117 - own["rowsRead"])
    assert held["lagRows"] >= 100
    source, sink = held["steps"]
    assert (source["backpressure"], source["lagRows"]) == (held["backpressure"], held["lagRows"])
    assert (sink["backpressure"], sink["queued"], held["checkpoints"]) == (0, 8, [])
    is_open.set()
    await_job(server, job_id, lambda own: (own["rowsWritten"], own["lagRows"], own["backpressure"]) == (117, 0, 0))


def test_a_preview_leaves_the_offsets_of_a_group_alone(server, kafka):
    topic = kafka.new_topic()
    kafka.send(topic, numbered(1, 3))
    text = job(topic_block(kafka, topic, f"{EARLIEST}, consumer.group = {topic}"))
    [output] = server.call("POST", "/jobs/preview", text, format="hocon")["outputs"]
    assert output["rows"] == [{"id": 1}, {"id": 2}, {"id": 3}]
    group = Consumer({**kafka.settings(), "group.id": topic})
    assert group.committed([TopicPartition(topic, 0)])[0].offset < 0


def test_the_watermark_passes_on_to_later_steps(server, web):
    source = polled(web, [{"t": 90_000}, {"t": 100_000}], "t = bigint")
    policy = 'Policy { event_time = t, max_out_of_order = 30000, query = "from In select t insert into Out" }'
    source = source.replace("poll_", "plugin_output = In, poll_")
    job_id = running(server, job(source, transform=policy, env=STREAMING))
    shown = await_job(server, job_id, lambda own: own["steps"][2]["watermark"])
    assert [step["watermark"] for step in shown["steps"]] == [100_000, 70_000, 70_000]
    assert shown["lagMillis"] >= shown["created"] - 70_000
    plain = await_job(server, running(server, ENDLESS), lambda own: own["rowsWritten"])
    assert [(step["watermark"], step["lagMillis"]) for step in plain["steps"]] == [(None, None)] * 2


def test_samples_under_pushdown_show_no_wrong_value(server, web):
    rows = [{"host": f"h{n}", "load": n, "note": "unread"} for n in range(10)]
    source = polled(web, rows, "host = string, load = int, note = string", "plugin_output = In")
    policy = 'Policy { query = "from In[load > 7] select host insert into Out" }'
    job_id = running(server, job(source, transform=policy, env=STREAMING))
    first = sample(server, job_id, 1, rows=4)
    assert [column["name"] for column in first["columns"]] == ["host", "load"] and first["kinds"] == ["INSERT"] * 4
    assert first["rows"] == [{"host": "h8", "load": 8}, {"host": "h9", "load": 9}] * 2
    assert "note" in first["notes"][0] and "load > 7" in first["notes"][1]
    for step, number in (("Transform[0]-Policy", 2), ("Sink[0]-Console", 3)):
        own = sample(server, job_id, step, rows=2)
        assert (own["step"], own["block"], own["label"], own["notes"]) == (number, step, "Out", [])
        assert own["rows"] == [{"host": "h8"}, {"host": "h9"}]


def test_a_column_made_of_unread_ones_is_left_out_too(server, web):
    source = polled(web, [{"id": 1, "name": "a"}], "id = int, name = string", "plugin_output = a")
    steps = """Sql { plugin_input = a, plugin_output = b, query = "select id, coalesce(name, 'none') as n from a" }
               Sql { plugin_input = b, plugin_output = c, query = "select id from b" }"""
    job_id = running(server, job(source, "Console { plugin_input = c }", steps, STREAMING))
    assert sample(server, job_id, 2, rows=1)["rows"] == [{"id": 1}]


def test_the_limits_of_samples(server, web):
    source = polled(web, [{"text": "x" * 300_000}], "text = string", "dead_letter_output = bad, plugin_output = rows")
    sinks = "Console { plugin_input = rows, log.print.data = false }\nConsole { plugin_input = bad }"
    job_id = running(server, job(source, sinks, env=PACED))
    large = sample(server, job_id, 1)
    assert len(large["rows"]) == 3 and "too large" in large["notes"][0]
    assert sample(server, job_id, 1, output=1, wait=0)["rows"] == []
    for step, parameters, message in (
        (9, {}, "from 1 to 3"),
        ("", {}, "`step` is missing"),
        (1, {"output": 2}, "has 2 outputs"),
        (2, {"output": 0}, "rows that enter it"),
        (1, {"wait": 31}, "to 30"),
        (1, {"rows": 1001}, "to 1,000"),
    ):
        assert message in sample(server, job_id, step, 400, **parameters)["message"]
    with ThreadPoolExecutor(17) as pool:
        waits = [pool.submit(server.send, "GET", f"/jobs/{job_id}/sample?step=1&output=1&wait=30") for _ in range(17)]
        wait_until(lambda: any(wait.done() for wait in waits))
        server.call("POST", "/stop-job", {"jobId": job_id})
    assert sorted(wait.result().status for wait in waits) == [200] * 16 + [429]
    assert "not running" in sample(server, job_id, 1, 409)["message"]
    sample(server, 5, 1, 404)


def test_no_figure_sample_or_file_holds_a_secret(work, server, web):
    quoted, digits, key = 'quince"42', "73057305", "medlar-key"
    rows = [{"id": int(digits), "text": f"a {quoted} b", "tags": [key]}, {"id": quoted}]
    options = f"""plugin_output = rows, dead_letter_output = bad, params {{ key = {key} }}
                  headers {{ Authorization = {json.dumps(quoted)}, X-Token = "{digits}" }}"""
    source = polled(web, rows, 'id = bigint, text = string, tags = "array<string>"', options)
    sinks = file_sink(options="plugin_input = rows", path=f"out/{key}") + "\nConsole { plugin_input = bad }"
    unused = '# password = sloe-1\nspark.secret = """rowan\nberry"""\n'
    text = job(source, sinks, env=f"{STREAMING}\n{unused}")
    job_id = running(server, text, jobName=key)
    shown = await_job(server, job_id, lambda own: own["rejected"] and own["files"])
    live = sample(server, job_id, 1, rows=1)
    assert live["rows"] == [{"id": "*" * 8, "text": f"a {'*' * 10} b", "tags": ["*" * 10]}]
    replies = [shown, live, sample(server, job_id, 1, rows=1, output=1)]
    replies += [server.call("POST", f"/jobs/{verb}", text, format="hocon") for verb in ("check", "preview")]
    replies.append(server.call("POST", "/jobs/preview", text.replace("dead_letter_output", "x"), format="hocon"))
    server.call("POST", "/stop-job", {"jobId": job_id})
    server.await_end(job_id)
    server.kill()
    server.start()
    replies += [server.call("GET", route) for route in ("/jobs", "/lineage", f"/jobs/{job_id}", f"/jobs/{job_id}/file")]
    assert replies[-1]["masked"] and len(replies[-1]["text"]) == len(text) and "poll_interval" in replies[-1]["text"]
    (work.path / f"erne-data/jobs/{job_id}/details").unlink()
    replies.append(server.call("GET", f"/jobs/{job_id}/file"))
    for secret in ("quince", digits, key, "sloe", "rowan", "berry"):
        assert not [reply for reply in replies if secret in json.dumps(reply)], secret


def test_a_masked_file_keeps_its_quotes(server, web):
    options = 'headers { Authorization = "sesame-1234", X-Token = """a"b-1234""" }, params { q = "?password=sloe-1" }'
    job_id = running(server, job(polled(web, [{"id": 1}], "id = int", options), env=STREAMING))
    text = server.call("GET", f"/jobs/{job_id}/file")["text"]
    assert re.search(r'Authorization = "\*+", X-Token = """\*+""" }, params { q = "\?password=\*+" }', text)


def test_a_job_says_what_it_retries_until_it_has_recovered(work, server, web):
    web.answer = lambda _: (503, {}, b"")
    env = f"{STREAMING}, job.retry.times = 100, job.retry.interval.seconds = 1"
    job_id = running(server, job(counter(1), web.block(), env=env))
    assert "503" in await_job(server, job_id, lambda own: own["retrying"])["retrying"]
    wait_until(lambda: re.search(r"\b503\b", work.erne("top", "--once", "--server", server.url).stdout))
    web.answer = lambda _: b""
    await_job(server, job_id, lambda own: own["retrying"] is None and own["rowsWritten"] == 1)


def test_the_file_and_the_end_of_the_log(server):
    text = job(counter(50))
    job_id = server.submit(text)
    server.await_end(job_id)
    file = server.call("GET", f"/jobs/{job_id}/file")
    assert file == {"name": "job.conf", "format": "hocon", "text": text, "masked": False, "variables": []}
    route = f"/logs/job-{job_id}.log"
    whole = server.send("GET", route).text
    last = "".join(whole.splitlines(keepends=True)[-2:])
    tails = [server.send("GET", f"{route}?tail={size}").text for size in (len(last), len(last) + 5, 3, 10**9)]
    assert tails == [last, last, "", whole]
    assert "one log" in server.call("GET", "/logs/1?tail=5", status=400)["message"]
