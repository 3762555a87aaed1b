"""What holds on Flink and on Spark alike."""

import bisect
import json
import re
import signal
import subprocess

import pytest
from engines import QUERIES, READING_FIELDS, counts, lines_in, readings, results, watching, write_readings
from harness import ERNE, PATIENCE, counter, duckdb, file_sink, file_source, finish, job, s3_block, wait_until
from open_lineage import Checker
from systems import EARLIEST, jdbc, jdbc_sink, numbered, stop, topic_block, typed_table, while_running

STREAMING = "job.mode = STREAMING, checkpoint.interval = 300, job.retry.interval.seconds = 0"


@pytest.mark.parametrize("late", [True, False])
def test_results_and_counts_are_those_of_the_local_engine(work, engine, late):
    write_readings(work)
    local = work.run(watching("local", late=late))
    spread = engine.run(work, watching("spread", "parallelism = 3", late))
    expected = results(work, "local")
    assert {json.loads(line)["rule"] for line in expected["alerts"]} == {"window", "pattern", "length", "batch"}
    assert results(work, "spread") == expected
    assert counts(spread.stderr) == counts(local.stderr) and "rows that were late" in local.stderr
    assert not list(work.path.rglob("*.inprogress"))


def test_the_reference_jobs_give_the_known_answers(work, engine, shared, reference_feed):
    bench = shared / "bench"
    common = ["-i", f"input={reference_feed}", "-i", "parallelism=2"]
    for name, alerts in {"threshold": 3951, "failover": 22_602, "window": 7692}.items():
        text, policy = (bench / "alert.conf").read_text(), f"policy={bench / name}.siddhi"
        engine.run(work, text, *common, "-i", policy, "-i", f"output={name}")
        work.run(text, *common, "-i", policy, "-i", f"output=local-{name}")
        found = sorted(work.text(name).splitlines())
        assert len(found) == alerts and found == sorted(work.text(f"local-{name}").splitlines())
    engine.run(work, (bench / "land.conf").read_text(), *common, "-i", "output=land")
    assert duckdb(f"SELECT count(*) AS n, count(DISTINCT site) AS sites FROM '{work.path}/land/*/*.parquet'") == [
        {"n": 4_000_000, "sites": 4}
    ]


def test_the_socket_example(work, engine):
    server, port = work.listen()
    process = engine.start(
        work,
        f"""env {{ execution.parallelism = 1, job.mode = "STREAMING" }}
        source {{ FakeSource {{ result_table_name = "fake", schema = {{ fields {{ name = "string", age = "int" }} }} }} }}
        sink {{ Socket {{ host = "127.0.0.1", port = {port} }} }}""",
    )
    with server.accept()[0] as connection, connection.makefile() as stream:
        connection.settimeout(PATIENCE)
        text = ""
        while text.count("}") < 5:
            text += stream.read(1)
        process.send_signal(signal.SIGINT)
        assert re.fullmatch(r'(\{"name":"[a-zA-Z]{5}","age":\d+\}){5}', text + stream.read())
    assert "5 rows written" in finish(process)


def test_what_the_job_reads_at_home_comes_along_and_it_prints_there(work, engine):
    work.write("parts/env.conf", "job.name = ${NAME}")
    work.write("rule.siddhi", "from rows[id > 1] select id insert into big")
    work.write_rows("in/a", [{"id": 1}, {"id": 2}])
    work.write_rows("in/b", [{"id": 3}])
    source = file_source("", options="plugin_output = rows")
    text = job(source, "Console {}", "Policy { file = ${rule} }", 'parallelism = 2, include "parts/env.conf"')
    arguments = ["-i", "rule=rule.siddhi"]
    done = work.run(text, "--engine", engine.name, *arguments, env=engine.cluster.environment | {"NAME": "home"})
    assert "Job home finished" in done.stderr
    assert done.stdout == work.run(text, *arguments, env={"NAME": "home"}).stdout != ""


