import json

import pytest
from harness import counter, file_sink, file_source, job, wait_until
from systems import STREAMING


@pytest.fixture(params=["submitted", "local"])
def run(request, store, work):
    """Runs a job whose sink is given its options, in the server or beside it. It returns the messages."""

    def start(source, options, others="", status=0):
        is_local = request.param == "local"
        url = f'url = "{store.url}"' if is_local else ""
        text = job(source, f"Entity {{ {url}\n{options} }}\n{others}")
        done = work.run(text, *([] if is_local else ["--server", store.url]), status=None)
        assert (done.returncode == 0) == (status == 0), done.stderr
        return done.stderr

    return start


def plain(entities):
    return [
        {name: value for name, value in entity.items() if name not in ("prefix", "encodedRowkey")}
        for entity in entities
    ]


def test_metrics(run, store, work):
    work.write_rows(
        "in/a.json", [{"metric": "cpu", "at": "1970-01-01 00:00:01", "host": host, "value": 3} for host in ("a", None)]
    )
    source = file_source("metric = string, at = timestamp, host = string, value = int")
    assert "timestamp_column" in run(source, "", status=1)
    run(source, "timestamp_column = at")
    assert plain(store.query("GenericMetricService[]{*}", metricName="cpu")) == [
        {"timestamp": 1000, "tags": tags, "value": [3]} for tags in ({}, {"host": "a"})
    ]


def test_a_type_is_declared_from_the_columns(run, store, work):
    row = {"n": 2**53 + 1, "price": 1.25, "ok": True, "list": [1, None], "day": "2031-05-06", "share": 0.1}
    work.write_rows("in/a.json", [{"id": 7} | row])
    source = file_source(
        'id = int, n = bigint, price = "decimal(4, 2)", ok = boolean, list = "array<int>", day = date, share = float'
    )
    assert "give `tags`" in run(source, "service = Things", status=1)
    run(source, "service = Things, tags = [id]")
    assert plain(store.query("Things[]{*}")) == [{"tags": {"id": "7"}} | row | {"price": "1.25"}]
    assert "disagrees" in run(source, "service = Things, tags = [id, ok]", status=1)


def test_bad_rows_are_set_aside(run, store, work):
    store.declare("T", partition=["id"], fields={"n": "int"}, indexes=[{"name": "n", "columns": ["n"], "unique": True}])
    rows = [(1, "a", 1), (None, "a", 2), (3, None, 3), (4, "a", 2**31), (5, "a", 1), (6, "a", 6)]
    work.write_rows("in/a.json", [dict(zip(("timestamp", "id", "n"), row, strict=True)) for row in rows])
    source = file_source("timestamp = bigint, id = string, n = bigint", options="plugin_output = rows")
    assert "a.json:2" in run(source, "service = T", status=1)
    run(source, "service = T, plugin_input = rows, dead_letter_output = bad", file_sink(options="plugin_input = bad"))
    assert [row["n"] for row in store.query("T[]{*}")] == [6, 1]
    reasons = [row["reason"] for row in work.rows()]
    assert all(
        part in reason
        for part, reason in zip(("null", "`id` is missing", "2147483648", "unique"), reasons, strict=True)
    )


def test_changes_are_applied_in_order(run, store):
    changes = [
        ("INSERT", 1, 1),
        ("INSERT", 2, 2),
        ("UPDATE_AFTER", 1, "null"),
        ("DELETE", 2, 2),
        ("INSERT", 3, 3),
        ("UPDATE_BEFORE", 3, 3),
        ("UPDATE_AFTER", 4, 3),
    ]
    rows = ", ".join(f"{{ kind = {kind}, fields = [{key}, {n}] }}" for kind, key, n in changes)
    run(f"FakeSource {{ schema {{ fields {{ id = int, n = int }} }}, rows = [{rows}] }}", "service = T, tags = [id]")
    assert plain(store.query("T[]{*}")) == [{"tags": {"id": "1"}}, {"tags": {"id": "4"}, "n": 3}]


@pytest.mark.parametrize("n", [2, 2**31], ids=["taken", "too large"])
def test_an_update_that_is_refused_leaves_the_old_entity(run, store, work, n):
    index = {"name": "n", "columns": ["n"], "unique": True}
    store.declare("T", timeSeries=False, fields={"n": "int"}, indexes=[index])
    changes = [("INSERT", 1, 1), ("INSERT", 2, 2), ("UPDATE_BEFORE", 1, 1), ("UPDATE_AFTER", 1, n), ("INSERT", 3, 3)]
    rows = ", ".join(f"{{ kind = {kind}, fields = [{key}, {n}] }}" for kind, key, n in changes)
    source = f"FakeSource {{ schema {{ fields {{ id = int, n = bigint }} }}, rows = [{rows}], plugin_output = rows }}"
    run(source, "service = T, plugin_input = rows, dead_letter_output = bad", file_sink(options="plugin_input = bad"))
    assert [(row["tags"]["id"], row["n"]) for row in store.query("T[]{*}")] == [("1", 1), ("2", 2), ("3", 3)]
    assert len(work.rows()) == 2


def test_neither_a_time_nor_a_digit_is_lost_in_silence(run, store, work):
    work.write("in/a.json", '{"id":1,"at":1,"x":0.25}\n{"id":1,"at":2,"x":12345678901234567.89}\n')
    source = file_source('id = int, at = bigint, x = "decimal(20, 2)"')
    assert 'no column "ta"' in run(source, "service = New, tags = [id], timestamp_column = ta", status=1)
    store.declare("Flat", timeSeries=False, fields={"x": "string", "at": "long"})
    assert "overwrite each other" in run(source, "service = Flat, timestamp_column = at", status=1)
    store.declare("T", fields={"x": "double"})
    assert "cannot hold 12345678901234567.89 exactly" in run(source, "service = T, timestamp_column = at", status=1)


