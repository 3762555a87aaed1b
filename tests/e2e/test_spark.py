import json
import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from engines import On, results, watching, write_readings
from harness import ERNE, PATIENCE, counter, file_sink, file_source, finish, job, wait_until
from systems import numbered, stop, topic_block, while_running

SLOW = "parallelism = 4, read_limit.rows_per_second = 3000, job.retry.interval.seconds = 0"


@pytest.fixture
def on(spark):
    return On("spark", spark)


def staged(work):
    return list(work.path.rglob("*.inprogress"))


def is_writing(pid):
    with suppress(OSError):
        return any(link.readlink().suffix == ".inprogress" for link in Path(f"/proc/{pid}/fd").iterdir())
    return False


def test_a_killed_executor_loses_and_doubles_nothing(work, spark, on):
    write_readings(work, files=4)
    work.run(watching("local"))
    process = on.start(work, watching("spread", SLOW), "-D", "spark.log.level=WARN")
    # Two tasks have finished by then, so the output of one is lost, and two are under way.
    wait_until(while_running(process, lambda: len([path for path in staged(work) if "readings" in path.parts]) >= 4))
    # On a slow machine, one executor may do all the work before the other has started.
    busy = []
    wait_until(while_running(process, lambda: busy.extend(filter(is_writing, spark.executors())) or busy))
    os.kill(busy[0], signal.SIGKILL)
    assert "Lost executor" in finish(process)
    assert results(work, "spread") == results(work, "local") and not staged(work)


def test_a_speculative_task_doubles_nothing_in_files_or_elsewhere(work, on, kafka):
    topic = kafka.new_topic()
    work.write_rows("in/long", [{"id": n} for n in range(1, 9001)])
    work.write_rows("in/short", [{"id": 0}])
    twice = "spark.speculation = true, spark.speculation.multiplier = 1, spark.speculation.quantile = 0.5, spark.speculation.efficiency.enabled = false"
    text = job(file_source("id = int"), file_sink(), env=f"parallelism = 2, read_limit.rows_per_second = 2000, {twice}")
    messages = finish(on.start(work, text, "-D", "spark.log.level=INFO"))
    assert "as speculatable" in messages and "Killing attempt" in messages
    assert work.ids() == list(range(9001)) and not staged(work)
    on.run(work, job(file_source("id = int"), topic_block(kafka, topic), env=f"parallelism = 2, {twice}"))
    assert [json.loads(record.value())["id"] for record in kafka.records(topic)] == [*range(1, 9001), 0]


def test_micro_batches_run_a_policy_without_state_and_survive_a_killed_driver(work, on, kafka):
    topic = kafka.new_topic(2)
    source = topic_block(kafka, topic, "start_mode = earliest, schema { fields { id = bigint } }, plugin_output = rows")
    policy = 'Policy { query = "from rows[id % 2 == 0] select id insert into even" }'
    text = job(source, file_sink(), policy, "job.mode = STREAMING, checkpoint.interval = 200, parallelism = 2")
    kafka.send(topic, numbered(1, 100))
    work.run(
        text,
        "--engine",
        "spark",
        "--state",
        "state",
        status=-9,
        env=on.cluster.environment | {"ERNE_CRASH_AT": "committed:1"},
    )
    kafka.send(topic, numbered(101, 200))
    process = on.start(work, text, "--state", "state")
    wait_until(while_running(process, lambda: len(work.rows()) >= 100))
    assert "Policy runs in Spark's driver" in stop(process)
    assert work.ids() == list(range(2, 201, 2))


def test_no_secret_is_on_the_command_line_of_spark_submit(work):
    work.write("spark/bin/spark-submit", '#!/bin/sh\necho "$@"').chmod(0o755)
    env = 'spark.a.url = "db/"${password}, spark.hadoop.fs.azure.account.key.x = pear4, spark.driver.memory = 2g'
    words = work.run(
        job(counter(1), env=env), "--engine", "spark", "-i", "password=plum7", env={"SPARK_HOME": work.path / "spark"}
    ).stdout
    assert "--conf spark.driver.memory=2g" in words and "plum7" not in words and "pear4" not in words


def test_much_output_for_the_driver_arrives_whole_and_in_order(work, on):
    work.write_rows("in", [{"id": n, "text": "x" * 1000} for n in range(40_000)])
    done = on.run(work, job(file_source("id = int, text = string"), "Console {}"))
    assert [int(line.split(" : ")[1].split(",")[0]) for line in done.stdout.splitlines()[1:]] == list(range(40_000))


def test_the_jar_works_with_plain_spark_submit(work, spark):
    work.write("job.conf", job(counter(3), file_sink()))
    command = [spark.home / "bin/spark-submit", ERNE.parents[1] / "lib/erne/erne-spark.jar", "-c", "job.conf"]
    done = subprocess.run(
        command, cwd=work.path, env=spark.environment, capture_output=True, text=True, timeout=PATIENCE, check=False
    )
    assert done.returncode == 0 and "3 rows written" in done.stderr and work.ids() == [1, 2, 3]
