"""Jobs and helpers for the tests of Flink and Spark."""

import json
import random
import re

from harness import file_sink, file_source, job

READING_FIELDS = 'id = bigint, host = string, rack = string, value = double, time = bigint, tags = "array<string>"'
# Two keys, a unit without one, timers, and a filter.
QUERIES = """
    from readings#window.time(2 sec) select 'window' as rule, host as who, count() as n, id group by host having n > 12 insert into alerts;
    from every a = readings[value > 0.97] -> b = readings[rack == a.rack and value < 0.03] within 5 sec
        select 'pattern' as rule, a.rack as who, a.id as n, b.id insert into alerts;
    from readings[value > 0.995]#window.length(3) select 'length' as rule, host as who, sum(id) as n, id insert into alerts;
    from readings[value > 0.5]#window.timeBatch(7 sec) select 'batch' as rule, host as who, count() as n, max(id) as id group by host insert into alerts;
"""


class On:
    """Runs jobs of a workspace on one engine."""

    def __init__(self, name, cluster):
        self.name, self.cluster = name, cluster

    def run(self, work, text, *arguments, **options):
        return work.run(text, "--engine", self.name, *arguments, env=self.cluster.environment, **options)

    def start(self, work, text, *arguments, **options):
        return work.start(text, "--engine", self.name, *arguments, env=self.cluster.environment, **options)


def readings(seed, count, first_id=0):
    """Out of order, and some late, without a time or malformed."""
    dice = random.Random(seed)
    for n in range(count):
        host = dice.randrange(40)
        time = 1_800_000_000_000 + n * 10 - (5000 if dice.random() < 0.01 else dice.randrange(300))
        row = {
            "id": first_id + n,
            "host": f"h{host}",
            "rack": f"r{host % 7}",
            "value": round(dice.random(), 3),
            "time": time // 20 * 20,
            "tags": ["a"] * (n % 3),
        }
        yield row | ({"time": None} if n % 997 == 5 else {"value": "x"} if n % 1999 == 7 else {})


def write_readings(work, files=3, count=6000):
    for file in range(files):
        work.write_rows(f"in/{file}.json", readings(file, count, file * count))


def watching(out, env="", late=True):
    """A job with most that a host must get right."""
    source = file_source(READING_FIELDS, options="plugin_output = raw, dead_letter_output = bad")
    transforms = f'''Sql {{ plugin_input = raw, plugin_output = readings, query = "select * from raw where id % 50 <> 1" }}
        Policy {{ plugin_input = readings, plugin_output = alerts, event_time = time, max_out_of_order = 400ms
                 {"late_output = late" if late else ""}
                 query = """{QUERIES}""" }}'''
    sinks = [
        file_sink(options=f"plugin_input = {name}", path=f"{out}/{name}")
        for name in ("alerts", "bad", "readings", *["late"] * late)
    ]
    return job(source, "\n".join(sinks), transforms, env)


def results(work, out):
    """In no order, and with the paths of dead letters as a local job spells them."""
    return {
        path.name: sorted(work.text(f"{out}/{path.name}").replace(f"{work.path}/", "").splitlines())
        for path in (work.path / out).iterdir()
    }


def counts(summary):
    """The lines of a summary that must be the same on every engine."""
    lines = re.findall(r"^  (?:source|transform|sink) \w+ .*?(: .*)|^    (rows that .*)", summary, re.MULTILINE)
    return ["".join(line) for line in lines]


def lines_in(bucket, prefix):
    return [
        json.loads(line) for key in bucket.sizes(prefix) if "/." not in key for line in bucket.read(key).splitlines()
    ]
