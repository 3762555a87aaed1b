import json
import re
import signal
from pathlib import Path
from urllib.parse import quote

import pytest
from engines import READING_FIELDS, On, results, watching, write_readings
from harness import ERNE, counter, file_sink, file_source, finish, job, wait_until
from systems import EARLIEST, jdbc_sink, numbered, stop, topic_block, while_running

from campaign import clusters

JAR = ERNE.parents[1] / "lib/erne/erne-flink.jar"
STREAMING = "job.mode = STREAMING, checkpoint.interval = 200, job.retry.interval.seconds = 0"
SLOW = "checkpoint.interval = 200, read_limit.rows_per_second = 200, job.retry.interval.seconds = 1, job.retry.times = 9, parallelism = ${n}"


@pytest.fixture
def on(flink):
    return On("flink", flink)


def running_job(flink):
    wait_until(lambda: flink.jobs("RUNNING"))
    return flink.jobs("RUNNING")[0]


def busy_worker(flink):
    busy = [own["id"] for own in flink.ask("/taskmanagers")["taskmanagers"] if own["freeSlots"] < own["slotsNumber"]]
    return next(worker for worker in flink.workers if any(name in worker.log.read_text() for name in busy))


def savepoint(flink, job_id, directory, drain=False):
    trigger = flink.ask(f"/jobs/{job_id}/stop", {"targetDirectory": f"file:{directory}", "drain": drain})["request-id"]
    wait_until(
        lambda: (
            "operation" in flink.ask(f"/jobs/{job_id}/savepoints/{trigger}")
            and flink.ask(f"/jobs/{job_id}/savepoints/{trigger}")["operation"]
        )
    )
    operation = flink.ask(f"/jobs/{job_id}/savepoints/{trigger}")["operation"]
    assert "location" in operation, operation["failure-cause"]["stack-trace"]
    return operation["location"]


def test_a_killed_task_manager_and_two_rescalings_lose_and_double_nothing(work, flink, on):
    write_readings(work, files=4, count=9000)
    work.run(watching("local"))
    text, start = watching("spread", SLOW), []

    def await_more_rows(process):
        enough = len(work.rows("spread/readings")) + 1000
        wait_until(while_running(process, lambda: len(work.rows("spread/readings")) > enough))

    for parallelism in (2, 3):
        process = on.start(work, text, "-i", f"n={parallelism}", *start)
        if not start:
            await_more_rows(process)
            worker = busy_worker(flink)
            worker.stop()
            worker.start()
        await_more_rows(process)
        had_crash, start = (
            not start,
            ["--from-savepoint", savepoint(flink, running_job(flink), work.path / "savepoints")],
        )
        messages = finish(process)
        assert ("the job starts again from checkpoint" in messages) == had_crash
        assert messages.count("still waited for event time") == 1
    assert len(work.rows("spread/readings")) < 30_000
    on.run(work, text.replace("second = 200", "second = 100000"), "-i", "n=1", *start)
    assert results(work, "spread") == results(work, "local")
    assert not list(work.path.rglob("*.inprogress"))


def test_a_crash_in_the_middle_of_a_commit_doubles_nothing_in_any_sink(work, flink, on, kafka, database):
    source, target = kafka.new_topic(2), kafka.new_topic()
    sinks = [
        file_sink(options="plugin_input = rows, committed_output = files"),
        "Manifest { plugin_input = files, path = manifests, interval = 300ms }",
        topic_block(kafka, target, "plugin_input = rows, semantics = EXACTLY_ONCE"),
        jdbc_sink(database, "t", "plugin_input = rows, is_exactly_once = true"),
    ]
    kafka.send(source, numbered(1, 3000))
    # Every committer's process ends after its third commit, before it can tell anyone.
    for worker in flink.workers:
        worker.stop()
        worker.options["env"]["ERNE_CRASH_AT"] = "committed:3"
        worker.start()
        del worker.options["env"]["ERNE_CRASH_AT"]
    text = job(
        topic_block(kafka, source, f"{EARLIEST}, plugin_output = rows"),
        "\n".join(sinks),
        env=f"{STREAMING}, parallelism = 2, read_limit.rows_per_second = 500, job.retry.times = 9",
    )
    process, crashed = on.start(work, text), []

    def has_all():
        for worker in flink.workers:
            if worker.running.poll() is not None:
                crashed.append(worker)
                worker.start()
        return len(work.rows()) >= 3000

    wait_until(while_running(process, has_all))
    for worker in set(flink.workers) - set(crashed):
        worker.stop()
        worker.start()
    wait_until(
        lambda: (
            flink.jobs("RUNNING")
            and flink.ask(f"/jobs/{running_job(flink)}/checkpoints")["latest"]["completed"]["trigger_timestamp"]
            > flink.ask(f"/jobs/{running_job(flink)}")["timestamps"]["RUNNING"]
        )
    )
    stop(process)
    everything = list(range(1, 3001))
    assert crashed and work.ids() == everything
    assert sorted(json.loads(record.value())["id"] for record in kafka.records(target)) == everything
    assert database.sql("SELECT id FROM t ORDER BY id") == [str(n) for n in everything]
    listed = [entry["url"] for path in work.files("manifests") for entry in json.loads(path.read_text())["entries"]]
    assert sorted(listed) == [str(path) for path in work.files()]


