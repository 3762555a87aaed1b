import json
import os
import socket
import subprocess

import pytest
from alerting import Alerting, Apps, policy, stream
from harness import ROOT, wait_until

from campaign.servers import PASSWORD

FOLLOWER = {
    "type": "LOG_APP",
    "name": "Log",
    "version": "1.2.3",
    "configuration": {
        "properties": [
            {"name": "path", "required": True},
            {"name": "word", "value": "ERROR"},
            {"name": "least", "value": "1"},
            {"name": "password"},
        ]
    },
    "streams": [stream("LINES", {"content": "string"})],
    "job": """env { job.mode = STREAMING }
        source { LocalFile { path = "${path}", file_format_type = text, follow = true } }
        sink { Stream { stream = "${LINES}" } }""",
    "policies": [
        policy(
            name, "from ${LINES}[str:contains(content, '${word}') and str:length(content) >= ${least}] insert into out"
        )
        for name in ("found", "tuned")
    ],
}


def static(kind, *needs, version=None, **members):
    return {
        "type": kind,
        "name": kind,
        "version": "1.0",
        "dependencies": [{"type": own, "version": version} for own in needs],
    } | members


@pytest.fixture
def apps(work, serve):
    work.write("apps/log/app.json", json.dumps(FOLLOWER))
    return Apps(serve("--apps", "apps"))


def reload(work, apps, *descriptors, status=200):
    work.write("apps/more.yaml", json.dumps(descriptors))
    return apps.server.call("PUT", "/rest/apps/providers/reload", status=status)


def test_a_new_user_sees_live_data_and_an_alert(work, server):
    def erne(*arguments):
        return work.erne(*arguments, "--server", server.url).stdout

    assert "RUNNING" in erne("apps", "install", "SYSTEM_METRIC_APP", "--start")
    wait_until(lambda: f"{socket.gethostname()} has begun to report" in erne("alerts"))
    wait_until(lambda: "default" in erne("query", "GenericMetricService[]{*}", "--metric", "system.memory.usage"))
    assert [own["name"] for own in server.call("GET", "/rest/dashboards")["data"]] == ["System (default)"]
    assert "diskLimit" in erne("apps", "providers", "SYSTEM_METRIC_APP")
    assert "STOPPED" in erne("apps", "stop", "SYSTEM_METRIC_APP")
    assert "REMOVED" in erne("apps", "uninstall", "SYSTEM_METRIC_APP")
    erne("sites", "delete", "default")
    assert erne("apps", "--json") == erne("sites", "--json") == "[]\n"
    assert server.call("GET", "/rest/dashboards")["data"] == Alerting(server)("GET", "policies") == []


def test_the_life_of_an_application(work, apps):
    def log(line):
        with (work.path / "log").open("a") as file:
            file.write(line + "\n")
        wait_until(lambda: line in apps.alerting.data("found_lab", "content"))

    work.write("log", "")
    installed = apps.install("LOG_APP", path="log", password=PASSWORD)["data"]
    assert (installed["appId"], installed["status"], installed["streams"][0]["streamId"]) == (
        "LOG_APP_LAB",
        "INITIALIZED",
        "LINES_LAB",
    )
    assert apps.server.call("GET", f"/rest/apps/{installed['uuid']}")["data"] == installed and PASSWORD not in str(
        installed
    )
    assert "already" in apps.install("LOG_APP", 400, path="log")["message"]
    assert "cannot be stopped" in apps.act("stop", "LOG_APP", 400)["message"]
    apps.switch("start", "LOG_APP")
    log("ERROR 1")
    assert "stop it" in apps.act("uninstall", "LOG_APP", 400)["message"]
    apps.alerting.restart()
    log("ERROR 2")
    apps.switch("stop", "LOG_APP")
    apps.alerting.put("policies", policy("tuned_lab", "from LINES_LAB[content == 'x'] insert into out"))
    apps.configure("LOG_APP", word="FATAL", password="******")
    apps.switch("start", "LOG_APP")
    log("FATAL 3")
    assert apps.alerting.data("found_lab", "content") == ["ERROR 1", "ERROR 2", "FATAL 3"]
    assert {(alert["siteId"], *alert["appIds"]) for alert in apps.alerting.alerts()} == {("lab", "LOG_APP_LAB")}
    assert "content == 'x'" in apps.alerting("GET", "policies/tuned_lab")["definition"]["value"]
    apps.switch("stop", "LOG_APP")
    apps.configure("LOG_APP", path=str(work.write("other", "FATAL 4\n")))
    assert "without the state" in apps.act("start", "LOG_APP")["message"]
    wait_until(lambda: "FATAL 4" in apps.alerting.data("found_lab", "content"))
    apps.switch("stop", "LOG_APP")

    apps.alerting("POST", "clear")
    apps.alerting.put("policies", policy("mine", "from LINES_LAB insert into out"))
    assert '"mine"' in apps.act("uninstall", "LOG_APP", 400)["message"]
    assert "LOG_APP_LAB" in apps.server.call("DELETE", "/rest/sites/lab", status=400)["message"]
    apps.alerting("DELETE", "policies/mine")
    apps.act("uninstall", "LOG_APP")
    assert apps.server.call("GET", "/finished-jobs") == apps.alerting("GET", "policies") == []


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "`path` is required"),
        ({"path": "log", "wrod": "x"}, "did you mean `word`"),
        ({"path": "log", "word": "x') or ('"}, "cannot stand in a query"),
        ({"path": "log", "least": "1 or true"}, "cannot stand in a query"),
        ({"path": "log", "least": "many"}, "`many`"),
        ({"path": "log", "site": "other"}, 'no site "other"'),
    ],
)
def test_settings_are_checked(apps, settings, message):
    reply = apps.install("LOG_APP", 400, **settings)
    assert not reply["success"] and message in reply["message"]
    assert apps.server.call("GET", "/rest/apps")["data"] == apps.alerting("GET", "policies") == []


