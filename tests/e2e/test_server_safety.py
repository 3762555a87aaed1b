import base64
import json
import os
import re
import socket
import subprocess

import jsonschema
import pytest
from alerting import is_of_alerting
from harness import counter, file_sink, file_source, job
from openapi_spec_validator import validate
from prometheus_client.openmetrics.parser import text_string_to_metric_families as parse_open_metrics
from prometheus_client.parser import text_string_to_metric_families as parse_metrics
from systems import STREAMING

from campaign.servers import PASSWORD

TOKEN, READ_TOKEN = "plum-for-writing", "pear-for-reading"
METHODS = ("get", "post", "put", "delete", "patch")
CONSOLE = ("/", "/assets/1")


def basic(pair):
    return {"Authorization": "Basic " + base64.b64encode(pair.encode()).decode()}


def operations(server):
    for path, methods in server.call("GET", "/openapi.json")["paths"].items():
        for method in METHODS:
            yield (
                method.upper(),
                path.format(id=1, state="FAILED", name=1, service="Host", status=1, type=1),
                methods.get(method),
            )


def head(server, method, path, token):
    """Only the head, since the events never end."""
    link = server.connect()
    link.request(method, path, headers={"Authorization": f"Bearer {token}"} if token else {})
    reply = link.getresponse()
    link.close()
    return reply


def refusal(server, text):
    return server.call("POST", "/submit-job", text, 400, format="hocon")["message"]


def test_the_openapi_document_holds_against_the_routes(server):
    document = server.call("GET", "/openapi.json")
    validate(document)
    server.await_end(server.submit(job(counter(1)), jobId=1))
    running = server.submit(job(counter(10**9), env=STREAMING + ", read_limit.rows_per_second = 10"))
    entity = {"prefix": "m", "timestamp": 5, "tags": {"host": "a"}, "value": 1.5}
    [key] = server.write("Host", [entity])
    query = "?query=Host%5B%5D%7B*%7D&startTime=0"
    plain = {
        "source": [{"plugin_name": "FakeSource", "schema": {"fields": {"id": "int"}}}],
        "sink": [{"plugin_name": "Console"}],
    }
    examples = {
        "POST /submit-job": ("", json.dumps(plain)),
        **dict.fromkeys(["POST /jobs/check", "POST /jobs/preview"], ("", json.dumps(plain))),
        f"GET /jobs/{running}/sample": ("?step=1&rows=1", None),
        "POST /submit-jobs": ("", [plain]),
        "POST /stop-job": ("", {"jobId": 1}),
        "POST /stop-jobs": ("", [{"jobId": 1}]),
        "POST /rest/entity-types": (
            "",
            {"service": "A", "table": "a", "columnFamily": "f", "prefix": "a", "timeSeries": False},
        ),
        "POST /rest/entities/changes": ("?serviceName=Host", [{"replace": entity}]),
        "POST /rest/entities/delete": ("?serviceName=Host", [entity | {"timestamp": 6}]),
        "GET /rest/entities/rowkey": (f"?serviceName=Host&value={key}", None),
        "POST /rest/entities/rowkey": ("?serviceName=Host", [key]),
        "GET /rest/rowkey": (f"?key={key}&table=Host&cf=f&all=true", None),
        "POST /rest/metric": ("", [entity | {"value": [1]}]),
        "DELETE /rest/entities": (query + "&endTime=1", None),
        **dict.fromkeys(["POST /rest/entities", "PUT /rest/entities"], ("?serviceName=Host", [entity])),
        **dict.fromkeys(["GET /rest/entities", "GET /rest/list"], (query, None)),
        **dict.fromkeys(["GET /logs", "GET /logs/1", "GET /log", "GET /log/1"], ("?format=json", None)),
    }

    def check(value, part):
        jsonschema.validate(
            value, part["content"]["application/json"]["schema"] | {"components": document["components"]}
        )

    for method, listed, operation in operations(server):
        path = listed.replace("/jobs/1", f"/jobs/{running}")
        if not operation:
            assert head(server, method, path, "").status == 405, (method, path)
        elif is_of_alerting(path) or path in CONSOLE or path == "/submit-flink-sql":
            # Each is checked where what it needs is set up.
            continue
        elif "application/json" not in (done := operation["responses"]["200"])["content"]:
            assert head(server, method, path, "").headers.get_content_type() in done["content"]
        else:
            rest, body = examples.get(f"{method} {path}", ("", None))
            if isinstance(body, list | dict):
                check(body, operation["requestBody"])
            if not path.endswith("upload"):
                check(server.call(method, path + rest, body), done)
            if path != "/overview":
                check(
                    server.call(method, path + (rest or "?") + "&unknown=1", body, 400),
                    operation["responses"]["default"],
                )
    assert "openapi.json" in server.call("GET", "/nothing", status=404)["message"]


