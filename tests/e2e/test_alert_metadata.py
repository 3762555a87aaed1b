import json
import re
from urllib.parse import urlencode

import jsonschema
import pytest
from alerting import HIGH, Alerting, is_of_alerting, now, policy, reading, stream

from campaign.servers import PASSWORD

SOURCE = {"name": "topic", "type": "KAFKA", "topic": "metrics"}
HOOK = {
    "name": "hook",
    "type": "Webhook",
    "policyIds": ["high"],
    "properties": {"url": f"http://127.0.0.1:1/{PASSWORD}", "token": PASSWORD},
}


def test_eagles_policy_comes_back_whole(alerting):
    given = policy(
        description="",
        siteId="sandbox",
        policyStatus="ENABLED",
        parallelismHint=1,
        dedicated=False,
        inputStreams=["metrics"],
        outputStreams=["out"],
        partitionSpec=[
            {
                "streamId": "metrics",
                "type": "GROUPBY",
                "columns": ["host"],
                "sortSpec": {"windowPeriod": "PT1M", "windowMargin": 30000},
            }
        ],
        alertDefinition={
            "templateType": "TEXT",
            "subject": "$host",
            "body": "$value",
            "severity": "CRITICAL",
            "category": "HDFS",
        },
        alertDeduplications=[{"outputStreamId": "out", "dedupIntervalMin": "30", "dedupFields": ["host"]}],
    )
    assert alerting("POST", "policies", given) == {"code": 200, "message": ""}
    [stored] = alerting("GET", "policies", siteId="sandbox")
    assert stored | {"definition": given["definition"]} == given | {"stateDefinition": None}
    assert alerting("GET", "policies", siteId="other") == []
    assert alerting("DELETE", "policies", ["high"]) == [{"code": 200, "message": ""}]
    assert "no policy" in alerting("GET", "policies/high", status=404)["message"]


@pytest.mark.parametrize(
    ("kind", "definition", "message"),
    [
        ("policies", policy(query="from metrics[valu > 1] insert into out"), "query:1:14"),
        ("policies", policy(query="from metricz insert into out"), "did you mean `metrics`"),
        ("policies", policy(inputStreams=["other"]), 'no stream "other"'),
        ("policies", policy(outputStreams=["other"]), "no query inserts into"),
        ("policies", policy(query="define stream s (a int); from s insert into out"), "no event will ever come"),
        ("policies", policy("x" * 51), "at most 50"),
        ("policies", policy("validate"), "name of a route"),
        ("policies", policy(kind="Custom"), "siddhi"),
        ("policies", policy(alertDefinition={"severity": "CRITICLE"}), "did you mean `CRITICAL`"),
        ("policies", policy(alertDefinition={"body": "#if($host) x"}), "lacks its `#end`"),
        ("policies", policy(alertDefinition={"body": "#if(" + "(" * 5000}), "nests more than"),
        (
            "policies",
            policy(alertDeduplications=[{"outputStreamId": "out", "dedupFields": ["hots"]}]),
            "did you mean `host`",
        ),
        (
            "policies",
            policy(alertDeduplications=[{"outputStreamId": "out", "dedupIntervalMin": "soon"}]),
            "write minutes",
        ),
        (
            "policies",
            policy(partitionSpec=[{"streamId": "metrics", "type": "GROUPBY", "columns": ["x"]}]),
            'no column "x"',
        ),
        (
            "policies",
            policy(query="PT1M,sometimes", kind="nodataalert", inputStreams=["metrics"], outputStreams=["o"]),
            "PT1M,dynamic",
        ),
        (
            "policies",
            policy(query="9,a,b", kind="absencealert", inputStreams=["metrics"], outputStreams=["o"]),
            "daily_rule",
        ),
        ("policies", [], "expected a JSON object"),
        ("policies", "null", "expected a JSON object"),
        ("streams", stream(columns={"a": "integer"}), "`type` cannot be"),
        ("streams", {"streamId": "s", "columns": [{"name": "a", "type": "int", "defaultValue": "x"}]}, "is no int"),
        ("datasources", SOURCE | {"schemeCls": "com.example.Scheme"}, "Java class"),
        ("publishments", HOOK | {"type": "Webhok"}, "did you mean `Webhook`"),
        ("publishments", HOOK | {"properties": {"url": "ftp://x"}}, "http://"),
        (
            "publishments",
            HOOK | {"properties": {"url": "http://127.0.0.1:1", "headers": {"A": "b\r\nC: d"}}},
            "cannot carry",
        ),
        (
            "publishments",
            HOOK | {"type": "Email", "properties": {"sender": "a@example.org", "recipients": "b@example.org"}},
            "mailSmtpServer",
        ),
        (
            "publishments",
            HOOK
            | {
                "type": "Email",
                "properties": {
                    "sender": "a@example.org",
                    "recipients": "b@example.org\nBcc: c@example.org",
                    "mailSmtpServer": "127.0.0.1",
                },
            },
            "no mail address",
        ),
        ("silences", {"policyId": "high"}, "`endTime`"),
        ("silences", {"duration": "PT1H"}, "to silence all"),
    ],
)
def test_mistakes(alerting, kind, definition, message):
    before = alerting("POST", "export")
    assert message in alerting.refusal(kind, definition)
    assert alerting("POST", "export") == before