def test_dependencies_are_enforced(work, apps):
    assert "requires MR_RUNNING_JOB_APP" in apps.install("JPM_WEB_APP", 400)["message"]
    apps.install("MR_RUNNING_JOB_APP", rmUrls="http://127.0.0.1:1")
    apps.install("MR_HISTORY_JOB_APP", historyUrl="http://127.0.0.1:1")
    descriptor = apps.install("JPM_WEB_APP")["data"]["descriptor"]
    assert (descriptor["executable"], descriptor["viewPath"], descriptor["streams"]) == (False, "/apps/jpm", None)
    assert "static" in apps.act("start", "JPM_WEB_APP", 400)["message"]
    assert "still in use: JPM_WEB_APP_LAB" in apps.act("uninstall", "MR_RUNNING_JOB_APP", 400)["message"]
    apps.server.call("POST", "/rest/sites", {"siteId": "other"})
    assert "not installed on the site other" in apps.install("JPM_WEB_APP", 400, "other")["message"]

    reload(work, apps, static("BASE"), static("OLD", "BASE", version="1"), static("NEW", "BASE", version="2.0"))
    apps.install("BASE")
    apps.install("OLD")
    assert "needs the version 2.0 of BASE" in apps.install("NEW", 400)["message"]
    reload(work, apps, static("BASE") | {"version": "2.0"}, static("OLD", "BASE", version="1"))
    assert "OLD_LAB requires it" in apps.configure("BASE", 400)["message"]


@pytest.mark.parametrize(
    ("descriptors", "message"),
    [
        ([static("A", "B"), static("B", "C"), static("C", "A")], "A -> B -> C -> A"),
        ([static("A", "B"), static("B", "GONE")], "A requires B, which is missing"),
        ([static("A", viewPath="/apps/jpm")], "`viewPath` is also that of"),
        ([static("A", verison="1")], "did you mean `version`"),
        ([static("A", executable=True)], "`executable`"),
    ],
)
def test_a_bad_provider_is_left_out_with_its_reason(work, apps, descriptors, message):
    assert message in reload(work, apps, *descriptors, static("GOOD"), status=400)["message"]
    assert message in apps.install("A", 400)["message"]
    apps.install("GOOD")


def test_a_library_provides_an_application(work, serve):
    source = f"""#include <erne/plugin.h>
        uint32_t erne_plugin_abi() {{ return ERNE_PLUGIN_ABI; }}
        const char* erne_plugin_applications() {{ return R"json({json.dumps(static("FROM_LIBRARY"))})json"; }}"""
    work.write("plugins/own.cpp", source)
    subprocess.run(
        [os.environ["CXX"], "-shared", "-fPIC", f"-I{ROOT}/include", "own.cpp", "-o", "own.so"],
        cwd=work.path / "plugins",
        check=True,
    )
    for flag in ("--plugins", "--apps"):
        assert (
            Apps(serve(flag, "plugins", "--data", flag[2:] + "-data"))
            .install("FROM_LIBRARY")["data"]["descriptor"]["jarPath"]
            .endswith("own.so")
        )


def test_an_upgrade_keeps_only_what_users_have_changed(work, apps):
    def release(version, output, severity):
        rules = [policy("p", f"from ${{S}} insert into {output}", alertDefinition={"severity": severity})]
        reload(work, apps, static("A", streams=[stream("S")], policies=rules) | {"version": version})

    release("1", "alerts", "OK")
    apps.install("A")
    apps.alerting("POST", "policies/p_lab/status/DISABLED")
    assert "belongs to the application A_LAB" in apps.alerting.refusal("streams", stream("S_LAB"), 409)
    release("2", "found", "FATAL")
    apps.configure("A")
    now = apps.alerting("GET", "policies/p_lab")
    assert (now["policyStatus"], now["outputStreams"], now["alertDefinition"]["severity"]) == (
        "DISABLED",
        ["found"],
        "FATAL",
    )