def test_prometheus_reads_the_metrics(server):
    job_id = server.submit(
        job(counter(10**9), env=STREAMING + ", read_limit.rows_per_second = 10"), jobName='a "b"\\\nc'
    )
    for route, parse in (("/metrics", parse_metrics), ("/openmetrics", parse_open_metrics)):
        samples = [sample for family in parse(server.send("GET", route).text) for sample in family.samples]
        counts = {sample.labels["type"]: sample.value for sample in samples if sample.name == "job_count"}
        assert counts["running"] + counts["created"] == sum(counts.values()) == 1 and "cancelling" in counts
        [read] = [sample for sample in samples if sample.name == "erne_job_rows_read_total"]
        assert read.labels == {"job_id": job_id, "job_name": 'a "b"\\\nc'}


def test_every_route_with_data_needs_the_token(serve):
    server = serve(ERNE_TOKEN=TOKEN, ERNE_READ_TOKEN=READ_TOKEN)
    for method, path, operation in operations(server):
        statuses = {head(server, method, path, token).status for token in ("", TOKEN[:-1])}
        if operation and path in CONSOLE:
            assert statuses <= {200, 404}
        else:
            assert statuses == {200 if operation and path in ("/health", "/ready", "/access") else 401}
        reads = (method == "GET" and not path.endswith("/file")) or path.endswith(
            ("/rowkey", "/validate", "/parse", "/backtest", "/export", "/apps/status")
        )
        assert not operation or (head(server, method, path, READ_TOKEN).status == 403) != reads, (method, path)
    statuses = [
        server.send("POST", "/backup", headers=basic(pair)).status
        for pair in (f"a:{TOKEN}", f":{READ_TOKEN}", f"{TOKEN}:", "admin:admin")
    ]
    assert statuses == [200, 403, 401, 401]


def test_seatunnels_settings(serve):
    own = {"enable-http": True, "context-path": "/st", "enable-basic-auth": True, "basic-auth-password": TOKEN}
    server = serve(settings={"seatunnel": {"engine": {"backup-count": 1, "http": own}}})
    assert server.url.endswith("/st")
    assert [
        server.send("GET", "/rest/Host", headers=basic(pair)).status for pair in (f"admin:{TOKEN}", f"root:{TOKEN}")
    ] == [200, 401]
    assert [head(server, "GET", path, "").status for path in ("/st/health", "/health")] == [200, 401]


@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        (["--bind", "0.0.0.0"], "", "needs a token"),
        (["--bind", "::"], "seatunnel: {engine: {http: {enable-basic-auth: true}}}", "everybody knows"),
        ([], "server: {read_token: abcdef}", "another for writing"),
        ([], "server: {tokn: abcdef}", "did you mean"),
        ([], "server: {jobs: {folders: []}}", "no folder"),
        ([], "server: {jobs: {folders: [missing]}}", "not a directory"),
        ([], "seatunnel: {engine: {http: {enable-https: true}}}", "PEM"),
        ([], "store: {retention: {Host: 30}}", "unit"),
        ([], "store: {url: 'jdbc:mysql://localhost/a'}", "not in MySQL"),
    ],
)
def test_unsafe_settings_are_refused_before_anything_listens(work, arguments, settings, message):
    work.write("settings.yaml", settings or "{}")
    assert message in work.erne("serve", "--port", 0, "--settings", "settings.yaml", *arguments, status=2).stderr
    assert not (work.path / "erne-data").exists()


