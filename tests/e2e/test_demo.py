"""`erne serve --demo`."""

import base64
import json
import os
import signal
import socket
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from alerting import Alerting, now
from harness import duckdb, wait_until

from campaign.erne_server import PATIENCE, ErneServer

HOUR = 3_600_000
HOSTS = {f"{site}-{role}" for site in ("eu", "us") for role in ("web-1", "web-2", "db-1")}


def await_console(server):
    wait_until(lambda: "The console is at" in server.log.read_text() or server.process.poll() is not None)
    assert f"The console is at {server.url}/\n" in server.log.read_text()
    return server


def jobs_of(server):
    return {job["jobName"]: job for route in ("/running-jobs", "/finished-jobs") for job in server.call("GET", route)}


def shop_of(server):
    return Path(server.log.read_text().split("with the data in ")[1].splitlines()[0]).parent / "shop"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    home = tmp_path_factory.mktemp("demo")
    server = ErneServer(home, ["--demo"], {"TMPDIR": str(home)})
    server.began = now()
    try:
        yield await_console(server.start())
    finally:
        server.kill()


@pytest.fixture
def scratch(work):
    """For TMPDIR, with a name that needs quoting."""
    path = work.path / 'a "b" c'
    path.mkdir()
    return path


def test_it_says_that_it_is_made_up_and_warns_of_nothing(demo):
    assert demo.log.read_text().splitlines()[1:] == [
        "This is a demo: its web shop is made up, and all its data is removed when it stops",
        f"The console is at {demo.url}/",
    ]


def test_jobs_run_finish_and_fail(demo):
    wanted = dict.fromkeys(["orders", "revenue", "host-metrics", "SYSTEM_METRIC_APP_EU_WEST"], "RUNNING")
    wanted |= {"product-catalog": "FINISHED", "refunds-import": "FAILED"}
    wait_until(lambda: {name: job["jobStatus"] for name, job in jobs_of(demo).items()} == wanted)
    assert "38,50 EUR" in jobs_of(demo)["refunds-import"]["errorMsg"]


def test_orders_pass_through_the_lake_into_revenue(demo):
    wait_until(lambda: len(demo.query("Revenue[]<@site, @category>{sum(revenue_eur)}")) == 8)
    assert all(group["value"][0] > 0 for group in demo.query("Revenue[]<@site>{sum(revenue_eur)}"))
    files = shop_of(demo) / "lake/orders/*.parquet"
    [landed] = duckdb(f"SELECT count(*) AS rows, count(DISTINCT order_id) AS ids FROM '{files}'")
    assert landed["rows"] == landed["ids"] > 100


def test_some_checkouts_are_rejected(demo):
    def rejected():
        files = shop_of(demo).glob("lake/rejected/*.json")
        return [json.loads(line) for path in files for line in path.read_text().splitlines()]

    wait_until(rejected)
    assert all("checkout.log" in row["position"] for row in rejected())


def test_definitions(demo):
    rules = Alerting(demo)
    assert {site["siteId"] for site in demo.call("GET", "/rest/sites")["data"]} == {"eu-west", "us-east"}
    policies = [own for own in rules("GET", "policies") if not own["name"].endswith("_eu-west")]
    assert Counter(own["policyStatus"] for own in policies) == {"ENABLED": 9, "DISABLED": 1}
    assert all(own["description"] and own["alertDefinition"]["subject"] for own in policies)
    assert {own["name"] for own in rules("GET", "publishments")} == {"alert-log", "on-call"}
    assert [own["policyId"] for own in rules("GET", "silences")] == ["disk-filling"]


def test_alerts_fire_at_once_and_are_delivered_or_silenced(demo):
    def live():
        alerts = demo.call("GET", "/rest/metadata/alerts", startTime=demo.began)
        return {(own["policyId"], delivery["status"]) for own in alerts for delivery in own["deliveries"].values()}

    wanted = {(name, "delivered") for name in ("cpu-saturated", "overload-slows-shop", "job-failed")}
    wait_until(lambda: live() >= wanted | {("disk-filling", "silenced")})
    assert "eu-web-1 is overloaded" in (shop_of(demo) / "alerts/on-call.log").read_text()


def test_the_day_before_has_alerts(demo):
    alerts = demo.call("GET", "/rest/metadata/alerts", endTime=demo.began, size=1000)
    assert 120 < len(alerts) < 200
    assert 20 * HOUR < demo.began - alerts[-1]["alertTimestamp"] < 24 * HOUR
    assert {own["severity"] for own in alerts} == {"OK", "WARNING", "CRITICAL"}
    assert {own["siteId"] for own in alerts} == {"eu-west", "us-east"}
    for own in alerts:
        assert own["alertData"]["customer" if own["category"] == "FRAUD" else "host"] in own["alertSubject"]
        assert own["events"]


def test_each_chart_has_a_value_for_each_minute(demo):
    charts = demo.call("GET", "/rest/dashboards/Web%20shop")["data"]["charts"]
    assert [chart["type"] for chart in charts] == ["line"] * 4 + ["table"]
    end = demo.began // 60_000 * 60_000
    for chart in charts[:4]:
        span = {"startTime": end - 6 * HOUR, "endTime": end, "timeSeries": "true", "intervalmin": 1}
        groups = demo.query(chart["query"], metricName=chart["metricName"], **span)
        assert len(groups) >= 2
        assert all(len(group["value"][0]) == 360 and min(group["value"][0]) > 0 for group in groups)
    assert demo.query(charts[4]["query"], metricName="disk")[0]["key"] == ["us-east", "us-db-1"]


def test_live_metrics_are_stored(demo):
    def hosts():
        groups = demo.query("GenericMetricService[]<@host>{count}", metricName="cpu", startTime=demo.began + 2000)
        return {group["key"][0] for group in groups}

    wait_until(lambda: hosts() == HOSTS)


