"""What every connector to another system must do, as a source and as a sink."""

import json
import re
import threading
from dataclasses import dataclass

import pytest
from harness import counter, crash_at, file_sink, finish, job, wait_until
from systems import EARLIEST, jdbc, jdbc_sink, numbered, topic_block, while_running

from campaign.servers import PASSWORD

ROWS = 3000
ALL = list(range(1, ROWS + 1))
SLOW = (
    "checkpoint.interval = 50, read_limit.rows_per_second = 2000, job.retry.interval.seconds = 1, job.retry.times = 9"
)
STATE = ("--state", "state")


@dataclass
class Case:
    text: str
    # The ids that have arrived, and the server that can be stopped.
    arrived: object
    server: object
    dataset: tuple
    is_exactly_once: bool = True


def source_case(name, request):
    if name == "Kafka":
        kafka = request.getfixturevalue("kafka")
        topic = kafka.new_topic(2)
        kafka.send(topic, numbered(1, ROWS))
        # So that most records are still with the broker when it stops.
        options = f'{EARLIEST}, kafka.config {{ sasl.password = "{PASSWORD}", queued.min.messages = 1, max.partition.fetch.bytes = 1 }}'
        return topic_block(kafka, topic, options), kafka.process, (f"kafka://{kafka.servers}", topic)
    if name == "Http":
        web = request.getfixturevalue("web")
        web.answer = lambda call: [{"id": n} for n in ALL[(int(call.query["page"]) - 1) * 100 :][:100]]
        options = (
            f'schema {{ fields {{ id = bigint }} }}, pageing {{ batch_size = 100 }}, params {{ token = "{PASSWORD}" }}'
        )
        return web.block(options), web, (f"http://127.0.0.1:{web.port}", "/rows")
    db = database_of(name, request)
    # Wide, so that they do not all fit into the buffers of a socket.
    db.create("t", "id bigint PRIMARY KEY, filling text")
    db.sql(f"INSERT INTO t SELECT n, repeat('x', 8000) FROM {db.numbers(ROWS)}")
    return db.capture("t", options="stop.mode = latest") if "CDC" in name else jdbc(db, "t"), db.process, dataset_of(db)


def database_of(name, request):
    return (
        request.getfixturevalue("database") if "Postgres" in name else request.getfixturevalue("mysql").new_database()
    )


def dataset_of(db):
    return f"{'postgres' if db.is_postgres else 'mysql'}://127.0.0.1:{db.port}", db.path("t")


def sink_case(name, request):
    is_exact = name.endswith("exactly once")
    if name.startswith("Kafka"):
        kafka = request.getfixturevalue("kafka")
        topic = kafka.new_topic(2)
        options = f'semantics = {"EXACTLY_ONCE" if is_exact else "AT_LEAST_ONCE"}, kafka.config {{ sasl.password = "{PASSWORD}" }}'
        return (
            topic_block(kafka, topic, options),
            lambda: [json.loads(record.value())["id"] for record in kafka.records(topic)],
            kafka.process,
            (f"kafka://{kafka.servers}", topic),
        )
    if name == "Http":
        web = request.getfixturevalue("web")
        return (
            web.block(f'array_mode = true, batch_size = 50, headers {{ Authorization = "Bearer {PASSWORD}" }}'),
            lambda: [row["id"] for call in list(web.calls) for row in json.loads(call.body)],
            web,
            (f"http://127.0.0.1:{web.port}", "/rows"),
        )
    db = database_of(name, request)
    db.create("t", "id bigint")
    block = jdbc_sink(db, "t", f"primary_keys = [], is_exactly_once = {json.dumps(is_exact)}")
    return block, lambda: list(map(int, db.sql("SELECT id FROM t"))), db.process, dataset_of(db)


SOURCES = ["Kafka", "Http", "Postgres", "MySQL", "Postgres-CDC", "MySQL-CDC"]
SINKS = ["Http"] + [name + mode for name in ("Kafka", "Postgres", "MySQL") for mode in ("", " exactly once")]


@pytest.fixture(params=[f"from {name}" for name in SOURCES] + [f"to {name}" for name in SINKS])
def case(request, work):
    way, name = request.param.split(" ", 1)
    if way == "from":
        block, server, dataset = source_case(name, request)
        return Case(job(block, file_sink(options="sink_columns = [id]"), env=SLOW), work.ids, server, dataset)
    block, *rest = sink_case(name, request)
    return Case(job(counter(ROWS), block, env=SLOW), *rest, name.endswith("exactly once"))