def test_kafka_through_a_policy_to_s3_with_manifests_events_and_lineage(work, engine, kafka, bucket, receiver, shared):
    topic = kafka.new_topic(3)
    for partition in range(3):
        kafka.send(
            topic,
            [json.dumps(row) for row in readings(partition, 1900, partition * 1900) if row["value"] != "x"],
            partition=partition,
        )

    def text(out):
        source = topic_block(
            kafka, topic, f"start_mode = earliest, plugin_output = readings, schema {{ fields {{ {READING_FIELDS} }} }}"
        )
        policy = (
            f'Policy {{ plugin_output = alerts, event_time = time, max_out_of_order = 400ms, query = """{QUERIES}""" }}'
        )
        sinks = s3_block(bucket, f"{out}/data", options="plugin_input = alerts, committed_output = files")
        sinks += f'\nManifest {{ plugin_input = files, path = "s3://{bucket.name}/{out}/manifests" }}'
        return job(source, sinks, policy, "parallelism = 2, lineage_enable = true")

    subprocess.run(
        ["cmake", "--build", ERNE.parents[1], "--target", "erne_example_plugin"], check=True, capture_output=True
    )
    work.write("plugins/libaudit.so", (ERNE.parents[1] / "liberne_example_plugin.so").read_bytes())
    settings = {"seatunnel": {"engine": {"event-report-http": {"url": receiver.url}}}, "lineage": {"url": receiver.url}}
    work.write("settings", json.dumps(settings | {"plugins": {"audit": {"file": str(work.path / "noted.log")}}}))
    work.run(text("local"))
    messages = engine.run(work, text("spread"), "--settings", "settings", "--plugins", "plugins").stderr
    assert set(re.findall(r"warning\[(.*?)\]", messages)) == {"rows-dropped"}

    alerts = lines_in(bucket, "spread/data")
    assert sorted(map(str, alerts)) == sorted(map(str, lines_in(bucket, "local/data"))) != []
    files = {f"s3://{bucket.name}/{key}" for key in bucket.sizes("spread/data")}
    listed = [
        entry["url"] for key in bucket.sizes("spread/manifests") for entry in json.loads(bucket.read(key))["entries"]
    ]
    assert sorted(listed) == sorted(files) and len(files) == 2 and bucket.uploads() == []

    def told(kind):
        return [event for event in receiver.accepted() if event["eventType"] == kind]

    wait_until(
        lambda: len(told("COMPLETE")) == 2 and "FINISHED" in [event["jobStatus"] for event in told("JOB_STATUS")]
    )
    assert [event["jobStatus"] for event in told("JOB_STATUS")] == ["CREATED", "RUNNING", "FINISHED"]
    assert {event["path"] for event in told("FILE_COMMITTED")} == files
    assert len(told("READER_OPEN")) == len(told("READER_CLOSE")) == 2 and len(told("WRITER_CLOSE")) == 3
    assert len(told("ENUMERATOR_OPEN")) == len(told("ENUMERATOR_CLOSE")) == len(told("MANIFEST_WRITTEN")) == 1
    data = next(event for event in told("COMPLETE") if event["outputs"][0]["name"] == "spread/data")
    Checker(shared / "conformance/lineage/schemas").check(data)
    assert [dataset["name"] for dataset in data["inputs"]] == [topic] and len(told("START")) == 2
    assert data["outputs"][0]["outputFacets"]["outputStatistics"]["rowCount"] == len(alerts)
    wait_until(lambda: (work.path / "noted.log").read_text().count("closed a writer") == 3)


def test_a_stream_stops_resumes_at_another_parallelism_and_finds_new_partitions(work, engine, kafka):
    topic = kafka.new_topic(2)
    source = topic_block(
        kafka, topic, f"{EARLIEST}, consumer.group = {topic}, partition-discovery.interval-millis = 200"
    )
    sinks = (
        file_sink(options="plugin_input = rows, committed_output = files, roll_age = 1h")
        + "\nManifest { plugin_input = files, path = manifests, interval = 1h }"
    )
    text = job(
        source.replace("Kafka {", "Kafka { plugin_output = rows,"),
        sinks + "\n" + file_sink(options="plugin_input = rows", path="seen"),
        env=f"{STREAMING}, parallelism = ${{n}}",
    )
    for run, parallelism in enumerate((2, 3)):
        process = engine.start(work, text, "--state", "state", "-i", f"n={parallelism}")
        kafka.send(topic, numbered(run * 200 + 1, run * 200 + 100), partition=run)
        wait_until(while_running(process, lambda run=run: len(work.rows("seen")) == run * 200 + 100))
        kafka.add_partition(topic)
        kafka.send(topic, numbered(run * 200 + 101, run * 200 + 200), partition=2 + run)
        wait_until(while_running(process, lambda run=run: len(work.rows("seen")) == run * 200 + 200))
        assert "The same command goes on from there" in stop(process)
        assert work.ids() == work.ids("seen") == list(range(1, run * 200 + 201))
        listed = [entry["url"] for path in work.files("manifests") for entry in json.loads(path.read_text())["entries"]]
        assert sorted(listed) == [str(path) for path in work.files()]
    assert kafka.group_offsets(topic, topic, 4) == [100] * 4
    assert "another" in work.run(text, "--state", "state", "-i", "n=1", status=1).stderr


def test_a_finished_job_adds_nothing(work, engine):
    text = job(counter(5), file_sink(), env="parallelism = 2")
    engine.run(work, text, "--state", "state")
    assert "had already finished" in engine.run(work, text, "--state", "state").stderr
    assert work.ids() == list(range(1, 11))


def test_every_type_crosses_the_network_and_reaches_a_database_once(work, engine, database):
    typed_table(database, "t")
    sinks = jdbc_sink(database, "copy", "is_exactly_once = true") + "\n" + file_sink(path="${out}")
    text = job(jdbc(database, "t", "partition_column = id, partition_num = 2"), sinks, env="parallelism = 2")
    engine.run(work, text, "-i", "out=spread")
    work.run(text.replace('"copy"', '"local"'), "-i", "out=local")
    assert database.sql("SELECT * FROM copy ORDER BY id") == database.sql("SELECT * FROM local ORDER BY id") != []
    assert sorted(work.text("spread").splitlines()) == sorted(work.text("local").splitlines())
    assert database.sql("SELECT gid FROM pg_prepared_xacts WHERE database = current_database()") == []


