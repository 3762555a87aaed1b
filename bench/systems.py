"""Kafka, PostgreSQL and change capture beside their own tools. The servers share the cores with both sides."""

import os
import shutil
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.feed import literal, make_feed, query, view
from bench.measure import MOST_MEMORY_GROWTH, Runs, report
from bench.workloads import THRESHOLD_POLICY, THRESHOLD_SQL
from campaign import broker, databases
from campaign.databases import Database

LEAST_SHARE = 0.8
PARTITIONS = 4
FIELDS = "metric = string, host = string, value = double, timestamp = bigint, component = string, site = string"
COLUMNS = "metric text, host text, value float8, timestamp bigint, component text, site text"
DIGEST = "count(*)::text || ' ' || sum(timestamp)::text AS digest"


@dataclass
class Setting:
    directory: Path
    rows: int
    runs: int
    # Whether to measure memory on ten times the rows too.
    is_long: bool

    @property
    def out(self) -> Path:
        return self.directory / "systems-out"

    def run(self, runs: Runs, command: list[str]) -> None:
        runs.add(command, len(os.sched_getaffinity(0)), self.out)

    def run_erne(self, runs: Runs, source: str, sink: str, transform: str = "", *flags: str) -> None:
        job = self.directory / "systems.conf"
        env = "parallelism = 2, checkpoint.interval = 1s"
        job.write_text(f"env {{ {env} }}\nsource {{ {source} }}\ntransform {{ {transform} }}\nsink {{ {sink} }}")
        self.run(runs, [os.environ["ERNE"], "run", "-c", str(job), *flags])

    def files(self, form: str) -> str:
        return f'LocalFile {{ path = "{self.out}", file_format_type = {form} }}'


