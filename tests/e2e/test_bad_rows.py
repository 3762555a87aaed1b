import base64
import re

import pytest
from harness import crash_at, duckdb, file_sink, file_source, job

LETTERS = "dead_letter_output = rejected"
SINKS = file_sink(options="plugin_input = rows") + "\n" + file_sink(options="plugin_input = rejected", path="bad")
CASTING = 'Sql { plugin_input = raw, plugin_output = rows, query = "select CAST(id AS INT) AS id from dual %s" %s }'


def totals(messages):
    found = re.search(r"([\d,]+) read = ([\d,]+) written \+ ([\d,]+) filtered \+ ([\d,]+) rejected", messages)
    return [int(number.replace(",", "")) for number in found.groups()]


@pytest.mark.parametrize(
    ("form", "lines"),
    [
        ("json", [b'{"id": 1}', b'{"id": "7x"}', b'{"id": 3', b'{"id": 4, "s": "\xff"}', b'{"id": 5}']),
        ("csv", [b"1,a", b"7x,b", b'3,"c"d', b"4,\xff", b'5,"e\nf"']),
    ],
)
def test_a_source_sets_bad_rows_aside_with_text_position_and_reason(work, form, lines):
    work.write("in/rows", b"\n".join(lines))
    messages = work.run(
        job(file_source("id = int, s = string", form, f"plugin_output = rows, {LETTERS}"), SINKS)
    ).stderr
    assert work.ids() == [1, 5]
    letters = work.rows("bad")
    assert [re.search(r"rows:(\d+)", letter["position"])[1] for letter in letters] == ["2", "3", "4"]
    assert [letter["raw"].encode() for letter in letters[:2]] == lines[1:3]
    assert base64.b64decode(letters[2]["raw_base64"]) == lines[3]
    assert "7x" in letters[0]["reason"] and "UTF-8" in letters[2]["reason"]
    assert totals(messages) == [5, 2, 0, 3]


def test_a_transform_stops_at_a_bad_row_and_names_where_it_was_read(work):
    work.write("in/rows.csv", "1\n2\nx3\n")
    source = file_source("id = string", "csv", "plugin_output = raw")
    messages = work.run(job(source, file_sink(options="plugin_input = rows"), CASTING % ("", "")), status=1).stderr
    assert "rows.csv:3" in messages and "x3" in messages and "dead_letter_output" in messages
    assert not work.files()


def test_a_transform_sets_bad_rows_aside_and_the_summary_adds_up(work):
    work.write("in/rows.csv", "1\nskip\nx3\n4\n")
    source = file_source("id = string", "csv", "plugin_output = raw")
    messages = work.run(job(source, SINKS, CASTING % ("where id != 'skip'", ", " + LETTERS))).stderr
    [letter] = work.rows("bad")
    assert (work.ids(), letter["raw"], letter["position"][-10:]) == ([1, 4], '{"id":"x3"}', "rows.csv:3")
    assert totals(messages) == [4, 2, 1, 1]


def test_a_sink_sets_bad_rows_aside(work):
    work.write_rows("in/rows.json", [{"id": 1, "s": "é"}, {"id": 2, "s": "語"}, {"id": 3}])
    sinks = SINKS.replace("plugin_input = rows", f"plugin_input = rows, encoding = latin1, {LETTERS}")
    messages = work.run(job(file_source("id = int, s = string", options="plugin_output = rows"), sinks)).stderr
    assert work.files()[0].read_bytes() == b'{"id":1,"s":"\xe9"}\n{"id":3,"s":null}\n'
    assert [letter["position"][-6:] for letter in work.rows("bad")] == ["json:2"]
    assert totals(messages) == [3, 2, 0, 1]


def test_a_parquet_value_that_does_not_fit_is_set_aside(work):
    (work.path / "in").mkdir()
    duckdb(f"COPY (FROM (VALUES (1), (300), (3)) t(id)) TO '{work.path}/in/rows.parquet'")
    work.run(job(file_source("id = tinyint", "parquet", f"plugin_output = rows, {LETTERS}"), SINKS))
    assert (work.ids(), [letter["raw"] for letter in work.rows("bad")]) == ([1, 3], ['{"id":300}'])


def test_dead_letters_must_be_read(work):
    work.write("in/rows.csv", "1\n")
    source = file_source("id = int", "csv", f"plugin_output = rows, {LETTERS}")
    assert "`rejected`" in work.run(job(source, file_sink(options="plugin_input = rows")), status=2).stderr


@pytest.mark.parametrize("point", ["prepared:2", "decided:2", "committed:3"])
def test_each_row_lands_once_in_one_place_across_a_kill(work, point):
    lines = [f'{{"id": "{"x" * (n % 7 == 0)}{n}"{"}" * (n % 11 != 0)}' for n in range(1, 3001)]
    work.write("in/rows.json", "\n".join(lines))
    source = file_source("id = string", options="plugin_output = raw, dead_letter_output = torn")
    sinks = SINKS.replace("plugin_input = rejected", "plugin_input = [torn, rejected]")
    env = "parallelism = 2, checkpoint.interval = 20, read_limit.rows_per_second = 4000"
    text = job(source, sinks, CASTING % ("", ", " + LETTERS), env)
    work.run(text, "--state", "state", **crash_at(point))
    messages = work.run(text, "--state", "state").stderr
    bad = [n for n in range(1, 3001) if n % 7 == 0 or n % 11 == 0]
    assert sorted(int(re.search(r"json:(\d+)", letter["position"])[1]) for letter in work.rows("bad")) == bad
    assert work.ids() == sorted(set(range(1, 3001)) - set(bad))
    assert totals(messages) == [3000, 3000 - len(bad), 0, len(bad)]


def test_one_bad_element_of_an_array_is_set_aside_alone(work):
    work.write("in/a.json", '[{"id":1},{"id":"x"}]\n[{"id":"y"},{"id":2}]')
    work.write("in/b.json", '{"id":3}\n[{"id":4},{"id":"z"},{"id":5}]')
    work.run(job(file_source("id = int", options=f"plugin_output = rows, {LETTERS}"), SINKS))
    assert work.ids() == [1, 2, 3, 4, 5]
    assert sorted((letter["raw"].strip(), letter["position"][-8:]) for letter in work.rows("bad")) == [
        ('{"id":"x"}', "a.json:1"),
        ('{"id":"y"}', "a.json:2"),
        ('{"id":"z"}', "b.json:2"),
    ]


@pytest.mark.parametrize(("form", "content"), [("csv", '1,"a\n2,b\n3,c'), ("json", '{\n"id": 1\n{\n"id": 2\n}\n')])
def test_a_bad_row_that_would_swallow_the_rest_stops_the_job(work, form, content):
    work.write("in/rows", content)
    source = file_source("id = int, s = string", form, f"plugin_output = rows, {LETTERS}")
    assert "closed" in work.run(job(source, SINKS), status=1).stderr
