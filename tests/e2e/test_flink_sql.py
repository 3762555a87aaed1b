"""Other people's SQL, on real clusters of both major releases."""

import hashlib
import json
import signal
import subprocess
import uuid

import jsonschema
import pytest
from harness import ERNE, finish, wait_until
from open_lineage import Checker

from campaign import clusters

SUBMIT = ("submit", "flink-sql", "job.sql", "--settings", "settings")
ENDLESS = "'connector' = 'filesystem', 'format' = 'csv', 'source.monitor-interval' = '1s'"


@pytest.fixture(scope="module")
def older_flink():
    with clusters.flink("flink-1", workers=1) as cluster:
        yield cluster


@pytest.fixture(params=["flink", "older_flink"])
def any_flink(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(autouse=True)
def settings(work, receiver, shared):
    work.write("settings", f"lineage:\n  gravitino: {{address: '{receiver.url}', token: pear4, namespace: shop}}\n")
    work.write("orders/a", "1,10\n2,20\n")
    work.write("users/a", "1,7\n")
    yield
    for request in receiver.requests:
        Checker(shared / "conformance/lineage/schemas").check(request.body)


def table(work, name, kind="TABLE", options="'connector' = 'filesystem', 'format' = 'csv'"):
    return f"CREATE {kind} {name} (id INT, n INT) WITH ({options}, 'path' = 'file://{work.path}/{name}');\n"


def endless(work):
    return table(work, "orders", options=ENDLESS) + table(work, "copied") + "INSERT INTO copied SELECT * FROM orders;"


def submit(work, cluster, sql, *arguments, **options):
    work.write("job.sql", sql)
    return work.erne(*SUBMIT, *arguments, env=cluster.environment, **options)


def runs(receiver):
    """The event types of each edge."""
    found = {}
    for event in receiver.accepted():
        edge = tuple(dataset["name"].rsplit("/")[-1] for dataset in event["inputs"] + event["outputs"])
        found.setdefault(edge, []).append(event["eventType"])
    return found


def test_a_statement_set_of_two_inserts_has_two_edges_that_complete(work, any_flink, receiver):
    sql = "-- don't; stop\nSET 'pipeline.name' = 'nightly';\n"
    sql += table(work, "orders") + table(work, "users", "TEMPORARY TABLE") + table(work, "big") + table(work, "known")
    sql += """EXECUTE STATEMENT SET BEGIN
        INSERT INTO big SELECT * FROM orders WHERE n > 10; /* ; */ INSERT INTO known SELECT * FROM users;
        END;"""
    done = submit(work, any_flink, ("\ufeff" + sql).replace("\n", "\r\n"), "--lineage")
    assert "Job nightly has finished" in done.stderr and (work.text("big"), work.text("known")) == ("2,20\n", "1,7\n")
    assert runs(receiver) == {("orders", "big"): ["START", "COMPLETE"], ("users", "known"): ["START", "COMPLETE"]}
    for path, headers, event, _ in receiver.requests:
        [output] = event["outputs"]
        digest = hashlib.md5(
            f"flink-job:{done.stdout.strip()}:{output['namespace']}/{output['name']}".encode()
        ).digest()
        assert event["run"]["runId"] == str(uuid.UUID(bytes=digest, version=3))
        assert (path, headers["Authorization"], event["job"]["namespace"]) == ("/api/lineage", "Bearer pear4", "shop")
        assert [own["name"] for own in event["inputs"][0]["facets"]["schema"]["fields"]] == ["id", "n"]


def test_show_plans_a_batch_join_and_starts_no_job(work, any_flink):
    sql = "SET 'execution.runtime-mode' = 'batch';\n" + table(work, "orders") + table(work, "users", "TEMPORARY TABLE")
    sql += (
        table(work, "joined") + "CREATE VIEW both_sides AS SELECT o.id, u.n FROM orders o JOIN users u ON o.id = u.id;"
    )
    work.write("job.sql", sql + "INSERT INTO joined SELECT * FROM both_sides")
    before = len(any_flink.ask("/jobs")["jobs"])
    shown = work.erne("lineage", "show", "--flink-sql", "job.sql", env=any_flink.environment).stdout
    assert [line.rsplit("/")[-1] for line in shown.splitlines()] == ["joined", "orders", "users"]
    assert len(any_flink.ask("/jobs")["jobs"]) == before and not (work.path / "joined").exists()


def test_unknown_connectors_only_log(work, flink, receiver):
    sql = """CREATE TABLE made (n INT) WITH ('connector' = 'datagen', 'number-of-rows' = '2');
        CREATE TABLE shown (n INT) WITH ('connector' = 'print'); INSERT INTO shown SELECT * FROM made"""
    messages = submit(work, flink, sql, "--lineage").stderr
    assert "print" in messages and "warning" in messages and "has finished" in messages and receiver.requests == []


def test_a_dead_receiver_only_logs(work, flink):
    _, port = work.listen(listening=False)
    work.write("settings", f"lineage: {{enable: true, url: 'http://127.0.0.1:{port}'}}\nevents: {{flush_timeout: 1s}}")
    messages = submit(
        work, flink, table(work, "users") + table(work, "copied") + "INSERT INTO copied SELECT * FROM users"
    ).stderr
    assert "lineage events" in messages and "has finished" in messages and work.text("copied") == "1,7\n"


def test_a_job_whose_plan_will_not_compile_runs(work, older_flink, receiver):
    # Flink 1.20 compiles only streaming plans, and a stream cannot be sorted.
    sql = table(work, "orders") + table(work, "ranked") + "INSERT INTO ranked SELECT id, SUM(n) FROM orders GROUP BY id"
    messages = submit(work, older_flink, sql, "--lineage", "-D", "execution.runtime-mode=batch").stderr
    assert "the job runs without lineage" in messages and receiver.requests == []
    assert sorted(work.text("ranked").split()) == ["1,10", "2,20"]


def test_a_failure_is_told_without_a_password(work, flink, receiver):
    work.write("orders/a", "1,plum7\n")
    sql = table(work, "orders") + table(work, "copied") + "INSERT INTO copied SELECT * FROM orders"
    messages = submit(work, flink, "SET 'db.password' = 'plum7';" + sql, "--lineage", status=1).stderr
    assert runs(receiver) == {("orders", "copied"): ["START", "FAIL"]} and "has failed" in messages
    assert "NumberFormatException" in receiver.accepted()[1]["run"]["facets"]["errorMessage"]["message"]
    assert "plum7" not in messages + json.dumps(receiver.accepted())


def test_a_job_that_ends_while_erne_is_away_gets_its_last_event(work, flink, older_flink, receiver):
    work.write("job.sql", endless(work))
    command = [ERNE, *SUBMIT, "--lineage", "--state", "state"]
    options = {
        "cwd": work.path,
        "env": flink.environment,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.PIPE,
        "text": True,
    }
    with subprocess.Popen(command, **options) as first:
        job_id = first.stdout.readline().strip()
        wait_until(lambda: receiver.accepted())
        first.kill()
    with subprocess.Popen(command, **options) as second:
        assert second.stdout.readline().strip() == job_id
        second.send_signal(signal.SIGINT)
        assert "goes on without Erne" in finish(second)
    assert "does not know it" in submit(work, older_flink, endless(work), "--state", "state", status=1).stderr
    assert flink.jobs("RUNNING") == [job_id]
    flink.ask(f"/jobs/{job_id}", method="PATCH")
    wait_until(lambda: job_id in flink.jobs("CANCELED"))
    for is_repeat in (False, True):
        messages = submit(work, flink, endless(work), "--lineage", "--state", "state").stderr
        assert "was canceled" in messages and ("had already ended" in messages) == is_repeat
    assert "other SQL" in submit(work, flink, endless(work), "--state", "state", "-D", "a=b", status=1).stderr
    assert runs(receiver)["orders", "copied"] in (["START", "ABORT"], ["START", "START", "ABORT"])
    assert "other SQL" in submit(work, flink, endless(work).replace("*", "n, id"), "--state", "state", status=1).stderr


def test_a_server_follows_its_job_through_a_restart(work, flink, receiver, serve):
    work.write("settings", (work.path / "settings").read_text() + f"server: {{flink: {{home: '{flink.home}'}}}}\n")
    server = serve("--settings", "settings", JAVA_HOME=flink.environment["JAVA_HOME"])
    sql = "SET 'db.password' = 'plum7';" + endless(work)
    accepted = server.call("POST", "/submit-flink-sql", sql, jobName="copier", lineage="true")
    document = server.call("GET", "/openapi.json")
    promised = document["paths"]["/submit-flink-sql"]["post"]["responses"]["200"]["content"]["application/json"]
    jsonschema.validate(accepted, promised["schema"] | {"components": document["components"]})
    job_id = accepted["jobId"]
    wait_until(lambda: "copied" in json.dumps(server.call("GET", "/lineage")))
    server.kill()
    server.start()
    [listed] = server.call("GET", "/jobs")["data"]
    assert (listed["name"], listed["mode"], listed["status"]) == ("copier", "FLINK_SQL", "RUNNING")
    assert flink.jobs("RUNNING") == [server.call("GET", f"/jobs/{job_id}")["env"]["flink.job-id"]]
    assert "copier" in work.erne("jobs", "--server", server.url).stdout
    shown = server.send("GET", f"/jobs/{job_id}/file").text
    assert "INSERT INTO copied" in shown and "plum7" not in shown
    server.call("POST", "/stop-job", {"jobId": job_id, "isStopWithSavePoint": True}, 400)
    server.call("POST", "/stop-job", {"jobId": job_id})
    assert server.await_end(job_id)["jobStatus"] == "CANCELED" and flink.jobs("RUNNING") == []
    wait_until(lambda: runs(receiver)["orders", "copied"][-1] == "ABORT")
    assert len({event["run"]["runId"] for event in receiver.accepted()}) == 1


def test_a_server_takes_no_sql_unless_it_is_set_up(server):
    assert "server.flink.home" in server.send("POST", "/submit-flink-sql", "INSERT INTO a SELECT 1").text
    assert server.call("GET", "/jobs")["total"] == 0


def test_flinks_own_listener_is_added_only_on_request_and_replaces_no_key(work, receiver):
    work.write("settings", (work.path / "settings").read_text() + "  flink.native.listener.enable: true\n")
    sql = "SET 'openlineage.job.namespace' = 'mine';" + table(work, "users") + table(work, "copied")
    sql += "INSERT INTO copied SELECT * FROM users"
    with clusters.flink(workers=1) as cluster:
        [jar] = clusters.listener_jars().glob("openlineage-flink*.jar")
        (cluster.home / "lib" / jar.name).symlink_to(jar)
        submit(work, cluster, sql)
        assert receiver.requests == []
        submit(work, cluster, sql, "--lineage")
        submit(
            work,
            cluster,
            sql,
            "--lineage",
            "-D",
            f"openlineage.transport.url={receiver.url}",
            "-D",
            "openlineage.transport.endpoint=/own",
        )
        assert {request.headers.get("Authorization") for request in receiver.requests if request.path == "/own"} == {
            None
        }
        assert "pear4" not in "".join(path.read_text() for path in cluster.home.rglob("*.log"))
    assert {(event["job"]["namespace"], event["eventType"]) for event in receiver.accepted()} >= {
        ("mine", "START"),
        ("shop", "START"),
        ("shop", "COMPLETE"),
    }
    assert {request.headers["Authorization"] for request in receiver.requests if request.path != "/own"} == {
        "Bearer pear4"
    }
    # The listener's events have facets of its own, whose schemas are not at hand.
    receiver.requests.clear()


def test_flinks_refusal_names_the_statement(work, flink):
    sql = table(work, "users") + "\nINSERT INTO nowhere SELECT * FROM users"
    messages = submit(work, flink, sql, "--state", "state", status=2).stderr
    assert "job.sql:3" in messages and "nowhere" in messages
    assert not (work.path / "state/flink-sql").exists()


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("CREATE TABLE t WITH ('password' = 'plum7);", "job.sql:1:35: this quote is never closed"),
        ("SELECT 1; /* plum7", "this comment is never closed"),
        ("-- nothing\n;;", "has no statement"),
        ("INSERT INTO a SELECT 1;\ndrop table b", "job.sql:2:1: this drop would run before the INSERT"),
        ("SET;", "expected SET 'name' = 'value'"),
    ],
)
def test_a_script_that_cannot_be_cut_into_statements(work, sql, message):
    work.write("job.sql", sql)
    messages = work.erne(*SUBMIT, status=2).stderr
    assert message in messages and "plum7" not in messages