def expect(name: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise SystemExit(f"{name}: Erne gave {found}, and not {wanted}")


def compare(name: str, rows: int, peer: tuple[str, Runs], own: Runs, least: float = LEAST_SHARE) -> bool:
    print(f"{name}: {rows:,} rows, all of which arrived")
    for side, runs in (peer, ("Erne", own)):
        print(f"  {side:<38}{runs.seconds:8.2f} s {runs.mebibytes:5.0f} MiB {rows / runs.seconds:12,.0f} rows/s")
    return report("rate against that", peer[1].seconds / own.seconds, least=least)


def with_memory(setting: Setting, measure: Callable[[int, int], tuple[bool, Runs]]) -> bool:
    """`measure` takes the rows and the runs."""
    met, own = measure(setting.rows, setting.runs)
    if not setting.is_long:
        return met
    many = measure(setting.rows * 10, 1)[1]
    return report("peak on ten times the rows", many.mebibytes / own.mebibytes, most=MOST_MEMORY_GROWTH) and met


def kafka(setting: Setting) -> bool:
    def measure(rows: int, rounds: int) -> tuple[bool, Runs]:
        feed, topic = make_feed(setting.directory, rows), server.new_topic(PARTITIONS)
        with feed.open("rb") as lines:
            server.send(topic, (line.rstrip() for line in lines))
        bare = str(Path(os.environ["ERNE"]).with_name("bare_consumer"))
        source = f"Kafka {{ {server.options(topic)}, start_mode = earliest, schema {{ fields {{ {FIELDS} }} }} }}"
        policy = f'Policy {{ event_time = timestamp, query = "{THRESHOLD_POLICY}" }}'
        peer, own = Runs(), Runs()
        for _ in range(rounds):
            setting.run(peer, [bare, server.servers, topic, str(PARTITIONS), str(rows)])
            setting.run_erne(own, source, setting.files("json"), policy)
        wanted = query(f"{view(feed)} SELECT {DIGEST} FROM ({THRESHOLD_SQL})")
        expect("kafka", query(f"SELECT {DIGEST} FROM {literal(setting.out / '*.json')}"), wanted)
        return compare("kafka", rows, ("a bare librdkafka consumer", peer), own), own

    with broker.kafka() as server:
        return with_memory(setting, measure)


def copying(setting: Setting, db: Database, is_export: bool) -> bool:
    def measure(rows: int, rounds: int) -> tuple[bool, Runs]:
        feed = make_feed(setting.directory, rows)
        csv = feed.with_suffix(".csv")
        if not csv.exists():
            query(f"{view(feed)} COPY feed TO {literal(csv)} (HEADER false)")
        wanted = query(f"{view(feed)} SELECT {DIGEST} FROM feed")[0]["digest"]
        renew = f"DROP TABLE IF EXISTS readings; CREATE TABLE readings ({COLUMNS}); CHECKPOINT"
        load = [*db.client(), "-c", f"\\copy readings FROM {literal(csv)} CSV"]
        peer, own = Runs(), Runs()
        if is_export:
            db.sql(renew)
            subprocess.run([*load, "-c", "VACUUM FREEZE readings"], check=True)
        for _ in range(rounds if is_export else 0):
            setting.run(peer, [*db.client(), "-c", f"\\copy readings TO {literal(setting.out / 'out.csv')} CSV"])
            setting.run_erne(own, f"Jdbc {{ {db.options()}, table_path = readings }}", setting.files("parquet"))
        for _ in range(0 if is_export else rounds):
            db.sql(renew)
            setting.run(peer, load)
            db.sql(renew)
            source = f'LocalFile {{ path = "{csv}", file_format_type = csv, schema {{ fields {{ {FIELDS} }} }} }}'
            setting.run_erne(own, source, f"Jdbc {{ {db.options()}, generate_sink_sql = true, table = readings }}")
        if is_export:
            expect("export", query(f"SELECT {DIGEST} FROM {literal(setting.out / '*.parquet')}")[0]["digest"], wanted)
        else:
            expect("import", db.sql(f"SELECT {DIGEST} FROM readings"), [wanted])
        return compare("export" if is_export else "import", rows, ("psql's \\copy", peer), own), own

    return with_memory(setting, measure)


def postgres(setting: Setting) -> bool:
    with databases.postgres() as server:
        return all([copying(setting, server, True), copying(setting, server, False)])


def write_at_full_speed(db: Database, script: Path, rows: int, size: int) -> Runs:
    """Two sessions insert, with `size` rows in each transaction."""
    scripts = [script.with_suffix(f".{half}") for half in range(2)]
    for half, path in enumerate(scripts):
        with path.open("w") as file:
            for first in range(half * size, rows, 2 * size):
                values = (
                    f"({n}, 'customer {n % 1000}', {n % 997}.25, '2031-05-06 07:08:09')"
                    for n in range(first, first + size)
                )
                file.write(f"INSERT INTO orders VALUES {','.join(values)};\n")
    started = time.perf_counter()
    with scripts[0].open() as one, scripts[1].open() as other:
        writers = [subprocess.Popen(db.client(), stdin=half, stderr=subprocess.DEVNULL) for half in (one, other)]
        expect("the writers", [writer.wait() for writer in writers], [0, 0])
    return Runs([time.perf_counter() - started])


def capturing(setting: Setting, server: Database, size: int) -> bool:
    def measure(all_rows: int, rounds: int) -> tuple[bool, Runs]:
        rows = all_rows // (20 if size == 1 else 2) // (2 * size) * 2 * size
        peer, own = Runs(), Runs()
        for _ in range(min(rounds, 3)):
            db = server.new_database()
            db.create("orders", "id int PRIMARY KEY, customer varchar(40), total decimal(8, 2), at timestamp(0)")
            if db.is_postgres:
                setting.run_erne(Runs(), db.capture("orders", options="stop.mode = latest"), setting.files("parquet"))
                start = "startup.mode = earliest"
            else:
                file, offset = db.sql("SHOW BINARY LOG STATUS")[0].split()[:2]
                start = f'startup {{ mode = specific, specific-offset {{ file = "{file}", pos = {offset} }} }}'
            peer.times += write_at_full_speed(db, setting.directory / "writes", rows, size).times
            setting.run_erne(
                own, db.capture("orders", options=f"stop.mode = latest, {start}"), setting.files("parquet")
            )
            expect(
                "capture",
                query(f"SELECT count(DISTINCT id) AS n FROM {literal(setting.out / '*.parquet')}"),
                [{"n": rows}],
            )
            db.sql(
                f"DROP TABLE orders; SELECT pg_drop_replication_slot('{db.name}')"
                if db.is_postgres
                else "DROP TABLE orders"
            )
        name = f"capture from {'PostgreSQL' if server.is_postgres else 'MySQL'}, {size} in a transaction"
        return compare(name, rows, ("two sessions that write", peer), own, 1), own

    return with_memory(setting, measure) if size > 1 else measure(setting.rows, setting.runs)[0]


def capture(setting: Setting) -> bool:
    verdicts = []
    for start in (databases.postgres, databases.mysql):
        with start() as server:
            verdicts += [capturing(setting, server, size) for size in (1, 500)]
    shutil.rmtree(setting.out)
    return all(verdicts)


BENCHMARKS = {"kafka": kafka, "postgres": postgres, "capture": capture}
