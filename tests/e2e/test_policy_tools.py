import json
import re

import pytest
from harness import ROOT, duckdb, file_sink, file_source, job

HISTORY = """define stream Cpu (host string, load double);
@info(name = 'busy') from Cpu[load > 0.9] select host insert into Busy;
@info(name = 'never') from Cpu[load > 2] select host insert into Busy;"""


def test_the_cookbook(work):
    recipes = sorted((ROOT / "examples/cookbook").glob("*.conf"))
    assert f"{len(recipes)} passed, 0 failed" in work.erne("test", *recipes).stderr
    assert sorted(re.findall(r"cookbook/(\S+?)\)", (ROOT / "docs/testing.md").read_text())) == [
        path.name for path in recipes
    ]


def test_a_failing_test_shows_a_diff_and_a_mistake_shows_its_place(work):
    work.write("tests/policy.siddhi", HISTORY)
    given = "given = [{ stream = Cpu, timestamp = 1s, data { host = a, load = 1 } }]"
    work.write(
        "tests/t.conf",
        f"file = policy.siddhi\ntests = [{{ name = hot, {given}, expect = [{{ stream = Busy, data.host = b }}] }}]",
    )
    assert (
        work.erne("test", "tests/t.conf", status=1).stdout
        == 'FAIL tests/t.conf: hot\n  - Busy host="b"\n  + Busy at 1000 host="a"\n'
    )
    work.write(
        "tests/t.conf", f"file = policy.siddhi\ntests = [{{ {given}\nexpect = [{{ stream = Busy, data.hots = b }}] }}]"
    )
    assert re.search(r"t.conf:3:.*did you mean `host`", work.erne("test", "tests/t.conf", status=2).stderr, re.DOTALL)


@pytest.mark.parametrize("ending", ["csv", "json", "parquet"])
@pytest.mark.parametrize("time", ["range * 60000", "epoch_ms(range * 60000)"])
def test_a_backtest_reads_plain_history(work, ending, time):
    work.write("policy", HISTORY)
    duckdb(
        f"COPY (SELECT 'h' || range AS host, range / 100 AS load, {time} AS seen FROM range(100)) TO '{work.path}/cpu.{ending}'"
    )
    command = ["policy", "run", "policy", "--stream", f"Cpu=cpu.{ending}", "--event-time", "seen"]
    assert json.loads(work.erne(*command).stdout.splitlines()[0]) == {
        "stream": "Busy",
        "timestamp": 91 * 60_000,
        "data": {"host": "h91"},
    }
    assert list(map(json.loads, work.erne(*command, "--summary", "--json").stdout.splitlines())) == [
        {"query": "busy", "fired": 9, "first": 91 * 60_000, "last": 99 * 60_000},
        {"query": "never", "fired": 0},
    ]
    assert re.match(
        r"busy +9 times .* 1970-01-01 01:31:00 to 1970-01-01 01:39:00\nnever +0 times\n",
        work.erne(*command, "--summary").stdout,
    )


def test_a_pattern_alert_can_carry_its_causes(work):
    work.write_rows("in", [{"t": 1, "v": 1, "note": "x"}, {"t": 2, "v": 2, "note": "y"}])
    query = "from a = S[v == 1] -> S[v == 2] select a.v insert into Out; from S[v == 1] select v insert into Out"
    work.run(
        job(
            file_source("t = bigint, v = int, note = string"),
            file_sink(),
            f'Policy {{ event_time = t, causes_column = why, query = "{query}" }}',
        )
    )
    plain, matched = work.rows()
    assert plain == {"v": 1, "why": None}
    assert [(cause["step"], cause["timestamp"], cause["data"]["note"]) for cause in json.loads(matched["why"])] == [
        ("a", 1, "x"),
        ("2", 2, "y"),
    ]


def test_a_query_that_reaches_its_cap_is_named_and_the_others_go_on(work):
    work.write_rows("in", [{"t": t} for t in range(20_000)])
    query = """define table T (t long);
        @info(name = 'greedy') from every a = S -> b = S[t < 0] select a.t insert into Out;
        from S insert into T;
        @info(name = 'plain') from S[t % 1000 == 0] insert into Out"""
    messages = work.run(
        job(
            file_source("t = bigint"),
            file_sink(),
            f'Policy {{ plugin_input = S, event_time = t, max_state_bytes = 100000, query = """{query}""" }}',
        )
    ).stderr
    assert messages.count("greedy has reached its cap") == messages.count("T has reached its cap") == 1
    assert "plain: 20 events, 20 results, 0 bytes of state" in messages
    assert len(work.rows()) == 20


def test_explain_says_which_index_a_query_uses_or_why_it_has_none(work):
    queries = [f"from S[(m == 'a' or m == 'b') and v > {n}]" for n in range(5)] + [
        "from S[v * v > v]",
        "from every a = S, S[v > 1] select a.m, a.v",
    ]
    text = job(
        file_source("m = string, v = int"),
        transform='Policy { query = "' + "".join(f"{query} insert into Out;" for query in queries) + '" }',
    )
    plan = work.run(text, command="explain").stdout
    assert plan.count("by hash of m; intervals of v") == 5
    assert "compares no attribute with a constant" in plan and "any event may end a sequence" in plan


@pytest.mark.parametrize(
    "query",
    [
        "from S#window.time(0) insert expired events into S;",
        "from S[v < 40] select k, v + 1 as v insert into S;" * 2,
        "from S select str:concat(k, k) as k, v insert into S;",
    ],
)
def test_a_circle_without_end_is_stopped_and_named(work, query):
    work.write("policy", "define stream S (k string, v int);" + query)
    work.write_rows("events", [{"stream": "S", "timestamp": 0, "data": {"k": "k", "v": 0}}])
    assert "through `S`" in work.erne("policy", "run", "policy", "--events", "events", "--summary", status=1).stderr


def test_a_repeating_absence_survives_a_jump_of_years(work):
    work.write("policy", "define stream S (v int); from every not S for 1 sec select 1 as x insert into O;")
    work.write_rows("events", [{"stream": "S", "timestamp": time, "data": {}} for time in (0, 1_700_000_000_000)])
    done = work.erne("policy", "run", "policy", "--events", "events")
    assert (
        "10,000 periods" in done.stderr and json.loads(done.stdout.splitlines()[-1])["timestamp"] == 1_700_000_000_000
    )


def test_a_wrong_time_column_is_a_mistake_and_infinity_is_not_near_five(work):
    work.write("policy", HISTORY)
    work.write("cpu.csv", "host,load,t\na,1,5\n")
    for column in ("tt", "load"):
        assert (
            f"no column `{column}`"
            in work.erne("policy", "run", "policy", "--stream", "Cpu=cpu.csv", "--event-time", column, status=2).stderr
        )
    tests = "tests = [{ given = [{ stream = S, data.v = 1000 }], expect = [{ stream = O, data.e = 5 }] }]"
    work.write("t.conf", 'query = "define stream S (v double); from S select math:exp(v) as e insert into O"\n' + tests)
    work.erne("test", "t.conf", status=1)