def test_each_row_is_there_once_after_kills(store):
    text = job(
        counter(20_000),
        "Entity { service = T, tags = [id] }",
        env=f"{STREAMING}, read_limit.rows_per_second = 10000".replace("STREAMING", "BATCH"),
    )
    job_id = store.submit(text)
    for rows in (2000, 8000):
        wait_until(lambda rows=rows: int(store.info(job_id)["metrics"]["SinkCommittedCount"]) > rows)
        store.kill()
        store.start()
    assert store.await_end(job_id)["metrics"]["SinkCommittedCount"] == "20000"
    assert store.query("T[]<>{count}") == [{"key": [], "value": [20_000]}]


@pytest.mark.parametrize(
    ("arguments", "printed"),
    [
        (["Host[]{*}", "--csv"], 'timestamp,h,value,message\n60000,b,-2.0,"\'=a,""b"""\n0,a,1.0,\n'),
        (["Host[]{@message}", "--raw-csv", "--page-size", 1, "--all"], 'timestamp,message\n60000,"=a,""b"""\n0,\n'),
        (["Host[]<@h>{count,max(value)}"], "h  count  max(value)\na  1.0    1.0\nb  1.0    -2.0\n"),
        (["Host[]<@h>{count}", "--tree", "--csv"], "h,count\n,2.0\na,1.0\nb,1.0\n"),
        (["Host[]<>{sum(value)}", "--interval", 1, "--csv"], "timestamp,sum(value)\n0,1.0\n60000,-2.0\n"),
        (["Host?gb=h&function=count&having=max(value) > 0", "--json"], '[{"key":["a"],"value":[1.0]}]\n'),
        (["Host?BucketField=h&1&value", "--csv"], "bucket 1,timestamp,value\na,0,1.0\nb,60000,-2.0\n"),
        (
            ["Host?startTime=0&h^/Host?on=h&value", "--csv"],
            "1.timestamp,1.h,2.timestamp,2.value\n60000,b,60000,-2.0\n0,a,0,1.0\n",
        ),
        (["Host?tagNameValue=h=b&value+/Host?tagNameValue=h=a&h", "--csv"], "timestamp,h,value\n60000,,-2.0\n0,a,\n"),
        (
            ["Host?gb=message&function=count&having=max(value)>0+/Host?gb=h&function=max(value)", "--csv"],
            "part,message,h,count,max(value)\n1,unassigned,,1.0,\n2,,a,,1.0\n2,,b,,-2.0\n",
        ),
        (
            ["Host?function=count&intervalmin=2^/Host?function=sum(value)", "--interval", 1, "--csv"],
            "timestamp,count,sum(value)\n0,2.0,1.0\n60000,,-2.0\n",
        ),
        (["Host?tagNameValue=h=~a+&h", "--csv"], "timestamp,h\n0,a\n"),
        (["Host[]<@h>{max(EXP{1/0})}", "--csv"], "h,max(EXP{1/0})\na,\nb,\n"),
        (['Host[@h="c"]{*}'], "(no rows)\n"),
    ],
)
def test_erne_query(server, work, arguments, printed):
    server.write(
        "Host",
        [
            {"timestamp": 0, "tags": {"h": "a"}, "value": 1},
            {"timestamp": 60_000, "tags": {"h": "b"}, "value": -2, "message": '=a,"b"'},
        ],
    )
    assert (
        work.erne("query", "--server", server.url, "--start", 0, "--end", "1970-01-01 00:02:00", *arguments).stdout
        == printed
    )


def test_erne_query_says_what_is_wrong_and_what_is_left(server, work):
    server.write("Host", [{"timestamp": n} for n in range(3)])
    asking = ["query", "--server", server.url, "--start", 0]
    assert "did you mean `Host`" in work.erne(*asking, "Hots[]{*}", status=2).stderr
    first = work.erne(*asking, "Host", "--page-size", 2, "--json")
    rest = work.erne(*asking, "Host", "--after", first.stderr.split()[-1], "--json")
    assert [row["timestamp"] for done in (first, rest) for row in json.loads(done.stdout)] == [2, 1, 0]


@pytest.mark.parametrize("query", ["Host?h+/Disk?h", "Disk?h^/Host?on=h"])
def test_erne_query_says_when_only_a_page_of_a_part_is_combined(server, work, query):
    for service, count in (("Host", 3), ("Disk", 1)):
        server.write(service, [{"timestamp": n, "tags": {"h": "a"}} for n in range(count)])
    asking = ["query", "--server", server.url, "--start", 0, query, "--page-size"]
    assert work.erne(*asking, 3, "--all").stderr == ""
    assert "more rows than its page" in work.erne(*asking, 2).stderr
    assert work.erne(*asking, 2, "--all", status=1).stdout == ""


def test_erne_query_tells_metrics_apart(server, work):
    server.write("GenericMetricService", [{"prefix": name, "timestamp": 0, "value": [1]} for name in "ab"])
    query = "GenericMetricService?metricName=a&value+/GenericMetricService?metricName=b&value"
    done = work.erne("query", "--server", server.url, "--start", 0, query, "--csv")
    assert done.stdout == "prefix,timestamp,value\na,0,1.0\nb,0,1.0\n"