def test_what_has_no_effect_is_told(alerting):
    given = policy(alertDefinition={"subject": "$hots"}, paralelismHint=2)
    message = alerting("POST", "policies", given)["message"]
    assert "did you mean `parallelismHint`" in message and "did you mean `host`" in message
    assert "no broker is known" in alerting("POST", "datasources", SOURCE)["message"]


def test_a_batch_is_checked_and_stored_as_one(alerting):
    assert '"second"' in alerting.refusal("policies/batch", [policy("first"), policy("second", "from")])
    assert alerting("GET", "policies") == []


def test_what_is_in_use_stays(alerting):
    alerting.put("policies", policy())
    assert '"high"' in alerting("DELETE", "streams/metrics", status=409)["message"]
    assert "`value`" in alerting.refusal("streams", stream(columns={"host": "string"}))
    assert "built in" in alerting("DELETE", "streams/ERNE_JOB_EVENTS", status=409)["message"]
    alerting.put("streams", stream(columns={"value": "double", "zone": "string", "host": "string"}))
    alerting.post({"value": 99, "zone": "z", "host": "h"})
    alerting.crash()
    assert alerting.data() == [{"host": "h", "value": 99}]


def test_validate_and_parse(alerting):
    query = "from metrics#window.externalTime(timestamp, 1 min) select host, max(value) as peak group by host insert into out"
    plan = alerting("POST", "policies/parse", query)["policyExecutionPlan"]
    assert plan["outputStreams"] == {"out": [{"name": "host", "type": "string"}, {"name": "peak", "type": "double"}]}
    sorting = {"windowPeriod": "PT60S", "windowMargin": 12_000}
    assert plan["streamPartitions"] == [
        {"streamId": "metrics", "type": "GROUPBY", "columns": ["host"], "sortSpec": sorting}
    ]
    assert alerting("POST", "policies/validate", policy(query=query, partitionSpec=plan["streamPartitions"]))["success"]
    judged = alerting("POST", "policies/validate", policy(query=HIGH.replace("value >", "valeu >")))
    assert not judged["success"] and [(own["offset"], own["length"]) for own in judged["diagnostics"]] == [(13, 5)]
    assert alerting("GET", "policies") == []


@pytest.mark.parametrize(
    ("event", "message"),
    [
        ({"host": "a", "metric": "m", "timestamp": 1}, "required column `value`"),
        (reading(99) | {"hots": "a"}, "did you mean `host`"),
        (reading("7x"), '`value` cannot hold "7x"'),
        (reading(99, timestamp=1.5), "its time"),
        (7, "no JSON object"),
    ],
)
def test_one_bad_event_refuses_the_request(alerting, event, message):
    alerting.put("policies", policy())
    reply = alerting.server.call("POST", "/rest/streams/metrics", [reading(99), event], 400)
    assert "event 2" in reply["message"] and message in reply["message"]
    assert alerting.alerts() == []


def test_values_keep_their_digits_and_take_their_defaults(alerting):
    kinds = {"big": "long", "small": "int", "near": "float", "flag": "bool", "any": "object", "zone": "string"}
    described = stream("s", kinds)
    described["columns"][-1]["defaultValue"] = "west"
    alerting.put("streams", described).put("policies", policy(query="from s[big > 9007199254740992L] insert into out"))
    alerting.post({"big": 2**53 + 1, "small": "7", "near": 0.1, "flag": True, "any": {"a": [1]}}, to="s")
    assert alerting.data() == [
        {"big": 2**53 + 1, "small": 7, "near": 0.1, "flag": True, "any": '{"a":[1]}', "zone": "west"}
    ]