@pytest.mark.parametrize(
    "policy", ["cpu-saturated", "overload-slows-shop", "memory-exhausted", "slow-responses", "card-testing"]
)
def test_a_backtest_finds_events_and_alerts_in_the_hour_before(demo, policy):
    outcome = demo.call("POST", "/rest/metadata/policies/backtest", {"policy": policy, "startTime": demo.began - HOUR})
    assert min(own["timestamp"] for own in outcome["samples"]) < demo.began - HOUR / 3
    assert min(own["eventTime"] for own in outcome["alerts"]) < demo.began - HOUR / 6


def test_lineage_leads_from_revenue_back_to_the_checkout(demo):
    def sources(job, dataset, column):
        flows = [flow for own in demo.call("GET", "/lineage")["jobs"] if own["name"] == job for flow in own["flows"]]
        origins = [own for flow in flows if flow["output"]["name"] == dataset for own in flow["columns"][column]]
        return {(own["name"], own["field"]) for own in origins}

    wait_until(lambda: ("lake/orders", "total_eur") in sources("revenue", "reports/revenue", "revenue_eur"))
    wait_until(lambda: ("logs/checkout.log", "unit_cents") in sources("orders", "lake/orders", "total_eur"))


def test_old_files_are_removed_and_large_logs_rotated(serve, scratch):
    server = await_console(serve("--demo", TMPDIR=str(scratch)))
    shop = shop_of(server)
    wait_until(lambda: list(shop.glob("lake/orders/*.parquet")))
    [old, *_] = shop.glob("lake/orders/*.parquet")
    os.utime(old, (0, 0))
    with (shop / "logs/checkout.log").open("ab", buffering=0) as log:
        log.write((json.dumps({"qty": 0, "sku": "x" * 1024}) + "\n").encode() * 4096)
    wait_until(lambda: not old.exists() and (shop / "logs/checkout.log.1").exists())
    rotated = now()
    wait_until(lambda: server.query("Revenue[]{*}", startTime=rotated))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_stop_leaves_nothing(work, serve, scratch, number):
    server = await_console(serve("--demo", TMPDIR=str(scratch)))
    assert shop_of(server).parent.parent == scratch
    server.process.send_signal(number)
    assert server.process.wait(PATIENCE) == 0
    assert sorted(work.path.rglob("*")) == [scratch, server.log]


def test_a_start_that_fails_leaves_nothing(work, scratch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        work.erne("serve", "--demo", "--port", port, status=1, env=os.environ | {"TMPDIR": str(scratch)})
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("name", ["IP:127.0.0.1", "DNS:localhost"])
def test_with_a_token_tls_a_context_path_and_confined_jobs(work, serve, scratch, name):
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=erne -keyout key.pem -out own.pem -addext"
    subprocess.run([*make.split(), f"subjectAltName={name}"], cwd=work.path, check=True, capture_output=True)
    (work.path / "allowed").mkdir()
    settings = {
        "seatunnel": {"engine": {"http": {"context-path": "/erne"}}},
        "server": {"tls": {"certificate": "own.pem", "key": "key.pem"}, "jobs": {"folders": ["allowed"]}},
    }
    server = await_console(serve("--demo", settings=settings, TMPDIR=str(scratch), ERNE_TOKEN="open-sesame"))
    server.trusted, server.url = work.path / "own.pem", server.url.replace("127.0.0.1", name.split(":")[1])
    wait_until(lambda: jobs_of(server)["product-catalog"]["jobStatus"] == "FINISHED")
    assert "open-sesame" not in server.log.read_text()


def test_with_basic_authentication(serve, scratch):
    http = {"enable-basic-auth": True, "basic-auth-password": "p@ss/word"}
    server = await_console(serve("--demo", settings={"seatunnel": {"engine": {"http": http}}}, TMPDIR=str(scratch)))
    login = {"Authorization": "Basic " + base64.b64encode(b"admin:p@ss/word").decode()}
    assert "host-metrics" in server.send("GET", "/running-jobs", headers=login).text


@pytest.mark.parametrize(
    ("named", "arguments", "settings", "environment"),
    [
        ("--data", ["--data", "real"], {}, {}),
        ("--plugins", ["--plugins", "."], {}, {}),
        ("server.data", [], {"server": {"data": "real"}}, {}),
        ("store.url", [], {"store": {"url": "jdbc:postgresql://ADDRESS/real", "username": "erne"}}, {}),
        ("event-report-http", [], {"seatunnel": {"engine": {"event-report-http": {"url": "http://ADDRESS"}}}}, {}),
        ("lineage.gravitino", [], {"lineage": {"gravitino": {"address": "http://ADDRESS"}}}, {}),
        ("OPENLINEAGE_URL", [], {}, {"OPENLINEAGE_URL": "http://ADDRESS"}),
    ],
)
def test_it_refuses_real_stores_and_receivers(work, scratch, named, arguments, settings, environment):
    with socket.create_server(("127.0.0.1", 0)) as own:
        address = f"127.0.0.1:{own.getsockname()[1]}"
        file = work.write("settings.yaml", json.dumps(settings).replace("ADDRESS", address))
        variables = {name: value.replace("ADDRESS", address) for name, value in environment.items()}
        command = ["serve", "--demo", "--port", "0", "--settings", file.name, *arguments]
        said = work.erne(*command, status=2, env=os.environ | variables | {"TMPDIR": str(scratch)}).stderr
    assert "--demo does not go with" in said
    assert named in said
    assert sorted(work.path.rglob("*")) == [scratch, file]


def test_a_plain_server_names_its_console_too(server):
    assert "demo" not in await_console(server).log.read_text().splitlines()[1]
