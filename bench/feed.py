"""Seeded feeds: readings of 20 metrics that 100 hosts report every ten seconds, and a shop's export of orders."""

import json
import subprocess
from pathlib import Path
from typing import Any, Literal

Kind = Literal["readings", "messy", "orders"]

DISK = "cluster.storage.primary.volumestate.fractionused"
ROLE = "cluster.storage.primary.election.role"
GAUGE_PREFIX = "cluster.storage.primary.gauge."
GAUGES = 18
HOSTS = 100
COLUMNS = (
    "{metric: 'VARCHAR', host: 'VARCHAR', value: 'DOUBLE', timestamp: 'BIGINT', component: 'VARCHAR', site: 'VARCHAR'}"
)

READINGS = f"""
WITH numbered AS (
    SELECT range AS n, n % {GAUGES + 2} AS m, n // {GAUGES + 2} % {HOSTS} AS h, n // {(GAUGES + 2) * HOSTS} AS tick,
           hash(n) % 1000000 AS dice
    FROM range({{rows}}))
SELECT n, CASE m WHEN 0 THEN '{DISK}' WHEN 1 THEN '{ROLE}'
          ELSE '{GAUGE_PREFIX}' || repeat('x', m::INT // 2) || m END AS metric,
       format('st{{{{:04d}}}}.dc{{{{}}}}.example.org', h, h % 4) AS host,
       CASE m WHEN 0 THEN dice % 9180 / 10000 WHEN 1 THEN (tick + h * 37) // 500 % 2 ELSE dice / 1000 END AS value,
       1800000000000 + tick * 10000 + h * {10000 // HOSTS} AS timestamp, 'primary0' AS component, 'dc' || h % 4 AS site
FROM numbered"""

# The same readings as other producers write them: keys in three orders, unknown keys, spaces and escapes.
MESSY_LINES = r"""
SELECT format(CASE hash(n + 1) % 3
    WHEN 0 THEN '{{"site": "{5}", "value": {2}, "tags": {{"rack": "r\"7\"", "up": [true, 1]}}, '
        || '"metric": "{0}", "timestamp": {3}, "host": "{1}", "component": "{4}"}}'
    WHEN 1 THEN '{{ "timestamp" : {3}, "host" : "{1}", "metric" : "{0}", "value" : {2}, '
        || '"component" : "caf\u00e9\t{4}", "site" : "{5}" }}'
    ELSE '{{"metric":"{0}","version":2,"host":"{1}","component":"{4}\/b",'
        || '"site":"{5}","value":{2},"timestamp":{3}}}' END,
    metric, host, value, timestamp, component, site)"""

ORDER_COLUMNS = ["id", "customer", "email", "country", "ordered_at", "amount", "quantity", "status", "note"]
# Every value is text, with the stray spaces, mixed case, gaps and quoted commas of an export.
ORDERS = """
SELECT n AS id,
       repeat(' ', (a % 3)::INT) || ['Ada', 'Björn', 'Chen', 'Dmitri', 'Eve', 'Farida', 'Gus'][1 + a // 3 % 7] || ' '
           || ['Okafor', 'Lindqvist', 'Wu', 'Petrov', 'Marsh', 'Haddad'][1 + a // 21 % 6] || ' ' AS customer,
       'User' || a // 200 % 500000 || '@' || ['Example.com', 'mail.example.org', 'EXAMPLE.NET'][1 + b % 3] AS email,
       ['de', 'US', 'fr', 'Jp', 'br', NULL][1 + b // 3 % 6] AS country,
       strftime(TIMESTAMP '2027-01-01' + to_seconds(n * 7 + b // 18 % 7), '%d/%m/%Y %H:%M:%S') AS ordered_at,
       (c % 250000 / 100)::DECIMAL(8, 2) AS amount,
       if(c // 250000 % 50 = 0, 'n/a', (1 + c // 12500000 % 12)::VARCHAR) AS quantity,
       ['paid', 'paid', 'shipped', 'shipped', 'shipped', 'returned', 'cancelled', 'paid'][1 + b // 126 % 8] AS status,
       [NULL, NULL, 'leave at the door', 'gift, no invoice', 'ring "twice"'][1 + b // 1008 % 5] AS note
FROM (SELECT range AS n, (hash(n) >> 1)::BIGINT AS a, (hash(-n - 1) >> 1)::BIGINT AS b,
             (hash(n::VARCHAR) >> 1)::BIGINT AS c FROM range({rows}))"""


def gauge_name(index: int) -> str:
    return f"{GAUGE_PREFIX}{'x' * (index // 2 + 1)}{index + 2}"


def host_name(index: int) -> str:
    return f"st{index:04d}.dc{index % 4}.example.org"


def literal(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


def query(sql: str) -> list[dict[str, Any]]:
    done = subprocess.run(["duckdb", "-json", "-c", sql], stdout=subprocess.PIPE, text=True, check=True)
    rows: list[dict[str, Any]] = json.loads(done.stdout or "[]")
    return rows


def view(feed: Path) -> str:
    if feed.suffix == ".csv":
        columns = dict.fromkeys(ORDER_COLUMNS, "VARCHAR")
        dialect = "header = true, auto_detect = false, escape = '\"'"
        return f"CREATE VIEW feed AS FROM read_csv({literal(feed)}, {dialect}, {columns=});"
    return f"CREATE VIEW feed AS FROM read_json({literal(feed)}, format = 'newline_delimited', columns = {COLUMNS});"


def make_feed(directory: Path, rows: int, kind: Kind = "readings") -> Path:
    """Writes the feed unless it is there already."""
    path = directory / f"{kind}-{rows}.{'csv' if kind == 'orders' else 'jsonl'}"
    if not path.exists():
        readings = READINGS.format(rows=rows)
        unfinished = path.with_suffix(".part")
        if kind == "orders":
            query(f"COPY ({ORDERS.format(rows=rows)}) TO {literal(unfinished)} (FORMAT csv)")
        elif kind == "messy":
            as_lines = "FORMAT csv, HEADER false, QUOTE '', ESCAPE ''"
            query(f"COPY ({MESSY_LINES} FROM ({readings})) TO {literal(unfinished)} ({as_lines})")
        else:
            query(f"COPY (SELECT * EXCLUDE n FROM ({readings})) TO {literal(unfinished)} (FORMAT json)")
        unfinished.rename(path)
    return path
