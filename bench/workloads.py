"""Each workload as an Erne job, and as the SQL that gives the same answer."""

import json
import random
from dataclasses import dataclass

from bench.feed import DISK, GAUGES, HOSTS, ORDER_COLUMNS, ROLE, Kind, gauge_name, host_name


@dataclass(frozen=True)
class Workload:
    name: str
    # Empty for landing and cleaning.
    policy: str
    sql: str
    # What must agree between the two answers.
    compared: str = "*"
    # How many times as fast as DuckDB it must be, or else how many times the threshold's time it may take.
    times_duckdb: float | None = None
    times_threshold: float | None = None
    most_mebibytes: int = 150
    # Whether the targets for two cores and for a longer feed apply.
    is_main: bool = False
    feed: Kind = "readings"
    # The query of a Sql transform over the orders.
    cleaning: str = ""
    # Whether the files are announced to a Manifest, which may add a little to the time of landing them.
    announces: bool = False

    def job(self) -> str:
        if self.cleaning:
            return f"""
                env {{ parallelism = ${{threads}}, checkpoint.interval = 1s }}
                source {{ LocalFile {{ path = ${{feed}}, file_format_type = csv, csv_use_header_line = true
                    schema {{ fields {{ {", ".join(f"{name} = string" for name in ORDER_COLUMNS)} }} }} }} }}
                transform {{ Sql {{ query = {json.dumps(self.cleaning)} }} }}
                sink {{ LocalFile {{ path = ${{out}}, file_format_type = parquet, compress_codec = snappy }} }}"""
        transform = f'Policy {{ event_time = timestamp, query = """{self.policy}""" }}' if self.policy else ""
        output = "json" if self.policy else "parquet, compress_codec = snappy, partition_by = [site]"
        more = ""
        if self.announces:
            output += ", plugin_input = readings, committed_output = files"
            more = 'Manifest { plugin_input = files, path = ${out}"/manifests" }'
        return f"""
            env {{ parallelism = ${{threads}}, checkpoint.interval = 1s }}
            source {{ LocalFile {{ path = ${{feed}}, file_format_type = json, plugin_output = readings
                schema {{ fields {{ metric = string, host = string, value = double, timestamp = bigint
                                  component = string, site = string }} }} }} }}
            transform {{ {transform} }}
            sink {{ LocalFile {{ path = ${{out}}, file_format_type = {output} }}
                   {more} }}"""


THRESHOLD_POLICY = f"from readings[metric == '{DISK}' and value > 0.9] insert into alerts"
THRESHOLD_SQL = f"FROM feed WHERE metric = '{DISK}' AND value > 0.9"


def rules(count: int) -> tuple[list[tuple[int, str, str, float]], str]:
    """Rules of many teams, each on one gauge of one host, as Python and as a SQL table."""
    dice = random.Random(count)
    chosen = [
        (n, gauge_name(dice.randrange(GAUGES)), host_name(dice.randrange(HOSTS)), dice.randrange(10_000) / 10_000)
        for n in range(count)
    ]
    return chosen, f"(VALUES {', '.join(map(str, chosen))}) rules(rule, metric, host, margin)"


def many_thresholds() -> Workload:
    chosen, table = rules(10_000)
    shapes = [
        "metric == '{0}' and host == '{1}' and value > {3:.5f}",
        "value < {2:.5f} and (host == '{1}' or host == 'spare') and metric == '{0}'",
    ]
    conditions = [
        shapes[rule % 2].format(metric, host, margin + 5e-5, 999 + margin + 5e-5)
        for rule, metric, host, margin in chosen
    ]
    return Workload(
        "thresholds",
        "\n".join(
            f"from readings[{text}] select {rule} as rule, timestamp insert into alerts;"
            for rule, text in enumerate(conditions)
        ),
        f"""SELECT rule, timestamp FROM feed JOIN {table} USING (metric, host)
            WHERE if(rule % 2 = 0, value > 999.00005 + margin, value < margin + 0.00005)""",
        times_threshold=3,
        most_mebibytes=250,
    )


def many_windows() -> Workload:
    chosen, table = rules(1000)
    return Workload(
        "windows",
        "\n".join(
            f"""from readings[metric == '{metric}' and host == '{host}']#window.time(5 min)
                select {rule} as rule, timestamp having max(value) < 850 insert into alerts;"""
            for rule, metric, host, _ in chosen
        ),
        f"""SELECT rule, timestamp FROM feed JOIN {table} USING (metric, host)
            QUALIFY max(value) OVER (PARTITION BY rule ORDER BY timestamp RANGE 299999 PRECEDING) < 850""",
        most_mebibytes=250,
    )


