"""A client of the alert service, and definitions to start from."""

import json
import time

from harness import wait_until

COLUMNS = {"host": "string", "metric": "string", "value": "double", "timestamp": "long"}
HIGH = "from metrics[value > 90] select host, value insert into out"
SWITCH = """from every a = metrics[metric == 'hastate'] -> b = metrics[metric == 'hastate' and host == a.host]
    within 10 min select a.host, a.value as before, b.value as after having before != after insert into out"""


def now():
    return time.time_ns() // 1_000_000


def stream(name="metrics", columns=None, **members):
    described = [{"name": column, "type": kind} for column, kind in (columns or COLUMNS).items()]
    return {"streamId": name, "columns": described} | members


def policy(name="high", query=HIGH, kind="siddhi", **members):
    return {"name": name, "definition": {"type": kind, "value": query}} | members


def reading(value, host="a", metric="cpu", timestamp=1):
    return {"host": host, "metric": metric, "value": value, "timestamp": timestamp}


def bodies(web):
    return [json.loads(call.body) for call in web.calls]


class Alerting:
    def __init__(self, server):
        self.server = server

    def __call__(self, method, path, body=None, status=200, **parameters):
        return self.server.call(method, f"/rest/metadata/{path}", body, status, **parameters)

    def put(self, kind, *definitions):
        """None may draw a remark."""
        assert self("POST", f"{kind}/batch", definitions) == [{"code": 200, "message": ""}] * len(definitions)
        return self

    def refusal(self, kind, definition, status=400):
        reply = self("POST", kind, definition, status)
        assert reply["code"] == status
        return reply["message"]

    def publish(self, name, kind, properties, policies=("*",), **members):
        return self.put(
            "publishments", {"name": name, "type": kind, "policyIds": policies, "properties": properties} | members
        )

    def post(self, *events, to="metrics", **parameters):
        return self.server.call("POST", f"/rest/streams/{to}", events, **parameters)["data"]["accepted"]

    def alerts(self, name=None, **parameters):
        """With the oldest first."""
        return self("GET", f"policies/{name}/alerts" if name else "alerts", **{"size": 10_000} | parameters)[::-1]

    def data(self, name=None, column=None):
        return [alert["alertData"][column] if column else alert["alertData"] for alert in self.alerts(name)]

    def status(self, kind, name):
        return self("GET", f"{kind}/{name}/status")

    def drain(self):
        wait_until(lambda: not any(own["waiting"] for own in self("GET", "status")["publishments"].values()))

    def crash(self):
        self.server.kill()
        self.server.start()

    def restart(self):
        """From a checkpoint, and not from the log."""
        assert self.server.stop() == 0
        self.server.start()


def is_of_alerting(path):
    return path.startswith(tuple(f"/rest/{part}" for part in ("metadata", "streams", "apps", "sites", "dashboards")))


class Apps:
    def __init__(self, server):
        self.server, self.alerting = server, Alerting(server)
        server.call("POST", "/rest/sites", {"siteId": "lab"})

    def install(self, kind, status=200, site="lab", **settings):
        return self.server.call(
            "POST", "/rest/apps/install", {"siteId": site, "appType": kind, "configuration": settings}, status
        )

    def act(self, action, kind, status=200):
        return self.server.call(
            "DELETE" if action == "uninstall" else "POST", f"/rest/apps/{action}", {"appId": f"{kind}_LAB"}, status
        )

    def configure(self, kind, status=200, **settings):
        return self.server.call("POST", f"/rest/apps/{kind}_LAB", {"configuration": settings}, status)

    def switch(self, action, kind):
        self.act(action, kind)
        wait_until(lambda: self.act("status", kind)["data"] not in ("STARTING", "STOPPING"))
        assert self.act("status", kind) | {"exception": 0} == {
            "success": True,
            "message": "",
            "exception": 0,
            "data": "RUNNING" if action == "start" else "STOPPED",
        }
