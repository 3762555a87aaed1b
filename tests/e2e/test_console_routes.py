import json
import re

import pytest
from harness import ROOT

TOKEN, READ_TOKEN = "plum-for-writing", "pear-for-reading"


def test_the_page_has_a_fresh_nonce_and_its_assets_are_cached(serve):
    server = serve(ERNE_TOKEN=TOKEN)
    server.token = ""
    pages = [server.send("GET", "/") for _ in range(2)]
    if not (ROOT / "build/console/index.html").exists():
        assert pages[0].status == 404 and "./dev" in pages[0].text
        pytest.skip("the console is not built")
    nonces = set()
    for page in pages:
        [policy] = page.headers.get_all("Content-Security-Policy")
        [nonce] = re.findall(r"'nonce-([^']{20,})'", policy)
        assert nonce in page.text and "__NONCE__" not in page.text and "unsafe" not in policy
        assert (page.headers["Cache-Control"], page.headers["Referrer-Policy"]) == ("no-store", "no-referrer")
        nonces.add(nonce)
    assert len(nonces) == 2
    script = server.send("GET", "/" + re.findall(r"assets/[^\"]+\.js", pages[0].text)[0])
    assert script.headers.get_content_type() == "text/javascript"
    assert script.headers.get_all("Cache-Control") == ["public, max-age=31536000, immutable"]
    missing = server.send("GET", "/assets/..%2Findex.html")
    assert (missing.status, missing.headers["Cache-Control"]) == (404, "no-store")


def test_a_context_path_gets_its_slash(serve):
    server = serve(settings={"seatunnel": {"engine": {"http": {"context-path": "/erne"}}}})
    moved = server.send("GET", "")
    assert (moved.status, moved.headers["Location"]) == (302, "/erne/")
    assert server.call("GET", "/jobs")["total"] == 0 and "no route" not in server.send("GET", "/").text
    server.url = server.url.removesuffix("/erne")
    assert "no route" in server.call("GET", "/", status=404)["message"]


def test_access_tells_what_a_token_allows(serve):
    server = serve()
    assert server.call("GET", "/access") == {"access": "write", "locked": False, "basic": False, "demo": False}
    server.kill()
    server = serve(ERNE_TOKEN=TOKEN, ERNE_READ_TOKEN=READ_TOKEN)
    for server.token, access in ((TOKEN, "write"), (READ_TOKEN, "read"), ("wrong", "none"), ("", "none")):
        assert server.call("GET", "/access") == {"access": access, "locked": True, "basic": False, "demo": False}
    challenges = [server.send("GET", "/jobs", headers=own).headers for own in ({}, {"X-Requested-With": "fetch"})]
    assert [own["WWW-Authenticate"].split()[0] for own in challenges] == ["Basic", "Bearer"]


def test_plugins_are_described_as_on_the_command_line(server, work):
    plugins = server.call("GET", "/plugins")
    assert plugins == [own for own in json.loads(work.erne("describe", "--json").stdout) if own["role"] != "settings"]
    jdbc = next(own for own in plugins if own["name"] == "Jdbc")
    assert [option["name"] for option in jdbc["options"] if option.get("secret")] == ["password"]


def test_settings_show_what_is_in_force_and_no_secret(serve, web):
    report = {"url": f"{web.url}/quince-path?sig=quince", "headers": {"X-Own": "quince-header"}}
    settings = {
        "seatunnel": {"engine": {"event-report-http": report}},
        "server": {"data": "from-file", "hosts": ["erne.example"], "read_token": "quince-read"},
        "alerts": {"kafka": {"config": {"sasl": {"password": "quince-sasl"}, "ssl.key.pem": "quince", "acks": "all"}}},
        "plugins": {"pager": {"api_key": "quince-api", "hook": f"{web.url}/quince", "team": "ops"}},
        "lineage": {"url": web.url.replace("//", "//me:quince@")},
    }
    server = serve("--data", "from-flag", settings=settings, ERNE_TOKEN="quince-write", OPENLINEAGE_NAMESPACE="lab")
    shown = server.call("GET", "/settings")
    assert shown["file"] == "settings-0.yaml" and "quince" not in json.dumps(shown)
    by_name = {own["name"]: own for own in shown["settings"]}
    values = {name: own["value"] for name, own in by_name.items()}
    assert (values["server.data"], values["lineage.namespace"], values["server.bind"]) == ("from-flag", "lab", None)
    assert (by_name["server.bind"]["default"], values["server.hosts"]) == ("127.0.0.1", '["erne.example"]')
    assert (values["server.token"], by_name["server.token"]["secret"], values["store.password"]) == (
        "******",
        True,
        None,
    )
    assert json.loads(values["plugins"])["pager"]["team"] == "ops" and '"acks":"all"' in values["alerts.kafka.config"]


@pytest.mark.parametrize("name", [".", ".."])
def test_a_name_that_no_url_can_hold_is_refused(server, name):
    assert "no URL can name" in server.send("POST", "/rest/dashboards", {"name": name, "charts": []}).text
    assert server.call("GET", "/rest/dashboards")["data"] == []