def test_a_web_page_cannot_drive_the_server(serve):
    server = serve(settings={"server": {"hosts": ["erne.example"]}})
    own = server.url.removeprefix("http://")
    allowed = [
        {"Origin": server.url},
        {"Host": "localhost:1"},
        {"Host": "[::1]"},
        {"Host": "Erne.example:443", "Origin": "https://erne.example"},
    ]
    denied = [
        {"Origin": origin}
        for origin in ("null", "http://evil.example", "http://127.0.0.1:1", f"http://{own}.evil.example")
    ]
    denied += [
        {"Host": host, "Origin": f"http://{host}"}
        for host in ("evil.example", "127.0.0.1.evil.example", "localhost.evil.example:80")
    ]
    for headers in allowed + denied:
        assert server.send("POST", "/submit-jobs", [], headers).status == (200 if headers in allowed else 403), headers
    server.submit(job(counter(1)), jobName="<script>")
    page = server.send("GET", "/logs")
    assert "&lt;script&gt;" in page.text and page.headers["Content-Security-Policy"].startswith("default-src 'none'")


def test_tls(serve, work):
    making = "openssl req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem -subj /CN=erne -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(making.split(), cwd=work.path, capture_output=True, check=True)
    assert (
        "not a certificate"
        in work.erne("serve", "--port", 0, "--tls-certificate", "key.pem", "--tls-key", "key.pem", status=1).stderr
    )
    server = serve("--tls-certificate", "cert.pem", "--tls-key", "key.pem", ERNE_TOKEN=TOKEN)
    server.trusted = work.path / "cert.pem"
    assert server.url.startswith("https") and server.call("GET", "/running-jobs") == []
    asking = ["jobs", "--server", server.url]
    assert "--ca-file" in work.erne(*asking, status=1).stderr
    assert "ERNE_TOKEN" in work.erne(*asking, "--ca-file", "cert.pem", status=1).stderr
    work.erne(*asking, "--ca-file", "cert.pem", env=os.environ | {"ERNE_TOKEN": TOKEN})
    assert "server's own" in refusal(server, job(file_source("", "text", path="key.pem")))


def test_jobs_keep_to_their_folders(serve, work):
    for name in ("open/in/a.json", "closed/a.json", "open-too/a.json"):
        work.write_rows(name, [{"id": 1}])
    (work.path / "open/link").symlink_to("../closed")
    (work.path / "open/dangling").symlink_to("../closed/new")
    (work.path / "open/in/b.json").symlink_to("../../closed/a.json")
    server = serve(settings={"server": {"jobs": {"folders": ["open"]}}})
    for path in (
        "closed",
        "open-too",
        "open/../closed",
        "open/link",
        "open/none/../link",
        "open/dangling",
        f"file://{work.path}/closed",
    ):
        assert "outside the folders" in refusal(server, job(counter(1), file_sink(path=path))), path
        assert "outside the folders" in refusal(server, job(file_source("", path=path))), path
    kafka = 'Kafka {{ bootstrap.servers = "127.0.0.1:1", topic = t, kafka.config {{ {} }} }}'
    for sink, transform in (
        ("Console {}", 'Policy { file = "closed/a.json" }'),
        (kafka.format('ssl.truststore.location = "closed/a.json"'), ""),
        (
            'Jdbc { url = "jdbc:postgresql://127.0.0.1:1/a?sslkey=closed/a.json", generate_sink_sql = true, table = t }',
            "",
        ),
    ):
        assert "outside the folders" in refusal(server, job(counter(1), sink, transform))
    assert "cannot set" in refusal(server, job(counter(1), kafka.format('sasl.kerberos.kinit.cmd = "true"')))
    assert "b.json lies outside" in refusal(server, job(file_source("", path="open/in")))
    (work.path / "open/in/b.json").unlink()
    server.await_end(server.submit(job(file_source("", path="open/in"), file_sink(path="open/out"))))
    assert work.ids("open/out") == [1] and len(list(work.path.glob("closed/*"))) == 1


def test_rows_lead_no_sink_out_of_its_folders(serve, work):
    work.write_rows("open/in/a.json", [{"id": 1, "place": "link"}])
    work.write("open/out/.keep", "")
    (work.path / "closed").mkdir()
    (work.path / "open/out/place=link").symlink_to("../../closed")
    server = serve(settings={"server": {"jobs": {"folders": ["open"]}}})
    sink = file_sink(path="open/out", options="have_partition = true, partition_by = [place]")
    text = job(file_source("id = int, place = string", path="open/in"), sink)
    assert "outside the folders" in server.await_end(server.submit(text))["errorMsg"]
    assert not list(work.path.glob("closed/*"))