def test_secrets_are_kept_and_never_shown(alerting, serve):
    alerting.put("policies", policy()).put("publishments", HOOK)
    alerting.post(reading(99))
    exported = alerting("POST", "export")
    shown = [
        exported,
        alerting("GET", "publishments"),
        alerting("GET", "status"),
        alerting.alerts(),
        alerting("POST", "publishments/hook/test", status=400),
    ]
    assert PASSWORD not in json.dumps(shown) + alerting.server.log.read_text()
    assert alerting("POST", "apply", exported)["changes"] == []
    [hook] = exported["publishments"]
    moved = hook | {"properties": hook["properties"] | {"url": "http://127.0.0.1:2"}}
    assert "send the secret again" in alerting.refusal("publishments", moved)
    other = Alerting(serve("--data", "other"))
    assert "is masked" in other.refusal("import", exported)
    other("POST", "import", exported | {"publishments": [HOOK]})
    assert other("POST", "export") == exported
    other("POST", "clear")
    assert not any(other("POST", "export").values())


def test_apply_makes_the_server_match_a_folder(work, server):
    def apply(*flags, status=0):
        return work.erne("apply", "rules", "--server", server.url, "-i", f"KEY={PASSWORD}", *flags, status=status)

    work.write("rules/streams/metrics.JSON", "\ufeff" + json.dumps(stream(), indent=1).replace("\n", "\r\n"))
    work.write("rules/high.siddhi", HIGH + ";\r\n")
    work.write(
        "rules/team.yaml",
        'publishments:\n- {name: hook, type: Webhook, policyIds: [high], properties: {url: "http://127.0.0.1:1", token: "${KEY}"}}',
    )
    work.write("rules/.git/config.json", "not looked at")
    created = "+ stream metrics\n+ policy high\n+ publishment hook\n3 changes "
    assert apply("--dry-run").stdout == created + "to make\n"
    assert apply().stdout == created + "made\n"
    assert apply().stdout == "The server matches the folder\n"
    Alerting(server).put("policies", policy("by-hand"))
    work.write("rules/high.siddhi", HIGH.replace("90", "95"))
    assert "by-hand" not in apply("--dry-run", "--keep").stdout
    changed = apply("-i", "KEY=another").stdout
    assert "- policy by-hand\n~ policy high\n    - definition.value: from metrics[value > 90]" in changed
    assert "a secret differs" in changed and PASSWORD not in changed
    work.write("rules/policies/again.yaml", "name: high\ndefinition: {file: ../high.siddhi}\nalertDefinitoin: {}")
    assert "did you mean `alertDefinition`" in apply(status=2).stderr
    work.write("rules/policies/twice.yaml", "name: high")
    assert "again.yaml and in" in apply(status=2).stderr
    work.write("rules/a.json", '{\n"streams": [,]}')
    assert "a.json:2:13" in apply(status=2).stderr
    (work.path / "empty").mkdir()
    assert "would delete all" in work.erne("apply", "empty", "--server", server.url, status=2).stderr


def test_a_backtest_of_stored_events_gives_what_the_policy_would_have(alerting):
    alerting.post(reading(95, "a"), reading(50, "a"), reading(99, "b", "disk"))
    alerting.restart()
    alerting.post(reading(97, "c"))
    draft = policy(query="from metrics[metric == 'cpu' and value > 90] insert into out")
    found = alerting("POST", "policies/backtest", {"policy": draft})
    assert [alert["alertData"]["host"] for alert in found["alerts"]] == ["a", "c"]
    assert found["eventCount"] == 4 and [own["data"]["value"] for own in found["samples"]] == [95, 50, 97]
    assert alerting("POST", "policies/backtest", {"policy": draft, "startTime": now() + 1})["eventCount"] == 0
    assert alerting.alerts() == alerting("GET", "policies") == []


def test_the_samples_of_a_long_backtest_leave_out_no_host(alerting):
    alerting.post(*(reading(number, f"h{number % 8}") for number in range(10_000)))
    draft = policy(query="from metrics[value < 0] insert into out")
    samples = [own["data"] for own in alerting("POST", "policies/backtest", {"policy": draft})["samples"]]
    assert 900 < len(samples) < 2000 and len({own["host"] for own in samples}) == 8
    values = [own["value"] for own in samples]
    assert values == sorted(values) and values[0] < 100 and values[-1] > 9900


