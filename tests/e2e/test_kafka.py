import json
import time

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import NewPartitions
from harness import PATIENCE, counter, crash_at, file_sink, file_source, job, wait_until
from systems import EARLIEST, STREAMING, numbered, stop, topic_block, while_running

from campaign.servers import PASSWORD

STATE = ("--state", "state")
SCHEMA = "schema { fields { id = bigint } }"


def group_of(kafka, group):
    return Consumer({**kafka.settings(), "group.id": group})


def run_until(work, text, ids):
    process = work.start(text, *STATE)
    wait_until(while_running(process, lambda: len(work.ids()) >= len(ids)))
    stop(process)
    assert work.ids() == list(ids)


def test_start_modes_and_the_end_of_a_batch(work, kafka):
    topic = kafka.new_topic()
    for n in range(10):
        kafka.send(topic, numbered(n, n), timestamp=int(time.time()) // 1000 * 1_000_000 + n)
    first = kafka.records(topic)[0].timestamp()[1]
    group_of(kafka, topic).commit(offsets=[TopicPartition(topic, 0, 8)], asynchronous=False)
    cases = {
        "start_mode = earliest": range(10),
        "start_mode = latest": [],
        f"consumer.group = {topic}": [8, 9],
        f"consumer.group = new_{topic}": range(10),
        f"consumer.group = other_{topic}, kafka.config {{ auto.offset.reset = latest }}": [],
        f"start_mode = timestamp, start_mode.timestamp = {first + 3}, start_mode.end_timestamp = {first + 5}": [3, 4],
        f"start_mode = specific_offsets, start_mode.offsets {{ {topic}-0 = 7 }}": [7, 8, 9],
    }
    for number, (options, ids) in enumerate(cases.items()):
        work.run(job(topic_block(kafka, topic, f"{SCHEMA}, {options}"), file_sink(path=f"out{number}")), "--strict")
        assert work.ids(f"out{number}") == list(ids), options
    assert group_of(kafka, topic).committed([TopicPartition(topic, 0)])[0].offset == 10


def test_only_committed_records_are_read_and_gaps_end_a_batch(work, kafka):
    topic = kafka.new_topic()
    producer = Producer({**kafka.settings(), "transactional.id": topic})
    producer.init_transactions()
    for first, end in ((1, producer.commit_transaction), (4, producer.abort_transaction), (7, producer.flush)):
        producer.begin_transaction()
        for value in numbered(first, first + 2):
            producer.produce(topic, value)
        producer.flush()
        end()
    wait_until(lambda: len(kafka.records(topic)) == 3)
    work.run(job(topic_block(kafka, topic, EARLIEST), file_sink()))
    assert work.ids() == [1, 2, 3]


def test_the_start_is_fixed_at_once_and_only_a_checkpoint_moves_it(work, kafka):
    topic = kafka.new_topic()
    kafka.send(topic, numbered(1, 90))
    text = job(
        topic_block(kafka, topic, f"{SCHEMA}, start_mode = latest, consumer.group = {topic}"),
        file_sink(),
        env=STREAMING,
    )
    work.run(text, *STATE, **crash_at("recorded"))
    kafka.send(topic, numbered(91, 95))
    work.run(text, *STATE, **crash_at("file-finished"))
    group_of(kafka, topic).commit(offsets=[TopicPartition(topic, 0, 95)], asynchronous=False)
    run_until(work, text, range(91, 96))


def test_records_that_were_deleted_unread_are_an_error(work, kafka):
    topic = kafka.new_topic()
    kafka.send(topic, numbered(1, 5))
    text = job(topic_block(kafka, topic, EARLIEST), file_sink(), env=STREAMING)
    run_until(work, text, range(1, 6))
    kafka.send(topic, numbered(6, 10))
    [deletion] = kafka.admin.delete_records([TopicPartition(topic, 0, 8)]).values()
    deletion.result()
    assert f"offset 5 of {topic}-0, and its oldest record is at 8" in work.run(text, *STATE, status=1).stderr


def test_new_partitions_and_topics_are_found_and_a_policy_keeps_its_state(work, kafka):
    topic = kafka.new_topic()
    kafka.send(topic, numbered(1, 1))
    source = topic_block(
        kafka, f"{topic}.*", f"{EARLIEST}, pattern = true, partition-discovery.interval-millis = 100, plugin_output = s"
    )
    policy = 'Policy { event_time = id, idle_timeout = 100, max_out_of_order = 0, query = "from s select count() as id insert into o" }'
    process = work.start(job(source, file_sink(), policy, STREAMING))
    wait_until(while_running(process, work.ids))
    kafka.admin.create_partitions([NewPartitions(topic, 2)])[topic].result()
    wait_until(lambda: len(kafka.admin.list_topics(topic).topics[topic].partitions) == 2)
    kafka.send(topic, numbered(2, 2), partition=1)
    wait_until(while_running(process, lambda: len(work.ids()) == 2))
    kafka.send(kafka.new_topic(name=topic + "_more"), numbered(3, 3))
    wait_until(while_running(process, lambda: len(work.ids()) == 3))
    assert "retry" not in stop(process) and work.ids() == [1, 2, 3]


def test_each_partition_has_its_own_watermark_and_an_empty_one_goes_idle(work, kafka):
    topic = kafka.new_topic(3)
    kafka.send(topic, numbered(1, 60_000)[::2], partition=0)
    kafka.send(topic, numbered(1, 60_000)[1::2], partition=1)
    query = (
        "from every a = s, b = s[id != a.id + 1] select b.id insert into o; from s[id == 59999] select id insert into o"
    )
    policy = f'Policy {{ event_time = id, idle_timeout = 1, query = "{query}" }}'
    run_until(
        work, job(topic_block(kafka, topic, f"{EARLIEST}, plugin_output = s"), file_sink(), policy, STREAMING), [59_999]
    )


def test_bad_records_stop_the_job_or_are_set_aside_or_counted(work, kafka):
    topic = kafka.new_topic()
    kafka.send(topic, ['{\n  "id": 1\n}', '{"id": "x"}', None, "", '{"id": 2', '[{"id": 3}, {"id": 4}]'])
    assert f"{topic}-0 at offset 1: column `id`" in work.run(job(topic_block(kafka, topic, EARLIEST)), status=1).stderr
    messages = work.run(
        job(topic_block(kafka, topic, EARLIEST + ", format_error_handle_way = skip"), file_sink())
    ).stderr
    assert work.ids() == [1, 3, 4]
    assert all(
        words in messages
        for words in ("says: 2", "tombstones, and were skipped: 1", "empty messages, and were skipped: 1")
    )
    sinks = "Console { plugin_input = rows }\n" + file_sink(options="plugin_input = bad", path="bad")
    work.run(job(topic_block(kafka, topic, EARLIEST + ", plugin_output = rows, dead_letter_output = bad"), sinks))
    assert [(letter["raw"], letter["position"][-8:]) for letter in work.rows("bad")] == [
        ('{"id": "x"}', "offset 1"),
        ('{"id": 2', "offset 4"),
    ]


@pytest.mark.parametrize(
    ("form", "events", "rows"),
    [
        ("text", ["1|a\nb|2031-05-06|1.5"], [[1, "a\nb", "2031-05-06", 1.5, "+I"]]),
        (
            "canal_json",
            [
                {"type": "ALTER"},
                {
                    "type": "UPDATE",
                    "data": [{"id": "1", "s": "b"}, {"id": "2", "s": "c"}],
                    "old": [{"s": None}, {"id": "3"}],
                },
            ],
            [
                [1, None, None, None, "-U"],
                [1, "b", None, None, "+U"],
                [3, "c", None, None, "-U"],
                [2, "c", None, None, "+U"],
            ],
        ),
        (
            "debezium_json",
            [
                {"schema": {}, "payload": {"op": "r", "after": {"id": 1, "day": 365, "d": "/2o="}}},
                {"op": "d", "before": {"id": 2}},
                {"payload": None},
            ],
            [[1, None, "1971-01-01", -1.5, "+I"], [2, None, None, None, "-D"]],
        ),
    ],
)
def test_formats(work, kafka, form, events, rows):
    topic = kafka.new_topic()
    kafka.send(topic, [event if form == "text" else json.dumps(event) for event in events])
    schema = 'schema { fields { id = int, s = string, day = date, d = "decimal(5, 2)" } }'
    source = topic_block(kafka, topic, f'start_mode = earliest, format = {form}, field_delimiter = "|", {schema}')
    work.run(job(source, file_sink(), "RowKindExtractor {}"))
    assert [list(row.values()) for row in work.rows()] == rows


@pytest.mark.parametrize("form", ["canal_json", "debezium_json"])
def test_changes_come_back_from_a_topic(work, kafka, form):
    topic = kafka.new_topic()
    schema = 'schema { fields { id = int, d = "decimal(6, 2)", at = timestamp } }'
    rows = ", ".join(
        f'{{ kind = {kind}, fields = [1, "1234.50", "2031-05-06T07:08:09.5"] }}' for kind in ("INSERT", "DELETE")
    )
    work.run(job(f"FakeSource {{ {schema}, rows = [{rows}] }}", topic_block(kafka, topic, f"format = {form}")))
    work.run(
        job(
            topic_block(kafka, topic, f"start_mode = earliest, format = {form}, {schema}"),
            file_sink(),
            "RowKindExtractor {}",
        )
    )
    assert work.rows() == [
        {"id": 1, "d": 1234.5, "at": "2031-05-06T07:08:09.5", "row_kind": kind} for kind in ("+I", "-D")
    ]


def test_several_topics_as_tables_with_their_times(work, kafka):
    topics = [kafka.new_topic() for _ in range(2)]
    now = int(time.time()) * 1000
    for topic in topics:
        kafka.send(topic, ["a\nb"], timestamp=now)
    entries = ", ".join(f"{{ topic = {topic} }}" for topic in topics)
    source = f'Kafka {{ bootstrap.servers = "{kafka.servers}", start_mode = earliest, table_list = [{entries}] }}'
    work.run(
        job(source, file_sink(path="out/${table_name}"), "Metadata { metadata_fields { EventTime = at } }"), "--strict"
    )
    assert [work.rows(f"out/{topic}") for topic in topics] == [[{"content": "a\nb", "at": now}]] * 2


def test_keys_partitions_and_a_topic_from_a_column(work, kafka):
    topics = [kafka.new_topic(4) for _ in range(3)]
    work.write_rows("in/rows.json", [{"id": n % 5, "to": topics[n % 2]} for n in range(100)] + [{"id": 0}])
    source = file_source("id = int, to = string", options="plugin_output = rows")
    sink = topic_block(kafka, "${to}", "plugin_input = rows, partition_key_fields = [id], dead_letter_output = bad")
    other = topic_block(kafka, topics[2], f"plugin_input = rows, format = text, assign_partitions = [{topics[1]}]")
    work.run(job(source, "\n".join([sink, other, file_sink(options="plugin_input = bad")])))
    assert len(work.rows()) == 1
    records = kafka.records(topics[0]) + kafka.records(topics[1])
    assert len(records) == 100 and len({(record.key(), record.partition()) for record in records}) == 5
    assert all(json.loads(record.key()) == {"id": json.loads(record.value())["id"]} for record in records)
    assert all(
        (record.partition() == 0) == record.value().endswith(topics[1].encode()) for record in kafka.records(topics[2])
    )


@pytest.mark.parametrize("point", ["prepared:4", "decided:4", "records-sent:2", "transaction-committed:2"])
def test_exactly_once_across_a_kill_at_each_step(work, kafka, point):
    topic = kafka.new_topic(2)
    env = "checkpoint.interval = 20, read_limit.rows_per_second = 1000"
    text = job(
        counter(1500),
        topic_block(kafka, topic, "semantics = EXACTLY_ONCE, kafka.config { transaction.timeout.ms = 30000 }"),
        env=env,
    )
    work.run(text, *STATE, **crash_at(point))
    work.run(text, *STATE)
    wait_until(lambda: len(kafka.records(topic)) >= 1500)
    assert sorted(json.loads(record.value())["id"] for record in kafka.records(topic)) == list(range(1, 1501))


def test_a_lost_broker_is_told_in_whichever_step_of_a_transaction_it_goes(work, kafka):
    """No one job can be sure to be in a given step, so there are many."""
    env = "checkpoint.interval = 10, read_limit.rows_per_second = 200, job.retry.interval.seconds = 1, job.retry.times = 30"
    topics = [kafka.new_topic() for _ in range(16)]
    logs = [work.path / f"{topic}.log" for topic in topics]
    jobs = []
    for topic, log in zip(topics, logs, strict=True):
        text = job(counter(2000), topic_block(kafka, topic, "semantics = EXACTLY_ONCE"), env=env)
        with log.open("w") as messages:
            jobs.append(work.start(text, "--state", topic, name=f"{topic}.conf", stderr=messages))
    wait_until(lambda: kafka.records(topics[-1]))
    with kafka.process.stopped():
        wait_until(
            lambda: all(
                own.poll() == 0 or "can be reached" in log.read_text() for own, log in zip(jobs, logs, strict=True)
            )
        )
    for topic, process, log in zip(topics, jobs, logs, strict=True):
        assert process.wait(PATIENCE) == 0, log.read_text()
        wait_until(lambda topic=topic: len(kafka.records(topic)) >= 2000)
        assert [json.loads(record.value())["id"] for record in kafka.records(topic)] == list(range(1, 2001))


def test_a_batch_job_takes_checkpoints_so_that_a_transaction_stays_small(work, kafka):
    topic = kafka.new_topic()
    source = "FakeSource { row.num = 800, string.length = 100000, schema { fields { s = string } } }"
    work.run(job(source, topic_block(kafka, topic, "semantics = EXACTLY_ONCE")), *STATE)
    # Each transaction leaves one mark.
    wait_until(lambda: group_of(kafka, "tests").get_watermark_offsets(TopicPartition(topic, 0))[1] >= 802)


@pytest.mark.parametrize("store", ["broker.pem", "trust.jks", "trust.p12"])
def test_tls_and_sasl_in_the_names_of_the_java_client(work, kafka, store):
    topic = kafka.new_topic()

    def block(password, options="", trust=f'ssl.truststore.location = "{kafka.home / store}"'):
        return f'''Kafka {{ bootstrap.servers = "{kafka.secure_servers}", topic = {topic}, kafka.config {{
            security.protocol = SASL_SSL, sasl.mechanism = PLAIN, max.poll.records = 5\n{trust}
            ssl.truststore.password = "{PASSWORD}"
            sasl.jaas.config = """org.apache.kafka.common.security.plain.PlainLoginModule required username="erne" password="{password}";"""
            }}\n{options} }}'''

    work.run(job(counter(3), block(PASSWORD)), "--strict")
    work.run(job(block(PASSWORD, EARLIEST), file_sink()))
    assert work.ids() == [1, 2, 3]
    messages = work.run(job(block("wrong-pear")), "--connect", command="check", status=2).stderr
    assert "check the name, the password" in messages and "wrong-pear" not in messages and PASSWORD not in messages
    assert "check the truststore" in work.run(job(block(PASSWORD, trust="")), status=1).stderr


def test_a_missing_topic_and_an_unknown_property_are_named(work, kafka):
    topic = kafka.new_topic()
    assert (
        f"did you mean `{topic}`"
        in work.run(job(topic_block(kafka, topic[:-1])), "--connect", command="check", status=2).stderr
    )
    assert (
        "`lingr.ms`"
        in work.run(job(topic_block(kafka, topic, "kafka.config { lingr.ms = 1 }")), command="check", status=2).stderr
    )


def delete(kafka, topic):
    kafka.admin.delete_topics([topic])[topic].result()
    wait_until(lambda: topic not in kafka.admin.list_topics().topics)


def test_a_topic_that_was_made_anew_is_an_error_and_one_of_a_pattern_may_go(work, kafka):
    topic = kafka.new_topic()
    kafka.send(topic, numbered(1, 1))
    kafka.send(kafka.new_topic(name=topic + "_b"), numbered(2, 2))
    text = job(topic_block(kafka, topic + ".*", f"{EARLIEST}, pattern = true"), file_sink(), env=STREAMING)
    run_until(work, text, [1, 2])
    delete(kafka, topic + "_b")
    kafka.send(topic, numbered(3, 3))
    run_until(work, text, [1, 2, 3])
    delete(kafka, topic)
    kafka.send(kafka.new_topic(name=topic), numbered(4, 9))
    assert "another topic now" in work.run(text, *STATE, status=1).stderr


def test_an_offset_of_the_group_that_the_topic_lacks_is_named(work, kafka):
    topic = kafka.new_topic()
    kafka.send(topic, numbered(1, 2))
    group_of(kafka, topic).commit(offsets=[TopicPartition(topic, 0, 50)], asynchronous=False)
    options = f"{SCHEMA}, consumer.group = {topic}"
    assert "offset 50" in work.run(job(topic_block(kafka, topic, options)), status=1).stderr
    work.run(job(topic_block(kafka, topic, options + ", kafka.config { auto.offset.reset = EARLIEST }"), file_sink()))
    assert work.ids() == [1, 2]


def test_debeziums_own_schema_gives_units_and_scales(work, kafka):
    topic = kafka.new_topic()
    described = [
        {"field": "t", "name": "io.debezium.time.MicroTime"},
        {"field": "at", "name": "io.debezium.time.Timestamp"},
        {"field": "d", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}},
        {"field": "s", "type": "string"},
    ]
    payload = {"op": "c", "after": {"t": 60_000_000, "at": 86_400_000, "d": "BNI=", "s": "1500"}}
    kafka.send(
        topic, [json.dumps({"schema": {"fields": [{"field": "after", "fields": described}]}, "payload": payload})]
    )
    schema = 'schema { fields { t = time, at = timestamp, d = "decimal(9, 4)", s = "decimal(9, 0)" } }'
    work.run(job(topic_block(kafka, topic, f"start_mode = earliest, format = debezium_json, {schema}"), file_sink()))
    assert work.rows() == [{"t": "00:01:00", "at": "1970-01-02T00:00:00", "d": 12.34, "s": 1500}]