def test_no_connector_is_left_out(work):
    """Those with no server to restart, or with a protocol of their own for it, have suites of their own."""
    elsewhere = {"Assert", "Console", "FakeSource", "LocalFile", "S3File", "Manifest", "Socket", "Entity", "Stream"}
    elsewhere |= {"HadoopJmx", "MapReduceHistory", "YarnApplications", "SystemMetrics"}
    plugins = json.loads(work.erne("list", "--json").stdout)
    for role, tested in (("source", SOURCES), ("sink", SINKS)):
        assert {own["name"] for own in plugins if own["role"] == role} - elsewhere <= {"Jdbc", *tested}


def assert_arrived(case):
    wait_until(lambda: len(set(case.arrived())) >= ROWS)
    assert sorted(case.arrived() if case.is_exactly_once else set(case.arrived())) == ALL


def test_delivery_events_metrics_dataset_and_secrets(work, case, receiver):
    work.write("settings.yaml", f"seatunnel:\n  engine:\n    event-report-http:\n      url: {receiver.url}\n")
    text = case.text.replace(SLOW, "")
    said = [work.run(text, "--connect", command="check"), work.run(text, command="explain")]
    said += [work.run(text, "--settings", "settings.yaml", *STATE), work.erne("state", "state")]
    said += [work.erne("lineage", "show", "-c", "job.conf", "--json")]
    wait_until(lambda: len(case.arrived()) >= ROWS)
    assert sorted(case.arrived()) == ALL
    events = receiver.accepted()
    kinds = [event["eventType"] for event in events if re.match("READER|WRITER", event["eventType"])]
    assert kinds == ["READER_OPEN", "WRITER_OPEN", "READER_CLOSE", "WRITER_CLOSE"]
    sink, source = [event for event in events if "metrics" in event][-1]["metrics"].values()
    assert (source["rowsRead"], sink["rowsWritten"], source.get("lag", 0)) == (ROWS, ROWS, 0)
    [flow] = json.loads(said[-1].stdout)
    assert case.dataset in [(dataset["namespace"], dataset["name"]) for dataset in [flow["output"], *flow["inputs"]]]
    stored = b"".join(path.read_bytes() for path in work.files("state")).decode(errors="replace")
    assert PASSWORD not in "".join(done.stdout + done.stderr for done in said) + json.dumps(events) + stored


def test_it_resumes_after_a_kill(work, case):
    work.run(case.text, *STATE, **crash_at("decided:5"))
    work.run(case.text, *STATE)
    assert_arrived(case)


def test_it_goes_on_when_its_server_restarts(work, case):
    process = work.start(case.text, *STATE)
    wait_until(while_running(process, case.arrived))
    told = []
    with case.server.stopped():
        listener = threading.Thread(
            target=lambda: told.append(next((line for line in process.stderr if "help:" in line), ""))
        )
        listener.start()
        listener.join(30)
    assert "running and can be reached" in "".join(told)
    assert PASSWORD not in finish(process)
    assert_arrived(case)


@pytest.mark.parametrize("in_url", [False, True])
def test_a_wrong_password_is_named_not_retried_and_not_printed(work, db, in_url):
    login = (
        f'url = "{db.url}?password=wrong-pear", user = erne' if in_url else db.options().replace(PASSWORD, "wrong-pear")
    )
    for text in (
        job(jdbc(db, "t")),
        job(db.capture("t", options="stop.mode = latest")),
        job(counter(1), jdbc_sink(db, "t")),
    ):
        for arguments in (["check", "--connect"], ["run"]):
            done = work.run(text.replace(db.options(), login), *arguments[1:], command=arguments[0], status=None)
            assert done.returncode != 0 and "check `username`, `password`" in done.stderr
            assert "wrong-pear" not in done.stderr and "retry" not in done.stderr


def test_a_database_that_is_down_at_the_start_is_retried_with_back_off(work):
    _, port = work.listen(listening=False)
    source = f'Jdbc {{ url = "jdbc:postgresql://127.0.0.1:{port}/shop", user = erne, query = "select 1" }}'
    messages = work.run(job(source, env="job.retry.times = 2, job.retry.interval.seconds = 1"), status=1).stderr
    assert re.findall(r"retry \d of 2 in (\d) s", messages) == ["1", "2"] and "mistake" not in messages
