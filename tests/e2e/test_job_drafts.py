import select
import threading
from concurrent.futures import ThreadPoolExecutor

from harness import counter, file_sink, file_source, job


def check(server, text, **parameters):
    return server.call("POST", "/jobs/check", text, **{"format": "hocon"} | parameters)


def preview(server, text, **parameters):
    return server.call("POST", "/jobs/preview", text, format="hocon", **parameters)


def test_a_check_marks_mistakes_in_place(server):
    text = "\ufeff# é\n" + job(counter(1, "rownum = 3"), transform='Sql { query = "select idd from dual" }')
    found = check(server, text)
    assert (found["ok"], found["steps"], found["plan"]) == (False, [], "")
    marked = {text.encode()[own["offset"] :][: own["length"]]: own for own in found["diagnostics"]}
    assert "did you mean `row.num`" in marked[b"rownum"]["help"] and marked[b"idd"]["severity"] == "error"
    assert not check(server, "")["ok"] and not check(server, "{", format="json")["ok"]
    assert "`json` or `hocon`" in server.call("POST", "/jobs/check?format=yaml", text, 400)["message"]
    assert "not UTF-8" in server.call("POST", "/jobs/check", b"\xff", 400)["message"]


def test_a_check_gives_the_plan_and_changes_nothing(server, work):
    text = job(counter(1), file_sink())
    found = check(server, text)
    assert found["ok"] and found["plan"] == work.run(text, command="explain").stdout
    assert [(step["id"], step["rowsOut"]) for step in found["steps"]] == [
        ("Source[0]-FakeSource", 0),
        ("Sink[0]-LocalFile", 0),
    ]
    assert not (work.path / "out").exists() and server.call("GET", "/jobs")["total"] == 0


def test_a_check_contacts_nothing_unless_it_is_asked_to(server, work):
    listener, port = work.listen()
    place = f"127.0.0.1:{port}"
    bucket = f'path = "s3://b/in", fs.s3a.endpoint = "http://{place}", access_key = a, secret_key = b'
    schema = "schema { fields { id = int } }"
    for source, sink, is_whole in (
        (
            f'Jdbc {{ url = "jdbc:postgresql://{place}/a", user = a, password = b, query = "SELECT 1" }}',
            "Console {}",
            0,
        ),
        (f"S3File {{ {bucket}, file_format_type = json, {schema} }}", "Console {}", 0),
        (f'Kafka {{ bootstrap.servers = "{place}", topic = t, {schema} }}', f"S3File {{ {bucket} }}", 1),
        (f'Http {{ url = "http://{place}" }}', f'Kafka {{ bootstrap.servers = "{place}", topic = t }}', 1),
    ):
        found = check(server, job(source, sink))
        assert found["ok"] and bool(found["plan"]) == is_whole, found
        assert ("not-connected" in [own["code"] for own in found["diagnostics"]]) != is_whole
    assert not select.select([listener], [], [], 0)[0]
    _, closed = work.listen(listening=False)
    text = job(counter(1), f'Http {{ url = "http://127.0.0.1:{closed}" }}')
    assert check(server, text)["ok"]
    [failure] = check(server, text, connect="true")["diagnostics"]
    assert "cannot reach" in failure["message"] and text[failure["offset"] :].startswith("Http")


def test_drafts_are_confined_as_jobs_are(serve, work):
    work.write_rows("closed/a.json", [{"id": 1}])
    (work.path / "open").mkdir()
    server = serve(settings={"server": {"jobs": {"folders": ["open"]}}}, PLACE="open")
    for text, message in (
        (job(file_source("", path="closed")), "outside the folders"),
        ('include "closed/a.json"\n' + job(counter(1)), "cannot include"),
        (job(counter(1), file_sink().replace('"out"', "${PLACE}")), "PLACE"),
    ):
        for reply in (check(server, text), preview(server, text)):
            assert message in reply["diagnostics"][0]["message"] and not reply.get("outputs")


def test_a_preview_shows_each_step_and_touches_no_sink(server, work):
    shown = preview(server, job(counter(10**9), file_sink(), 'Sql { query = "select id * 2 as n from dual" }'), rows=2)
    assert [(own["step"], own["rows"]) for own in shown["outputs"]] == [
        (1, [{"id": 1}, {"id": 2}]),
        (2, [{"n": 2}, {"n": 4}]),
    ]
    assert shown["failure"] is None and not (work.path / "out").exists()
    work.write("in/a.json", '{"id": "x"}')
    assert "a.json:1" in preview(server, job(file_source("id = int")))["failure"]


def test_previews_are_few_and_end_though_a_source_does_not_answer(server, web):
    is_over = threading.Event()
    web.answer = lambda _: is_over.wait(50) and b""
    with ThreadPoolExecutor(5) as pool:
        waits = [pool.submit(server.send, "POST", "/jobs/preview?format=hocon", job(web.block())) for _ in range(5)]
    is_over.set()
    replies = sorted((wait.result() for wait in waits), key=lambda reply: reply.status)
    assert [reply.status for reply in replies] == [200] * 4 + [429]
    assert "did not answer in time" in replies[0].json()["failure"]
    assert preview(server, job(counter(1)))["outputs"]
