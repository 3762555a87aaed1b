"""What a soak sends through the server, and how it knows that each row has arrived once."""

import json
import threading
import time
from collections import Counter
from collections.abc import Iterator
from typing import Any, Protocol

from confluent_kafka import Producer

from bench.alerts import COLUMNS, HOSTS, policies
from campaign.broker import Kafka
from campaign.databases import Database
from campaign.erne_server import ErneServer
from campaign.servers import Bucket

ENV = "env { job.mode = STREAMING, checkpoint.interval = 2s, job.retry.times = 1000, job.retry.interval.seconds = 1 }"
READINGS_AT_ONCE = 400
READINGS_FOR_AN_ALERT = 997
CHANGED_AT_ONCE = 20
ROWS_KEPT = 1000


class Flow(Protocol):
    def write(self) -> None: ...
    def differences(self) -> Iterator[str]: ...
    def summary(self) -> str: ...


class Landing:
    """Counts the rows of a folder by some columns, and reads each object once."""

    def __init__(self, bucket: Bucket, folder: str, *columns: str) -> None:
        self.bucket, self.folder, self.columns = bucket, folder, columns
        self.keys: set[str] = set()
        self.rows: Counter[tuple[Any, ...]] = Counter()

    def block(self, options: str) -> str:
        return f'S3File {{ {self.bucket.options()}, path = "/{self.folder}", file_format_type = json, {options} }}'

    def differences(self, expected: list[tuple[Any, ...]]) -> Iterator[str]:
        for key in {key for key in self.bucket.sizes(f"{self.folder}/") if "/." not in key} - self.keys:
            self.keys.add(key)
            rows = map(json.loads, self.bucket.read(key).splitlines())
            self.rows.update(tuple(row[name] for name in self.columns) for row in rows)
        wanted = Counter(expected)
        if self.rows != wanted:
            lacking, surplus = (wanted - self.rows).total(), (self.rows - wanted).total()
            yield f"{self.folder} lacks {lacking} rows, and has {surplus} more"


class Readings:
    """From Kafka to S3 with manifests, and through the live policies."""

    def __init__(self, server: ErneServer, kafka: Kafka, bucket: Bucket) -> None:
        self.server, self.bucket, self.topic, self.sent = server, bucket, kafka.new_topic(3), 0
        self.producer = Producer(kafka.settings() | {"enable.idempotence": True})
        self.landing = Landing(bucket, "readings", "due")
        properties = {"bootstrap.servers": kafka.servers, "auto.offset.reset": "earliest"}
        columns = [{"name": name, "type": kind} for name, kind in COLUMNS.items()]
        definitions = {
            "datasources": [{"name": "readings", "topic": self.topic, "properties": properties}],
            "streams": [{"streamId": "metrics", "dataSource": "readings", "columns": columns}],
            "policies": list(policies()),
        }
        server.call("POST", "/rest/metadata/apply", definitions)
        fields = "host = string, metric = string, value = double, timestamp = bigint, due = bigint"
        server.submit(f"""{ENV}
            source {{ Kafka {{ {kafka.options(self.topic)}, start_mode = earliest, plugin_output = readings
                               schema {{ fields {{ {fields} }} }} }} }}
            sink {{ {self.landing.block("plugin_input = readings, committed_output = files")}
                    Manifest {{ plugin_input = files, path = "s3://{bucket.name}/manifests", interval = 5s }} }}""")

    def write(self) -> None:
        for number in range(self.sent, self.sent + READINGS_AT_ONCE):
            # No average comes near a threshold, whatever events a restart brings together.
            value = -1 if number % READINGS_FOR_AN_ALERT == 0 else number % 90
            row = {"host": f"h{number % HOSTS}", "metric": "cpu", "value": value, "timestamp": 0, "due": number}
            self.producer.produce(self.topic, json.dumps(row), key=str(row["host"]))
        self.sent += READINGS_AT_ONCE
        self.producer.poll(0)

    def differences(self) -> Iterator[str]:
        self.producer.flush()
        yield from self.landing.differences([(number,) for number in range(self.sent)])
        manifests = [json.loads(self.bucket.read(key)) for key in self.bucket.sizes("manifests/") if "/." not in key]
        listed = sorted(entry["url"].split("/", 3)[3] for own in manifests for entry in own["entries"])
        if listed != sorted(self.landing.keys):
            yield f"the manifests list {len(listed)} files, and there are {len(self.landing.keys)}"
        raised, page = [], self.server.call("GET", "/rest/metadata/alerts", size=10_000)
        while page:
            raised += [alert["alertData"]["due"] for alert in page]
            page = self.server.call("GET", "/rest/metadata/alerts", size=10_000, after=page[-1]["alertId"])
        if sorted(raised) != list(range(0, self.sent, READINGS_FOR_AN_ALERT)):
            yield f"{self.sent} readings have raised {len(raised)} alerts"

    def summary(self) -> str:
        alerts = len(range(0, self.sent, READINGS_FOR_AN_ALERT))
        return f"{self.sent:,} readings, each once in {len(self.landing.keys):,} files, and {alerts:,} alerts"


class Mirror:
    """The changes of a table go to the other database, and to S3."""

    def __init__(self, server: ErneServer, source: Database, target: Database, bucket: Bucket) -> None:
        self.source, self.target, self.quiet = source, target, threading.Lock()
        self.table = "of_postgres" if source.is_postgres else "of_mysql"
        self.landing = Landing(bucket, self.table, "row_kind", "id")
        self.changes: list[tuple[Any, ...]] = [("INSERT", 0)]
        self.last = 0
        source.create(self.table, "id bigint PRIMARY KEY, amount bigint")
        source.sql(f"INSERT INTO {self.table} VALUES (0, 0)")
        job = server.submit(f"""{ENV}
            source {{ {source.capture(self.table, options="plugin_output = changes")} }}
            transform {{ RowKindExtractor {{ plugin_input = changes, plugin_output = log, transform_type = FULL }} }}
            sink {{ {self.landing.block("plugin_input = log")}
                    Jdbc {{ plugin_input = changes, {target.options()}, generate_sink_sql = true
                            database = {target.name}, table = {self.table} }} }}""")
        # What is written before the snapshot would come as its result, and not as changes.
        while any(self.landing.differences(self.changes)):
            if "finishTime" in server.info(job):
                raise RuntimeError(server.info(job)["errorMsg"])
            time.sleep(0.2)

    def write(self) -> None:
        new = range(self.last + 1, self.last + 1 + CHANGED_AT_ONCE)
        old = [number - ROWS_KEPT for number in new if number > ROWS_KEPT]
        with self.quiet:
            self.source.sql(f"""BEGIN; INSERT INTO {self.table} VALUES {", ".join(f"({n}, 0)" for n in new)};
                UPDATE {self.table} SET amount = id WHERE id > {self.last};
                DELETE FROM {self.table} WHERE id BETWEEN 1 AND {new[-1] - ROWS_KEPT}; COMMIT""")
        self.last = new[-1]
        self.changes += [(kind, number) for kind in ("INSERT", "UPDATE_BEFORE", "UPDATE_AFTER") for number in new]
        self.changes += [("DELETE", number) for number in old]

    def differences(self) -> Iterator[str]:
        yield from self.landing.differences(self.changes)
        query = f"SELECT id, amount FROM {self.table} ORDER BY id"
        if self.source.sql(query) != self.target.sql(query):
            yield f"the copy of {self.table} differs"

    def summary(self) -> str:
        return f"{len(self.changes):,} changes {self.table.replace('_', ' ')}, each once in S3, and an equal copy"