def test_the_jar_works_with_plain_flink_run(work, flink):
    work.write("job.conf", job(counter("${rows}"), file_sink(), env="flink.pipeline.max-parallelism = 4"))
    done = flink.command("run", "-p", "2", JAR, "-c", "job.conf", "-i", "rows=3", "-n", "plain", cwd=work.path)
    assert done.returncode == 0, done.stderr
    assert work.ids() == [1, 2, 3]
    wait_until(lambda: "Job plain finished" in flink.manager.log.read_text())
    work.write("job.conf", job("FakeSourc {}"))
    done = flink.command("run", JAR, "-c", "job.conf", cwd=work.path)
    assert done.returncode != 0 and "did you mean `FakeSource`" in done.stderr


def test_the_library_is_loaded_once_with_its_own_runtime(work, flink, on, mysql):
    database = mysql.new_database()
    for _ in range(2):
        on.run(work, job(counter(1), jdbc_sink(database, "t"), env="parallelism = 4"))
    assert database.sql("SELECT count(*) FROM t") == ["4"]
    for process in (flink.manager, *flink.workers):
        maps = [line.split() for line in Path(f"/proc/{process.running.pid}/maps").read_text().splitlines()]
        code = [Path(line[-1]).name for line in maps if "x" in line[1] and "erne-native" in line[-1]]
        assert code.count("liberne.so") == 1 and len([name for name in code if "stdc++" in name]) == 1
        assert not [line for line in maps if ".toolchain/env" in line[-1]]


def test_flinks_metrics_count_rows_and_it_shows_no_secret(work, flink, on, kafka):
    topic = kafka.new_topic()
    kafka.send(topic, numbered(1, 500))
    text = job(
        topic_block(kafka, topic, f"{EARLIEST}, plugin_output = rows"),
        file_sink(),
        'Sql { query = "select id from rows where id > 100" }',
        STREAMING,
    )
    job_id = on.run(work, text, "--async", "-i", "password=plum7").stdout.strip()
    wait_until(lambda: len(work.rows()) == 400)

    def metrics():
        found = {}
        for vertex in flink.ask(f"/jobs/{job_id}")["vertices"]:
            path = f"/jobs/{job_id}/vertices/{vertex['id']}/subtasks/0/metrics"
            names = [
                own["id"]
                for own in flink.ask(path)
                if re.search(r"\.(numRecordsIn|rows\w+|lag|pendingRecords)$", own["id"])
            ]
            for name in names:
                found[re.sub(r"\W+", "_", name)] = flink.ask(f"{path}?get={quote(name)}")[0]["value"]
        return found

    expected = {
        "Kafka_rowsOut": "500",
        "Sql_rowsFiltered": "100",
        "LocalFile_rowsIn": "400",
        "writer_numRecordsIn": "400",
        "Kafka_lag": "0",
        "pendingRecords": "0",
    }

    def has_all():
        found = metrics()
        return all(
            any(name.endswith(ending) and found[name] == value for name in found) for ending, value in expected.items()
        )

    wait_until(has_all)
    shown = json.dumps([flink.ask(f"/jobs/{job_id}/{page}") for page in ("config", "plan", "jobmanager/config")])
    assert "plum7" not in shown + flink.manager.log.read_text() and not re.search(
        r"[\w+/]{300}", shown + flink.manager.log.read_text()
    )