def test_a_backtest_of_uploaded_events_runs_on_their_own_time(alerting):
    quiet = policy(
        query="from every a = metrics -> not metrics[host == a.host] for 10 min select a.host insert into out"
    )
    events = [reading(1, host, timestamp=minute * 60_000) for host, minute in [("b", 0), ("a", 5), ("a", 0), ("a", 12)]]
    found = alerting("POST", "policies/backtest", {"policy": quiet, "events": events, "endTime": 30 * 60_000})
    assert [(alert["alertData"]["host"], alert["alertTimestamp"] // 60_000) for alert in found["alerts"]] == [
        ("b", 10),
        ("a", 22),
    ]


def test_the_history_is_searched_and_paged(alerting):
    alerting.put("policies", policy(alertDefinition={"severity": "FATAL"}, siteId="east"), policy("other"))
    alerting.post(*[reading(91 + n) for n in range(5)])
    assert [alert["alertData"]["value"] for alert in alerting.alerts(severity="fatal", siteId="east")] == [
        91,
        92,
        93,
        94,
        95,
    ]
    assert len(alerting("GET", "alerts?severity=fatal&severity=warning&siteId=east&siteId=default")) == 10
    assert "`size` is given twice" in alerting("GET", "alerts?size=1&size=2", status=400)["message"]
    first = alerting("GET", "alerts", size=6)
    assert (first + alerting("GET", "alerts", after=first[-1]["alertId"]))[::-1] == alerting.alerts()
    assert alerting.alerts(startTime=now() + 1) == []


def test_policy_summaries_are_filtered_sorted_and_paged(serve):
    alerting = Alerting(serve(settings={"alerts": {"max_state_bytes": "4KB"}})).put("streams", stream())
    hoarding = "from metrics#window.length(100000) select host, distinctCount(metric) as n having n < 0 insert into out"
    alerting.put(
        "policies",
        *[policy(f"quiet{n:03}", HIGH.replace("90", "1000")) for n in range(300)],
        policy("loud", HIGH.replace("90", "1"), siteId="lab", alertDefinition={"severity": "CRITICAL"}),
        policy("high", description="Watches the CPU"),
        policy("off", policyStatus="DISABLED"),
        policy("hoard", hoarding),
    )
    alerting.post(reading(95), reading(5), *[reading(0, metric=f"metric-{n}") for n in range(2000)])

    def names(**parameters):
        return [own["name"] for own in alerting("GET", "policySummaries?" + urlencode(parameters))["data"]]

    page = alerting("GET", "policySummaries", sort="alerts", rows=2)
    assert (page["total"], page["counts"]) == (304, {"all": 304, "enabled": 303, "troubled": 1})
    described = {"description": "", "siteId": "lab", "severity": "CRITICAL", "enabled": True}
    assert page["data"][0] == {"name": "loud", "inputStreams": ["metrics"]} | described | alerting.status(
        "policies", "loud"
    )
    assert [own["alerts"] for own in page["data"]] == [2, 1]
    assert names()[:4] == ["high", "hoard", "loud", "off"] and len(names()) == 50
    assert names(page=2, rows=302) == ["quiet298", "quiet299"] and names(page=9) == []
    assert names(text="cpu") == ["high"] and names(text="QUIET299") == ["quiet299"] and len(names(text="metr")) == 50
    assert (names(status="disabled"), names(status="troubled"), names(siteId="lab")) == (["off"], ["hoard"], ["loud"])
    assert names(sort="events", rows=1) == ["hoard"]
    assert "did you mean `alerts`" in alerting("GET", "policySummaries", status=400, sort="alert")["message"]


def test_the_status_can_leave_kinds_out(alerting):
    alerting.put("policies", policy("high")).post(reading(95))
    whole = alerting("GET", "status")
    some = alerting("GET", "status?of=streams&of=datasources&of=publishments")
    assert list(whole) == ["datasources", "streams", "policies", "publishments", "history"]
    assert list(some) == ["datasources", "streams", "publishments", "history"]
    assert some["streams"]["metrics"]["events"] == 1
    assert list(alerting("GET", "status", of="policies")) == ["policies", "history"]
    assert "did you mean `streams`" in alerting("GET", "status", status=400, of="stream")["message"]


def test_the_openapi_document_holds_against_these_routes(alerting, web):
    document = alerting.server.call("GET", "/openapi.json")
    hook = HOOK | {"properties": {"url": web.url}}
    app = {"appId": "SYSTEM_METRIC_APP_S"}
    board = {"name": "mine", "charts": [{"title": "t", "query": "Host[]{*}"}]}
    kinds = {"datasources": SOURCE, "streams": stream("s"), "policies": policy(), "publishments": hook}
    rules = {
        "ipzone": [{"iphost": "192.0.2.1", "security_zone": "z"}],
        "hdfsSensitivity": [{"site": "s", "filedir": "/a", "sensitivity_type": "t"}],
    }
    steps = []
    for kind, one in kinds.items():
        name = one.get("name", "s")
        steps += [
            ("POST", kind, one),
            ("DELETE", f"{kind}/{name}"),
            ("POST", f"{kind}/batch", [one]),
            ("DELETE", kind, [name]),
            ("POST", kind, one),
        ]
        steps += [("GET", kind), ("GET", f"{kind}/{name}"), ("GET", f"{kind}/{name}/status")]
    silence = {"id": "q", "policyId": "high", "duration": "1h"}
    steps += [
        ("POST", "streams/create", {"streamDefinition": stream("t"), "streamSource": {"topic": "t"}}),
        ("POST", "datasources/topic/reset"),
        ("POST", "policies/validate", policy()),
        ("POST", "policies/parse", HIGH),
        ("POST", "policies/high/status/ENABLED"),
        ("POST", "policies/high/publishments", ["hook"]),
        ("GET", "policies/high/publishments"),
        ("GET", "publishmentTypes"),
        ("POST", "publishments/test", hook),
        ("POST", "publishments/hook/test"),
        ("POST", "/streams/metrics", [reading(99)]),
        ("GET", "/streams"),
        ("GET", "/streams/metrics"),
        ("POST", "policies/backtest", {"policy": "high"}),
        ("POST", "alerts", {"alertId": "own", "policyId": "high"}),
        ("POST", "alerts/batch", [{"policyId": "high"}]),
        ("GET", "alerts"),
        ("GET", "alerts/own"),
        ("GET", "policies/high/alerts"),
        ("GET", "status"),
        ("GET", "policySummaries"),
        ("POST", "silences", silence),
        ("GET", "silences"),
        ("GET", "silences/q"),
        ("DELETE", "silences/q"),
        ("DELETE", "silences", []),
        ("POST", "export"),
        ("POST", "import", {}),
        ("POST", "apply", {"streams": [stream()]}),
        ("POST", "clear"),
        ("POST", "/sites", {"siteId": "s"}),
        ("PUT", "/sites", {"siteId": "s"}),
        ("PUT", "/sites/s", {}),
        ("GET", "/sites"),
        ("GET", "/sites/s"),
        ("POST", "/sites", {"siteId": "t"}),
        ("DELETE", "/sites", {"siteId": "t"}),
        ("PUT", "/apps/providers/reload"),
        ("GET", "/apps/providers"),
        ("GET", "/apps/providers/JPM_WEB_APP"),
        ("POST", "/apps/install", {"siteId": "s", "appType": "SYSTEM_METRIC_APP"}),
        ("GET", "/apps"),
        ("GET", f"/apps/{app['appId']}"),
        ("POST", f"/apps/{app['appId']}", {}),
        ("POST", "/apps/status", app),
        ("DELETE", "/apps/uninstall", app),
        ("DELETE", "/sites/s"),
        ("POST", "/sites", {"siteId": "s"}),
        ("POST", "/apps/install", {"siteId": "s", "appType": "SYSTEM_METRIC_APP"}),
        ("POST", "/apps/start", app),
        ("POST", "/apps/stop", app),
        ("POST", "/dashboards", board),
        ("GET", "/dashboards"),
        ("GET", "/dashboards/mine"),
        ("DELETE", "/dashboards/mine"),
    ]
    steps += [
        (method, f"security/{kind}", None if method == "GET" else body)
        for kind, body in rules.items()
        for method in ("POST", "GET", "DELETE")
    ]

    def check(value, part):
        jsonschema.validate(
            value, part["content"]["application/json"]["schema"] | {"components": document["components"]}
        )

    left = {
        (method.upper(), path)
        for path, methods in document["paths"].items()
        for method in methods
        if is_of_alerting(path)
    }
    for method, path, *rest in steps:
        path, body = "/rest" + (path if path.startswith("/") else f"/metadata/{path}"), rest[0] if rest else None
        fitting = [own for own in document["paths"] if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", own), path)]
        pattern = min(fitting, key=lambda own: own.count("{"))
        operation = document["paths"][pattern][method.lower()]
        if isinstance(body, list | dict):
            check(body, operation["requestBody"])
        check(alerting.server.call(method, path, body, 400, unknown=1), operation["responses"]["default"])
        check(alerting.server.call(method, path, body), operation["responses"]["200"])
        left.discard((method, pattern))
    assert not left
