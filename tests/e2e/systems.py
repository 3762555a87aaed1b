"""Blocks and tables for the tests of Kafka and the databases."""

import json
import signal

from harness import finish

STREAMING = "job.mode = STREAMING, checkpoint.interval = 50"
EARLIEST = "start_mode = earliest, schema { fields { id = bigint } }"

# Each column's type, a value in SQL, and what Erne's JSON has for it.
POSTGRES_TYPES = [
    ("boolean", "true", True),
    ("smallint", "-32768", -32768),
    ("bigint", "9007199254740993", 9007199254740993),
    ("real", "1.2345678", 1.2345678),
    ("double precision", "0.1::float8 + 0.2", 0.30000000000000004),
    ("numeric(30, 4)", "-12345678901234567890123456", -12345678901234567890123456),
    ("numeric", "1.25", 1.25),
    ("money", "-1234.5", -1234.5),
    ("text", r"E'é\t\\N\n''語'", "é\t\\N\n'語"),
    ("char(3)", "'a'", "a  "),
    ("varchar(5)", "''", ""),
    ("bytea", r"'\x00ff5c'", "AP9c"),
    ("date", "'0001-01-01'", "0001-01-01"),
    ("time", "'07:08:09.000001'", "07:08:09.000001"),
    ("timetz", "'01:00+02'", "23:00:00"),
    ("timestamp", "'9999-12-31 23:59:59.5'", "9999-12-31T23:59:59.5"),
    ("timestamptz", "'2031-03-01 08:00+08'", "2031-03-01T00:00:00Z"),
    ("json", "'{\"a\":  1}'", '{"a":  1}'),
    ("jsonb", "'{\"a\":1}'", '{"a": 1}'),
    ("uuid", "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
    ("inet", "'10.0.0.1'", "10.0.0.1"),
    ("interval", "'1 day 2 hours'", "1 day 02:00:00"),
    ("int[]", "'{1,NULL}'", [1, None]),
    ("text[]", r"ARRAY['a,b', 'NULL', '', 'q\"']", ["a,b", "NULL", "", 'q\\"']),
    ("boolean[]", "'{}'", []),
]
JSON_TEXT = '{"a": [1, -70000, 2.5, 1e20, true, null, "é"], "bb": {"c": 18446744073709551615}}'
MYSQL_TYPES = [
    ("tinyint(1)", "1", True),
    ("bit(1)", "b'1'", True),
    ("bit(10)", "b'1000000001'", "AgE="),
    ("tinyint", "-128", -128),
    ("tinyint unsigned", "255", 255),
    ("mediumint", "-8388608", -8388608),
    ("int unsigned", "4294967295", 4294967295),
    ("bigint", "-9007199254740993", -9007199254740993),
    ("bigint unsigned", "18446744073709551615", 18446744073709551615),
    ("year", "2031", 2031),
    ("float", "1.2345678", 1.2345678),
    ("double", "0.1e0 + 0.2e0", 0.30000000000000004),
    ("decimal(30, 4)", "-12345678901234567890123456", -12345678901234567890123456),
    ("decimal(11, 10)", "0.0000000625", 6.25e-8),
    ("varchar(300)", r"'é\t\\N\n''𝄞'", "é\t\\N\n'𝄞"),
    ("char(100)", "'a'", "a"),
    ("varchar(5) CHARACTER SET latin1", "'é€'", "é€"),
    ("text CHARACTER SET gbk", "'数据'", "数据"),
    ("binary(3)", "x'01'", "AQAA"),
    ("blob", "x'00ff'", "AP8="),
    ("enum('a', 'it''s')", "'it''s'", "it's"),
    ("set('a', 'b', 'c')", "'c,a'", "a,c"),
    ("json", f"'{JSON_TEXT}'", JSON_TEXT),
    ("date", "'1000-01-01'", "1000-01-01"),
    ("time(3)", "'07:08:09.12'", "07:08:09.12"),
    ("datetime(6)", "'9999-12-31 23:59:59.000001'", "9999-12-31T23:59:59.000001"),
    ("timestamp(1) NULL", "'2031-03-01 08:00:00.5+08:00'", "2031-03-01T00:00:00.5"),
]


def typed_table(db, table):
    """Makes it with one full row and one of nulls, and returns those."""
    types = POSTGRES_TYPES if db.is_postgres else MYSQL_TYPES
    db.create(table, "id int PRIMARY KEY, " + ", ".join(f"c{n} {kind}" for n, (kind, _, _) in enumerate(types)))
    db.sql(
        f"INSERT INTO {table} VALUES (1, {', '.join(value for _, value, _ in types)}); INSERT INTO {table} (id) VALUES (2)"
    )
    full = {f"c{n}": value for n, (_, _, value) in enumerate(types)}
    return [{"id": 1} | full, {"id": 2} | dict.fromkeys(full)]


def jdbc(db, table, options=""):
    return f'Jdbc {{ {db.options()}, table_path = "{db.path(table)}"\n{options} }}'


def jdbc_sink(db, table, options=""):
    return f'Jdbc {{ {db.options()}, generate_sink_sql = true, table = "{table}"\n{options} }}'


def topic_block(kafka, topic, options=""):
    return f"Kafka {{ {kafka.options(topic)}\n{options} }}"


def numbered(first, last):
    return [f'{{"id":{n}}}' for n in range(first, last + 1)]


def stop(process):
    process.send_signal(signal.SIGINT)
    return finish(process)


def while_running(process, condition):
    """For wait_until, so that a job that has failed says why."""

    def check():
        assert process.poll() is None, process.communicate()[1]
        return condition()

    return check


def typed_rows(work, directory="out"):
    """As Workspace.rows, and a large decimal keeps its digits."""
    return [json.loads(line.replace("3456.0000", "3456")) for line in work.text(directory).splitlines()]