def test_a_follower_that_was_killed_finds_its_job_again(work, flink, on, kafka):
    topic = kafka.new_topic()
    text = job(topic_block(kafka, topic, EARLIEST), file_sink(), env=STREAMING)
    first = on.start(work, text, "--state", "state")
    kafka.send(topic, numbered(1, 5))
    wait_until(while_running(first, lambda: len(work.rows()) == 5))
    first.kill()
    first.wait()
    assert "still runs" in on.run(work, text, "--state", "state", "--from-savepoint", "x", status=2).stderr
    second = work.start(text, "--engine", "flink", "--address", flink.address, "--state", "state")
    assert "still runs" in second.stderr.readline() and len(flink.jobs("RUNNING")) == 1
    stop(second)
    # The checkpoint that this run resumes from outlasts it, and is then behind what was committed.
    second = on.start(work, text, "--state", "state")
    kafka.send(topic, numbered(6, 7))
    wait_until(while_running(second, lambda: len(work.rows()) == 7))
    location = savepoint(flink, running_job(flink), work.path / "savepoints")
    assert "With --from-savepoint, it goes on" in finish(second)
    assert "name that with --from-savepoint" in on.run(work, text, "--state", "state", status=1).stderr
    kafka.send(topic, numbered(8, 9))
    third = on.start(work, text, "--state", "state", "--from-savepoint", location)
    wait_until(while_running(third, lambda: len(work.rows()) >= 9))
    last = savepoint(flink, running_job(flink), work.path / "savepoints")
    finish(third)
    assert "ran on Flink" in work.erne("state", "state", status=1).stderr
    # Flink tidies the second path and the kernel does not, so the cluster alone reads it, as it would one in S3.
    for passed in (location, location.replace("file:", "file:/dev/null/../..")):
        refusal = on.run(work, text, "--state", "state", "--from-savepoint", passed, status=None)
        assert refusal.returncode != 0 and "the job has since committed checkpoint" in refusal.stderr
    kafka.send(topic, numbered(10, 11))
    fourth = on.start(work, text, "--state", "state", "--from-savepoint", last)
    wait_until(while_running(fourth, lambda: len(work.rows()) >= 11))
    fourth.send_signal(signal.SIGTERM)
    finish(fourth)
    assert work.ids() == list(range(1, 12))


def test_a_cluster_that_does_not_answer_keeps_its_job_from_starting_elsewhere(work, on):
    text = job(counter(1), file_sink(), env=STREAMING)
    with clusters.flink(workers=0) as earlier:
        On("flink", earlier).run(work, text, "--state", "state", "--async")
    assert "remove state/flink/job" in on.run(work, text, "--state", "state", status=1).stderr.replace(
        f"{work.path}/", ""
    )
    (work.path / "state/flink/job").unlink()
    process = on.start(work, text, "--state", "state")
    wait_until(while_running(process, work.rows))
    stop(process)


def test_a_stop_that_drains_is_warned_of(work, flink, on):
    process = on.start(work, job(counter(1), file_sink(), env=STREAMING))
    wait_until(while_running(process, work.rows))
    savepoint(flink, running_job(flink), work.path / "savepoints", drain=True)
    finish(process)
    assert "warning[drained]" in flink.manager.log.read_text() and work.ids() == [1]


def test_change_capture_follows_a_new_column_over_the_network(work, on, database):
    database.create("t", "id int PRIMARY KEY, qty int")
    database.sql("INSERT INTO t VALUES (1, 1), (2, 2)")
    # A sink with two inputs is not chained to either.
    sinks = (
        jdbc_sink(database, "mirror", "plugin_input = rows, is_exactly_once = true")
        + "\n"
        + file_sink(options="plugin_input = [rows, none]")
    )
    nothing = 'Sql { plugin_input = rows, plugin_output = none, query = "select * from rows where id < 0" }'
    text = job(
        database.capture("t", options="schema-changes.enabled = true, plugin_output = rows"), sinks, nothing, STREAMING
    )
    process = on.start(work, text)
    wait_until(while_running(process, lambda: len(work.rows()) == 2))
    database.sql(
        "UPDATE t SET qty = 5 WHERE id = 1; ALTER TABLE t ADD tier text; INSERT INTO t VALUES (3, 3, 'gold'); DELETE FROM t WHERE id = 2"
    )
    wait_until(while_running(process, lambda: len(work.rows()) == 6))
    stop(process)
    assert database.sql("SELECT * FROM mirror ORDER BY id") == database.sql("SELECT * FROM t ORDER BY id")


