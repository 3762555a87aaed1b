"""Tries the parts of an application's descriptor one by one: its job, its policies and its dashboards."""

import json
import re
import time

import yaml
from harness import ROOT, file_sink, finish, job, wait_until
from systems import while_running

DESCRIPTORS = {
    own["type"]: own for own in (yaml.safe_load(path.read_text()) for path in (ROOT / "apps").glob("*.yaml"))
}
STREAMS = {stream["streamId"]: stream for own in DESCRIPTORS.values() for stream in own.get("streams", [])}
PYTHON_TYPES = {"string": str, "int": int, "long": int, "double": float, "bool": bool}
STREAMING = "job.mode = STREAMING, checkpoint.interval = 100"


def polled(work, source, transform="", **options):
    """The rows of a BATCH job."""
    path = f"out-{time.monotonic_ns()}"
    work.run(job(source, file_sink(path=path), transform), "--strict", **options)
    return work.rows(path)


def refusal(work, source, transform="", status=2):
    return work.run(job(source, transform=transform, env="job.retry.times = 0"), status=status).stderr


def stop(process):
    process.terminate()
    return finish(process)


class Application:
    def __init__(self, work, server, kind, **settings):
        self.work, self.server, self.descriptor = work, server, DESCRIPTORS[kind]
        defaults = {own["name"]: own["value"] for own in self.descriptor["configuration"]["properties"]}
        assert set(settings) <= set(defaults)
        self.values = defaults | settings | {"siteId": "lab"} | {name: name for name in STREAMS}

    def filled(self, text):
        return re.sub(r"\$\{(\w+)\}", lambda found: self.values[found[1]], text)

    def start(self):
        """With files in place of its streams."""
        own = self.descriptor
        text = own.get("job") or own["jobs"][self.values[own["jobSetting"]]]
        text = re.sub(
            r'Stream \{(.*?)stream = ("[^"]*").*\}', r"LocalFile {\1 path = \2, file_format_type = json }", text
        )
        text = text.replace("Entity {", f'Entity {{ url = "{self.server.url}",') + "env.checkpoint.interval = 100\n"
        variables = [word for name, value in self.values.items() for word in ("-i", f"{name}={value}")]
        self.process = self.work.start(text, "--strict", *variables, name=f"{own['type']}.conf")
        return self

    def events(self, stream):
        """They must fit the stream's definition."""
        rows = self.work.rows(stream)
        for row in rows:
            assert list(row) == [column["name"] for column in STREAMS[stream]["columns"]]
            for column in STREAMS[stream]["columns"]:
                value = row[column["name"]]
                assert type(value) is PYTHON_TYPES[column["type"]] or (
                    value is None and column.get("required") is False
                ), (column, row)
        return rows

    def await_event(self, stream, **members):
        wait_until(
            while_running(self.process, lambda: any(members.items() <= row.items() for row in self.work.rows(stream)))
        )

    def alerts(self, name, events=None):
        """What a policy makes of the job's events, or of these."""
        (policy,) = [own for own in self.descriptor["policies"] if own["name"] == name]
        text = self.filled(policy["definition"]["value"])
        (stream,) = [own for own in STREAMS if own in text]
        columns = ", ".join(f"{column['name']} {column['type']}" for column in STREAMS[stream]["columns"])
        self.work.write("policy", f"define stream {stream} ({columns});\n{text}")
        rows = sorted(self.events(stream) if events is None else events, key=lambda row: row["timestamp"])
        lines = "".join(
            json.dumps({"stream": stream, "timestamp": row["timestamp"], "data": row}) + "\n" for row in rows
        )
        printed = self.work.erne("policy", "run", "policy", "--events", "-", input=lines).stdout
        found = [json.loads(line)["data"] for line in printed.splitlines()]
        used = set(
            re.findall(r"\$\{?(\w+)", policy["alertDefinition"]["subject"] + " " + policy["alertDefinition"]["body"])
        )
        used |= {field for own in policy.get("alertDeduplications", []) for field in own["dedupFields"]}
        assert all(used <= set(alert) for alert in found)
        return found

    def charts(self):
        """The answer for each title. None may be empty."""
        now, answers = int(time.time() * 1000), {}
        for chart in (chart for dashboard in self.descriptor["dashboards"] for chart in dashboard["charts"]):
            parameters = {"startTime": now - 3_600_000, "endTime": now + 60_000}
            parameters |= {"timeSeries": "true", "intervalmin": 1} if chart["type"] == "line" else {}
            parameters |= {"metricName": chart["metricName"]} if "metricName" in chart else {}
            answers[chart["title"]] = self.server.query(self.filled(chart["query"]), **parameters)
            assert answers[chart["title"]], chart
        return answers
