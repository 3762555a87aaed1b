import http.client
import itertools
import json
import random
import subprocess
import sys
import time
import urllib.parse
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import counter, file_sink, job, wait_until
from systems import STREAMING

from campaign.servers import PASSWORD

DAY = 86_400_000
ODD_TEXTS = [
    "",
    "\0",
    "\1",
    "\1\1",
    "\1\2",
    "\2",
    "a",
    "a\0",
    "a\0b",
    "A",
    "'); DROP TABLE x; --",
    '\\"{,}',
    "NULL",
    "é",
    "\U0001f985",
    "\n",
]


def now():
    return int(time.time() * 1000)


def keys(entities):
    return [entity["encodedRowkey"] for entity in entities]


def test_conformance(store, shared):
    done = subprocess.run(
        [sys.executable, "-B", shared / "conformance/entities/check.py", store.url],
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0 and " 0 failed" in done.stdout, done.stdout


def test_identities_never_share_a_key_and_values_come_back_whole(store):
    fields = {"s": "string", "n": "long", "x": "double", "j": "json", "ctid": "int", "l" * 99: "bool"}
    store.declare("T", partition=["p"], fields=fields)
    values = {"n": -(2**63), "x": 5e-324, "j": {"a": [10**30, None, "\0"]}, "ctid": 1, "l" * 99: False}
    rows = [
        {"timestamp": time, "tags": {"p": p, "t": t}, "s": p + t} | values
        for p, t, time in itertools.product(ODD_TEXTS, ODD_TEXTS, (-1, 2**40))
    ]
    written = store.write("T", rows)
    assert len(set(written)) == len(rows)
    found = {
        entity.pop("encodedRowkey"): entity for entity in store.query("T[]{*}", startTime=-(2**63), endTime=2**63 - 1)
    }
    assert [found[key] for key in written] == [row | {"prefix": "T"} for row in rows]
    groups = store.query("T[]<@t>{max(n),sum(n)}")
    assert [group["key"][0] for group in groups] == sorted(ODD_TEXTS) and groups[0]["value"][0] == -(2**63)
    for text in ODD_TEXTS:
        literal = json.dumps(text)
        assert {row["tags"]["t"] for row in store.query(f"T[@t={literal}]{{*}}")} == {text}
        assert {row["tags"]["t"] for row in store.query(f"T[@t CONTAINS {literal}]{{*}}")} == {
            own for own in ODD_TEXTS if text.lower() in own.lower()
        }
    for pattern in (".", "[^a]"):
        assert {row["key"][0] for row in store.query(f'T[@t=~"{pattern}"]<@t>{{count}}')} - {"a"} == {
            own for own in ODD_TEXTS if len(own) == 1
        } - {"a"}


def random_filter(dice, depth=0):
    if depth < 2 and dice.random() < 0.6:
        return (
            "(" + dice.choice([" AND ", " AND ", " OR "]).join(random_filter(dice, depth + 1) for _ in range(2)) + ")"
        )
    tag, text, number = dice.choice(["@p", "@q", "@t", "@s"]), dice.choice("abc"), dice.randrange(-1, 3)
    pattern = dice.choice(["a|b", "[a-b]+", r"\\w{1,2}", "(?i)A", "[^a]?", "b*?", "(a|)", "a{0}b", "()"])
    formula = dice.choice(
        ["x/n", "n%2", "ln(x)", "sqrt(n)", "x^n", "min(x,n)", "exp(x*900)", "-floor(x)+ceil(n)", "0^n"]
    )
    return dice.choice(
        [f'{tag}="{text}"'] * 4
        + [
            f'{tag} IN ("a","{text}")',
            f'{tag}!="{text}"',
            f"{tag} IS NULL",
            f'{tag}=~"{pattern}"',
            f'{tag} NOT CONTAINS "A"',
            f'@s>="{text}"',
        ]
        + [
            f"@n={number}",
            f"@x={number}",
            f"@n<{number}",
            f"EXP{{{formula}}}!={number}",
            f"EXP{{{formula}}} IS NULL",
            f"@x>EXP{{{formula}}}",
        ]
    )


@pytest.mark.parametrize("is_series", [True, False])
def test_neither_an_index_nor_a_partition_nor_the_back_end_changes_an_answer(serve, database, full, is_series):
    dice = random.Random(5)
    servers = [
        serve(),
        serve("--data", "other", settings={"store": {"url": database.url, "username": "erne", "password": PASSWORD}}),
    ]
    indexes = [{"name": name, "columns": list(name)} for name in ("t", "n", "sx", "q")]
    for server, (service, members) in itertools.product(
        servers, {"Plain": {}, "Tuned": {"partition": ["p", "q"], "indexes": indexes}}.items()
    ):
        server.declare(service, timeSeries=is_series, fields={"s": "string", "n": "int", "x": "double"}, **members)
    subjects = list(itertools.product(servers, ["Plain", "Tuned"]))
    for _ in range(3):
        rows = []
        for _ in range(200):
            tags = {
                "p": dice.choice("abc"),
                "q": dice.choice("ab"),
                "t": dice.choice([*"abc", None]),
                "u": str(dice.randrange(9)),
            }
            fields = {
                "s": dice.choice([*"abc", "a" * 300, None]),
                "n": dice.choice([-1, 0, 2, None]),
                "x": dice.choice([-0.0, 0, -1, 1, 2.5, None]),
            }
            rows.append({"timestamp": dice.randrange(8) * 30_000, "tags": tags} | fields)
        for server, service in subjects:
            server.write(service, rows)
            server.call("POST", "/rest/entities/delete", rows[:20], serviceName=service)
    for _ in range(2000 if full else 120):
        condition, size = random_filter(dice), dice.choice([7, 40, 1000])
        given = {
            "startTime": dice.choice([0, 30_000]),
            "endTime": dice.choice([90_000, 10**6]),
            "filterIfMissing": dice.choice(["true", "false"]),
        }
        series = {"timeSeries": "true", "intervalmin": 1, "top": 2} if is_series and dice.random() < 0.5 else {}
        answers = []
        for server, service in subjects:
            listed = []
            while page := server.query(
                f"{service}[{condition}]{{*}}", pageSize=size, startRowkey=[*keys(listed[-1:]), "null"][0], **given
            ):
                listed += page
            assert sorted(listed, key=lambda row: -row.get("timestamp", 0)) == listed
            assert keys(listed) == keys(server.query(f"{service}[{condition}]{{*}}", **given))
            groups = server.query(
                f"{service}[{condition}]<@t,@n>{{count,sum(x),min(n),avg(EXP{{x*n}})}}.{{count desc}}", **given | series
            )
            answers.append(
                (
                    sorted(
                        json.dumps(row | {"prefix": 0, "encodedRowkey": 0, "tags": sorted(row["tags"].items())})
                        for row in listed
                    ),
                    groups,
                )
            )
        assert answers[1:] == answers[:-1], condition


def test_retention(serve, backend):
    server = serve(settings={"store": backend})
    server.declare(
        "Kept", retention="2d", fields={"n": "int"}, indexes=[{"name": "n", "columns": ["n"], "unique": True}]
    )
    assert (
        "older than the retention"
        in server.call("POST", "/rest/entities", [{"timestamp": now() - 3 * DAY}], 400, serviceName="Kept")["exception"]
    )
    old, new = server.write("Kept", [{"timestamp": now() - DAY, "n": 1}, {"timestamp": now(), "n": 2}])
    server.write(
        "GenericMetricService",
        [{"prefix": name, "timestamp": now() - age, "value": [1]} for name in "ab" for age in (0, DAY)],
    )
    server.kill()
    server = serve(settings={"store": backend | {"retention": {"Kept": "1h", "GenericMetricService": "1h"}}})
    assert keys(server.query("Kept[]{*}")) == [new]
    server.call("GET", "/rest/entities/rowkey", status=404, serviceName="Kept", value=old)
    server.write("Kept", [{"timestamp": now() + 1, "n": 1}])
    wait_until(lambda: "erne_entities_expired_total 3\n" in server.send("GET", "/metrics").text)
    server.kill()
    server = serve(settings={"store": backend})
    assert len(server.query("Kept[@n=1]{*}")) == len(server.query("GenericMetricService[]{*}", metricName="b")) == 1


@pytest.mark.parametrize(
    ("retention", "message"), [("86400000", "unit"), ("5ms", "second"), ("6M", "months or minutes")]
)
def test_a_retention_that_may_be_a_mistake_is_refused(server, retention, message):
    with pytest.raises(AssertionError, match=f"400.*{message}"):
        server.declare("T", retention=retention)


def test_changes_apply_in_order_and_all_or_none(store):
    store.declare("T", fields={"n": "int", "m": "int"}, indexes=[{"name": "n", "columns": ["n"], "unique": True}])
    first, _ = store.write("T", [{"timestamp": n, "n": n, "m": n} for n in (1, 2)])

    def change(changes, status):
        store.call("POST", "/rest/entities/changes", changes, status, serviceName="T")
        return [(row["timestamp"], row["n"], row.get("m")) for row in store.query("T[]{*}")]

    for last, status in (({"merge": {"timestamp": 3, "n": 2}}, 409), ({"drop": first}, 400), ({"remove": "AA"}, 400)):
        assert change([{"remove": first}, last], status) == [(2, 2, 2), (1, 1, 1)]
    changes = [{"remove": first}, {"replace": {"timestamp": 2, "n": 1}}, {"merge": {"timestamp": 1, "n": 2}}]
    assert change(changes, 200) == [(2, 1, None), (1, 2, None)]
    assert change([{"remove": {"timestamp": 2}}], 200) == [(1, 2, None)]


def test_a_sum_is_exact_whatever_it_passes_on_the_way(store):
    store.declare("T", fields={"n": "long"})
    numbers = [2**63 - 1] * 5 + [7] + [1 - 2**63] * 5
    store.write("T", [{"timestamp": time, "n": n} for time, n in enumerate(numbers)])
    assert store.query("T[]<>{sum(n)}")[0]["value"] == [7]


def test_counts_in_patterns_mean_the_same_on_both_back_ends(store):
    store.write("Host", [{"timestamp": 0, "tags": {"h": text}} for text in ("aa", "a{02}")])
    for pattern, found in (("a{02}", ["a{02}"]), ("((a{0,9}){0,9}){0,9}", ["aa"])):
        assert [row["tags"]["h"] for row in store.query(f'Host[@h=~"{pattern}"]{{*}}')] == found


def test_acknowledged_writes_survive_kills_whole(store):
    store.declare("T", fields={"n": "int"}, indexes=[{"name": "n", "columns": ["n"]}])
    acknowledged, numbers = [], itertools.count()

    def write_until_killed(_):
        try:
            for number in numbers:
                store.write("T", [{"timestamp": number, "tags": {"part": part}, "n": number} for part in "abc"])
                acknowledged.append(number)
        except (OSError, http.client.HTTPException):
            return

    for turn in range(1, 4):
        with ThreadPoolExecutor(4) as pool:
            writers = pool.map(write_until_killed, range(4))
            wait_until(lambda wanted=turn * 100: len(acknowledged) > wanted)
            store.kill()
            list(writers)
        store.start()
    counts = {int(group["key"][0]): group["value"] for group in store.query("T[]<@n>{count}")}
    assert set(acknowledged) <= set(counts) and all(value == [3] for value in counts.values())
    assert len(store.query(f"T[@n={acknowledged[-1]}]{{*}}")) == 3


def test_64_clients_see_no_error_and_lose_no_write(store, full):
    fields = {f"f{client}": "int" for client in range(64)} | {"serial": "int"}
    store.declare(
        "T", partition=["client"], fields=fields, indexes=[{"name": "serial", "columns": ["serial"], "unique": True}]
    )
    deadline = time.monotonic() + (60 if full else 3)

    def work(client):
        link, turn, won = store.connect(), 0, 0
        query = urllib.parse.quote(f'T[@client="{client}"]<>{{count}}')
        while turn == 0 or time.monotonic() < deadline:
            turn += 1
            rows = [
                {"timestamp": turn, "tags": {"client": str(client)}},
                {"timestamp": 0, "tags": {"client": "all"}, f"f{client}": turn},
            ]
            assert store.send("POST", "/rest/entities?serviceName=T", rows, connection=link).status == 200
            assert store.send("GET", f"/rest/entities?query={query}&startTime=0", connection=link).json()["obj"][0][
                "value"
            ] == [turn]
            claim = [{"timestamp": turn, "tags": {"client": "race", "by": str(client)}, "serial": turn}]
            status = store.send("POST", "/rest/entities?serviceName=T", claim).status
            assert status in (200, 409)
            won += status == 200
        link.close()
        return turn, won

    with ThreadPoolExecutor(64) as pool:
        turns, wins = zip(*pool.map(work, range(64)), strict=True)
    [shared] = store.query('T[@client="all"]{*}')
    assert tuple(shared[f"f{client}"] for client in range(64)) == turns and sum(wins) == max(turns)


def test_a_slow_or_large_query_is_refused(serve, backend):
    server = serve(settings={"store": backend})
    server.await_end(
        server.submit(
            job(
                counter(60_000),
                "Entity { service = T, tags = [id], timestamp_column = at }",
                'Sql { query = "SELECT id, id AS at, id AS n FROM t" }',
            )
        )
    )
    series = {"timeSeries": "true", "intervalmin": 1, "startTime": 0, "endTime": DAY}
    assert "`top`" in server.call("GET", "/rest/entities", status=400, query="T[]<@id>{count}", **series)["exception"]
    assert [group["key"] for group in server.query("T[]<@id>{count}.{max(n) desc}", top=1, **series)] == [["60000"]]
    server.kill()
    server = serve(settings={"store": backend | {"query_timeout": 1}})
    for query in ("T[]<@id>{count}", 'T[@id=~"(?i)x"]{*}'):
        assert (
            "store.query_timeout"
            in server.call("GET", "/rest/entities", status=400, query=query, startTime=0)["exception"]
        )


def test_postgres_does_the_work_and_may_restart(serve, work, database, postgres):
    settings = {"store": {"url": database.url, "username": "erne", "password": PASSWORD}}
    database.sql(f"ALTER DATABASE {database.name} SET log_statement = 'all'")
    server = serve(settings=settings)
    server.write("Host", [{"timestamp": 1, "tags": {"a": "b"}, "value": 2}])
    assert server.query('Host[@a=~"b+" AND EXP{value*2}>1]<@a>{avg(value)}') == [{"key": ["b"], "value": [2]}]
    statement = [
        line for line in postgres.process.log.read_text().splitlines() if "SELECT" in line and '"Host"' in line
    ][-1]
    assert all(part in statement for part in ("GROUP BY", "sum(", " ~ ", " * "))
    assert (
        "another Erne server"
        in work.erne("serve", "--port", 0, "--data", "other", "--settings", "settings-0.yaml", status=1).stderr
    )
    with postgres.process.stopped():
        server.call("GET", "/ready", status=503)
        assert PASSWORD not in server.call("GET", "/rest/Host", status=503)["exception"]
    assert len(server.query("Host[]{*}")) == 1
    server.kill()
    assert "keeps its entities in PostgreSQL" in work.erne("serve", "--port", 0, status=1).stderr


@pytest.mark.parametrize("is_running", [True, False])
def test_a_backup_restores_into_either_back_end(server, serve, work, backend, is_running):
    server.declare("T", partition=["p"], fields={"n": "int"}, indexes=[{"name": "n", "columns": ["n"], "unique": True}])
    server.write("T", [{"timestamp": n, "tags": {"p": text}, "n": n} for n, text in enumerate(ODD_TEXTS)])
    server.write("GenericMetricService", [{"prefix": "m", "timestamp": 0, "value": [1, 2]}])
    job_id = server.submit(job(counter(10**9), file_sink(), env=f"{STREAMING}, read_limit.rows_per_second = 100"))
    wait_until(work.files)
    queries = [("T[]{*}", ""), ("T[@n=3]{*}", ""), ("GenericMetricService[]{*}", "m")]
    before = [server.query(query, metricName=metric) for query, metric in queries]
    if not is_running:
        assert server.stop() == 0
    assert "1 job, 19 types and 18 entities" in work.erne("backup", "saved").stderr
    assert "exists already" in work.erne("backup", "saved", status=2).stderr
    server.kill()
    saved = (work.path / "saved").read_bytes()
    for damaged in (saved[:-1], saved[:99] + bytes([saved[99] ^ 1]) + saved[100:]):
        assert "damaged" in work.erne("restore", work.write("damaged", damaged), "--data", "new", status=1).stderr
    assert "not empty" in work.erne("restore", "saved", status=1).stderr
    work.erne("restore", "saved", "--data", "new", "--settings", work.write("new.yaml", json.dumps({"store": backend})))
    restored = serve("--data", "new", settings={"store": backend})
    assert [restored.query(query, metricName=metric) for query, metric in queries] == before
    restored.write("T", [{"timestamp": 99, "tags": {"p": ODD_TEXTS[3]}, "n": 3}], 409)
    files = len(work.files())
    # A job that had gone on since the backup may write rows again, until it meets one of its own later files.
    wait_until(lambda: len(work.files()) > files + 2 or (is_running and restored.info(job_id)["jobStatus"] == "FAILED"))
    restored.stop()
    ids = sorted(set(work.ids())) if is_running else work.ids()
    assert ids == list(range(1, len(ids) + 1))


def test_a_directory_of_a_later_release_is_refused_and_left_alone(server, work):
    server.stop()
    written = work.write("erne-data/format", "erne data 2\n")
    assert "release that wrote it" in work.erne("serve", "--port", 0, status=1).stderr
    assert written.read_text() == "erne data 2\n"