def test_no_job_empties_a_folder_with_the_servers_own_or_waits_on_a_pipe(serve, work):
    settings = work.write("out/settings.yaml", "{}")
    server = serve("--settings", "out/settings.yaml")
    work.write("job.conf", job(counter(1), file_sink(options="data_save_mode = DROP_DATA")))
    done = work.erne("-c", "job.conf", "--server", server.url, status=None)
    assert done.returncode != 0 and "files of the server" in done.stderr and settings.exists()
    os.mkfifo(work.path / "pipe")
    assert "is a pipe" in refusal(server, job(counter(1), "Console {}", 'Policy { file = "pipe" }'))


def test_jobs_get_nothing_of_the_servers_own(serve, work):
    work.write("part.conf", "place = included")
    named, included = (job(counter(1), file_sink().replace('"out"', place)) for place in ("${PLACE}", "${place}"))
    included = 'include "part.conf"\n' + included
    server = serve(settings={"events": {"log": False}}, PLACE="named")
    assert "PLACE" in refusal(server, named) and "allow_include" in refusal(server, included)
    for path in ("erne-data/jobs", "settings-0.yaml", "/proc/self/environ"):
        assert "server's own" in refusal(server, job(file_source("", "text", path=path)))
    assert "would erase" in refusal(
        server, job(counter(1), file_sink(path="erne-data", options="data_save_mode = DROP_DATA"))
    )
    assert "AWS credentials" in refusal(
        server, job(counter(1), 'S3File { path = "s3://a/b", fs.s3a.endpoint = "http://127.0.0.1:1" }')
    )
    server.kill()
    server = serve(
        settings={"server": {"jobs": {"allow_environment": True, "allow_include": True}}},
        PLACE="named",
        ERNE_TOKEN=TOKEN,
    )
    for text in (named, included):
        server.await_end(server.submit(text))
    assert work.ids("named") == work.ids("included") == [1]
    assert "ERNE_TOKEN" in refusal(server, named.replace("PLACE", "ERNE_TOKEN"))


def test_a_job_does_not_log_in_with_the_servers_password(serve, database):
    server = serve(PGPASSWORD=PASSWORD)
    assert "authentication failed" in refusal(
        server, job(f'Jdbc {{ url = "{database.url}", user = erne, query = "SELECT 1" }}')
    )


def test_no_reply_holds_a_secret(server, work):
    secret = "quince-42"
    _, port = work.listen(listening=False)
    sink = f'Http {{ url = "http://me:{secret}@127.0.0.1:{port}/", headers {{ Authorization = "Bearer {secret}" }}, retry = 1 }}'
    text = job(counter(1), sink, env=f'job.retry.times = 0, my_password = "{secret}", spark.token = "{secret}"')
    job_id = server.submit(text)
    assert server.await_end(job_id)["jobStatus"] == "FAILED"
    replies = [
        server.send("GET", route).text
        for route in ("/finished-jobs", f"/logs/job-{job_id}.log", "/metrics", "/rest/ErneJob")
    ]
    replies += [refusal(server, text.replace("retry = 1", broken)) for broken in ("retry = x", "retry = [")]
    replies.append(server.send("POST", "/submit-jobs", f'[{{"password": "{secret}"').text)
    for line in (f'Cookie = "{secret}" ]', f'password =\n "{secret}" ]', f'body = "{{\\"token\\": \\"{secret}\\"}}" ]'):
        replies.append(refusal(server, f"env {{ {line}"))
    assert not [reply for reply in [*replies, server.log.read_text()] if secret in reply]
    assert (work.path / "erne-data/jobs").stat().st_mode & 0o77 == 0


def test_an_interval_needs_a_series(server):
    assert "needs timeSeries=true" in server.send("GET", "/rest/Host?function=count&intervalmin=1").text


def test_a_body_without_a_length_is_limited_too_and_idle_clients_hold_up_nobody(serve):
    server = serve(settings={"server": {"max_body": "1KB"}})
    host, port = re.findall(r"//(.*):(\d+)", server.url)[0]
    idle = [socket.create_connection((host, port)) for _ in range(200)]
    link = server.connect()
    link.request("POST", "/submit-jobs", iter([b" " * 2000]))
    assert link.getresponse().status == 413
    for connection in [*idle, link]:
        connection.close()


def test_two_servers_share_neither_a_port_nor_a_directory(server, work):
    assert "using the data directory" in work.erne("serve", "--port", 0, status=1).stderr
    assert "--port" in work.erne("serve", "--port", server.url.split(":")[2], "--data", "other", status=1).stderr