def test_a_bucket_is_marked_once_all_partitions_have_passed_it(work, on, kafka):
    topic = kafka.new_topic(2)
    source = topic_block(kafka, topic, "start_mode = earliest, schema { fields { t = timestamp } }")
    process = on.start(
        work,
        job(
            source,
            file_sink(options='event_time = t, time_bucket = "yyyy-MM-dd-HH", success_file = true'),
            env=f"{STREAMING}, parallelism = 2",
        ),
    )

    def send(partition, *times):
        kafka.send(topic, [json.dumps({"t": f"2020-03-01 {time}:00"}) for time in times], partition=partition)

    send(0, "01:10", "02:30")
    send(1, "01:20")
    wait_until(while_running(process, lambda: len(work.rows()) == 3))
    send(1, "01:30")
    wait_until(while_running(process, lambda: len(work.rows()) == 4))
    assert not list(work.path.rglob("_SUCCESS"))
    send(1, "02:10")
    wait_until(while_running(process, lambda: list(work.path.rglob("_SUCCESS"))))
    stop(process)
    assert [path.parent.name for path in work.path.rglob("_SUCCESS")] == ["2020-03-01-01"]


def test_rows_that_are_late_for_a_further_key_are_counted(work, on, kafka):
    topic = kafka.new_topic(2)
    fields = f"start_mode = earliest, plugin_output = readings, schema {{ fields {{ {READING_FIELDS} }} }}"
    policy = '''Policy { plugin_output = alerts, late_output = late, event_time = time, idle_timeout = 300ms, query = """
        from readings#window.time(9 sec) select host as who, count() as n group by host insert into alerts;
        from readings#window.time(9 sec) select rack as who, count() as n group by rack insert into alerts;""" }'''
    sinks = "\n".join(file_sink(options=f"plugin_input = {name}", path=name) for name in ("alerts", "late"))
    process = on.start(work, job(topic_block(kafka, topic, fields), sinks, policy, f"{STREAMING}, parallelism = 2"))

    def send(partition, time):
        rows = [{"host": f"h{n}", "rack": f"r{n}", "time": time + n} for n in range(40)]
        kafka.send(topic, map(json.dumps, rows), partition=partition)

    send(0, 50_000)
    wait_until(while_running(process, lambda: len(work.rows("alerts")) >= 70))
    send(1, 1000)
    wait_until(while_running(process, lambda: len(work.rows("late")) == 40))
    assert 0 < int(re.search(r"a further key: (\d+)", stop(process))[1]) <= 40


def test_the_adaptive_scheduler_is_refused(work):
    with clusters.flink(workers=1, settings={"jobmanager.scheduler": "Adaptive"}) as cluster:
        done = On("flink", cluster).run(work, job(counter(1), file_sink()), status=None)
        assert done.returncode != 0 and "default scheduler" in done.stderr and cluster.ask("/jobs")["jobs"] == []
        done = cluster.command("run", JAR, "-c", "job.conf", cwd=work.path)
        assert done.returncode != 0 and "default scheduler" in done.stderr and work.files() == []


def test_a_cluster_that_is_not_there_and_input_that_is_not_are_named(work, on):
    _, port = work.listen(listening=False)
    done = work.run(job(counter(1)), "--engine", "flink", "--address", f"127.0.0.1:{port}", status=1)
    assert f"cannot reach http://127.0.0.1:{port}" in done.stderr and "start-cluster.sh" in done.stderr
    work.write("out/kept", "x")
    done = on.run(work, job(file_source("id = int"), file_sink(options="data_save_mode = DROP_DATA")), status=None)
    assert done.returncode != 0 and f"{work.path}/in" in done.stderr and work.text() == "x"