def test_a_bad_row_fails_the_job_with_its_place_and_leaves_nothing(work, engine):
    work.write("in/a", '{"id":1}\n')
    work.write("in/b", '{"id":2}\n{"id":"plum7"}\n')
    done = engine.run(
        work, job(file_source("id = int"), file_sink(), env="parallelism = 2"), "-i", "password=plum7", status=1
    )
    assert (
        re.search(r"^error\[bad-row\]: .*\n.*in/b:2", done.stderr, re.MULTILINE) and "dead_letter_output" in done.stderr
    )
    assert "plum7" not in done.stderr and "Job SeaTunnel_Job failed" in done.stderr and "retrying" not in done.stderr
    assert work.files() == []
    wait_until(lambda: not list(work.path.rglob("*.inprogress")))


WINDOW = 'Policy { query = "from rows#window.length(2) select sum(id) as n insert into sums" }'


@pytest.mark.parametrize(
    ("arguments", "text", "message"),
    [
        (
            "run --engine spark",
            job(counter(1, "plugin_output = rows"), transform=WINDOW, env=STREAMING),
            "Spark cannot run this Policy in STREAMING, since query 1 keeps state",
        ),
        (
            "check --engine spark",
            job(counter(1, "plugin_output = rows"), transform=WINDOW, env=STREAMING),
            "query 1 keeps state",
        ),
        ("run --engine flink", job("SystemMetrics {}"), "SystemMetrics reads the machine that it runs on"),
        (
            "run --engine flink",
            job(counter(1), env="execution.checkpointing.mode = AT_LEAST_ONCE"),
            "needs Flink's `execution.checkpointing.mode` to be EXACTLY_ONCE",
        ),
        ("run --engine flink -D execution.runtime-mode=BATCH", job(counter(1)), "`execution.runtime-mode`"),
        ("run --engine flink -D parallelism.default=many", job(counter(1)), "must be a number"),
        ("run --engine flink -D fast", job(counter(1)), "-D needs NAME=VALUE"),
        ("run --engine flink", job(counter(1)), "give --address HOST:PORT, or set FLINK_HOME"),
        ("run --engine spark --from-savepoint x", job(counter(1)), "--from-savepoint does not go with --engine spark"),
        ("run --engine spark --ca-file x", job(counter(1)), "--ca-file does not go with --engine spark"),
        ("run --check --engine flink -D execution.runtime-mode=BATCH", job(counter(1)), "`execution.runtime-mode`"),
        ("run --address x", job(counter(1)), "--address does not go with --engine local"),
    ],
)
def test_what_cannot_run_is_refused_before_submission(work, arguments, text, message):
    command, *flags = arguments.split()
    assert message in work.run(text, *flags, command=command, status=2).stderr


@pytest.mark.parametrize(("option", "subtasks"), [("", "4 subtasks"), ("parallelism = 1", "1 subtask")])
def test_a_block_keeps_its_own_parallelism_whatever_the_cluster_says(work, option, subtasks):
    work.write("in/a", "")
    env = "flink.parallelism.default = 4, flink.pipeline.max-parallelism = 720"
    done = work.run(
        job(file_source("id = int", options=option), file_sink(), env=env), "--engine", "flink", command="explain"
    )
    assert f"Source[0]-LocalFile: {subtasks}\n" in done.stdout and "128 key groups at most" in done.stderr


def test_the_deepest_expressions_fit_the_stacks_of_a_worker(work, engine):
    def text(sql_depth, policy_depth, out):
        query = f"select {'abs(' * sql_depth}id{')' * sql_depth} as id from rows"
        rule = f"from deep[{'(1 + ' * policy_depth}id{')' * policy_depth} > 0] select id insert into kept"
        transforms = f'Sql {{ plugin_output = deep, query = "{query}" }}\nPolicy {{ query = "{rule}" }}'
        return job(counter(2, "plugin_output = rows"), file_sink(path=out), transforms)

    def deepest(job_at):
        return bisect.bisect(
            range(1, 2000), 0, key=lambda depth: work.run(job_at(depth), command="check", status=None).returncode
        )

    depths = deepest(lambda depth: text(depth, 1, "out")), deepest(lambda depth: text(1, depth, "out"))
    assert all(20 < depth < 1999 for depth in depths)
    engine.run(work, text(*depths, "out"))
    assert work.ids() == [1, 2]


def test_explain_shows_the_subtasks(work):
    write_readings(work, count=1)
    assert (
        "Transform[1]-Policy: 4 subtasks\n  keyed from Source[0]-LocalFile > Transform[0]-Sql"
        in work.run(watching("out", "parallelism = 4"), "--engine", "flink", command="explain").stdout
    )
    assert (
        "Sink[0]-Console: writer: in the driver"
        in work.run(job(counter(1)), "--engine", "spark", command="explain").stdout
    )