def many_patterns() -> Workload:
    chosen, table = rules(1000)
    return Workload(
        "patterns",
        "\n".join(
            f"""from every low = readings[metric == '{metric}' and host == '{host}' and value < 50]
                  -> high = readings[metric == low.metric and host == low.host and value > 950] within 1 min
                select {rule} as rule, high.timestamp insert into alerts;"""
            for rule, metric, host, _ in chosen
        ),
        f"""SELECT rule, risen AS timestamp
            FROM (SELECT *, min(timestamp) FILTER (value > 950) OVER later AS risen FROM feed JOIN {table}
                  USING (metric, host) WINDOW later AS (PARTITION BY rule ORDER BY timestamp DESC)) a
            WHERE value < 50 AND risen - a.timestamp <= 60000""",
        most_mebibytes=250,
    )


def cleaning() -> Workload:
    query = """
        SELECT CAST(id AS BIGINT) AS id, TRIM(customer) AS customer, LOWER(email) AS email,
               LOWER(SUBSTRING(email, INSTR(email, '@') + 1)) AS domain, COALESCE(UPPER(country), '??') AS country,
               {time} AS ordered_at, YEAR({time}) AS year, {month} AS month,
               CAST(amount AS DECIMAL(10, 2)) AS amount, TRY_CAST(quantity AS INT) AS quantity,
               CASE WHEN CAST(amount AS DOUBLE) >= 1000 THEN 'large' ELSE 'small' END AS size,
               REPLACE(note, ',', ';') AS note
        FROM feed WHERE status <> 'cancelled' AND email LIKE '%@%'"""
    own, peer = "PARSEDATETIME(ordered_at, 'dd/MM/yyyy HH:mm:ss')", "strptime(ordered_at, '%d/%m/%Y %H:%M:%S')"
    return Workload(
        "clean",
        "",
        query.format(time=peer, month=f"strftime({peer}, '%Y-%m')"),
        cleaning=query.format(time=own, month=f"FORMATDATETIME({own}, 'yyyy-MM')"),
        feed="orders",
        times_duckdb=1,
        most_mebibytes=250,
    )


WORKLOADS = [
    Workload("threshold", THRESHOLD_POLICY, THRESHOLD_SQL, times_duckdb=2, is_main=True),
    Workload(
        "failover",
        f"""from every was = readings[metric == '{ROLE}']
              -> now = readings[metric == was.metric and host == was.host and value != was.value] within 10 min
            select was.host, was.value as old, now.value as new, now.timestamp, now.metric, now.component, now.site
            insert into alerts""",
        f"""SELECT host, value AS old, 1 - value AS new, changed AS timestamp, metric, component, site
            FROM (SELECT *, if(value = 0, min(timestamp) FILTER (value = 1) OVER later,
                                          min(timestamp) FILTER (value = 0) OVER later) AS changed
                  FROM feed WHERE metric = '{ROLE}' WINDOW later AS (PARTITION BY host ORDER BY timestamp DESC)) a
            WHERE changed - a.timestamp <= 600000""",
        times_threshold=1.3,
        is_main=True,
    ),
    Workload(
        "window",
        """from readings#window.externalTime(timestamp, 5 min)
           select host, metric, avg(value) as mean, count() as n, timestamp
           group by host, metric having n >= 30 and mean > 650.0001 insert into alerts""",
        """FROM (SELECT host, metric, avg(value) OVER recent AS mean, count(*) OVER recent AS n, timestamp FROM feed
                 WINDOW recent AS (PARTITION BY host, metric ORDER BY timestamp RANGE 299999 PRECEDING))
           WHERE n >= 30 AND mean > 650.0001""",
        compared="host, metric, round(mean * n, 3), n, timestamp",
        times_duckdb=3,
        is_main=True,
    ),
    Workload(
        "land",
        "",
        "FROM feed",
        "metric, host, value, timestamp, component, site",
        times_duckdb=1.5,
        is_main=True,
        most_mebibytes=250,
    ),
    Workload(
        "announce",
        "",
        "FROM feed",
        "metric, host, value, timestamp, component, site",
        most_mebibytes=250,
        announces=True,
    ),
    Workload("messy", THRESHOLD_POLICY, THRESHOLD_SQL, times_duckdb=1, feed="messy"),
    cleaning(),
    many_thresholds(),
    many_windows(),
    many_patterns(),
    # The feed has about a million different values.
    Workload(
        "keys",
        "from readings[value > 1] select value, count() as n group by value"
        " having n == 3 and value < 20 insert into alerts",
        "SELECT value, 3 AS n FROM (SELECT value, count(*) AS c FROM feed WHERE value > 1 GROUP BY value)"
        " WHERE c >= 3 AND value < 20",
        most_mebibytes=1000,
    ),
]
