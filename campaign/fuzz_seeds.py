"""What the fuzzers start from: the project's own examples, logs of real databases, and inputs that once broke Erne."""

import json
import re
import tarfile
from collections.abc import Callable, Iterator
from pathlib import Path

from campaign import databases

ROOT = Path(__file__).resolve().parents[1]
KEPT = ROOT / "tests/fuzz/inputs"

# A column's type, and two of its values.
MYSQL_COLUMNS = [
    [("tinyint", "-1", "1"), ("mediumint unsigned", "7", "16777215"), ("bigint unsigned", "0", "18446744073709551615")],
    [("decimal(30,12)", "-1.5", "123456789012.000000000001"), ("float", "1.5", "0"), ("double", "1e300", "NULL")],
    [("date", "'2031-05-06'", "'9999-12-31'"), ("time(3)", "'07:08:09.1'", "'-838:59:59'"), ("year", "2031", "0")],
    [("datetime(6)", "'2031-05-06 07:08:09.123456'", "NULL"), ("timestamp(2)", "'2031-05-06 07:08:09'", "NULL")],
    [("varchar(300)", "'é'", "''"), ("char(3) CHARACTER SET latin1", "'é'", "'abc'"), ("blob", "'a'", "x'00ff'")],
    [("enum('a','b')", "'a'", "'b'"), ("set('a','b')", "'a,b'", "''"), ("bit(9)", "b'101'", "0")],
    [("json", """'{"a": [1, 2.5, "x", null, true], "b": {"c": 99999999999}}'""", "JSON_ARRAY(1.50, DATE'2031-05-06')")],
]
POSTGRES_COLUMNS = [
    [("boolean", "true", "NULL"), ("bigint", "1", "-5"), ("numeric(12,2)", "1.5", "'NaN'"), ("money", "1.5", "-9")],
    [("date", "'2031-05-06'", "'infinity'"), ("timestamptz", "'2031-05-06 07:08:09.5+02'", "'0044-03-15 BC'")],
    [("time", "'24:00'", "'07:08:09'"), ("timetz", "'07:08:09+02'", "NULL"), ("timestamp", "'2031-05-06'", "NULL")],
    [("int[]", "'{1,NULL}'", "'{{1},{2}}'"), ("text[]", """'{"a b",c}'""", "'{}'"), ("bytea", "'\\x00ff'", "''")],
    [("real", "1.5", "'-Infinity'"), ("bit(1)", "'1'", "'0'"), ("text", "'é'", "''")],
]


def blocks(language: str) -> Iterator[str]:
    for page in sorted(ROOT.glob("docs/**/*.md")):
        yield from re.findall(rf"(?s)```{language}\n(.*?)```", page.read_text())


def job_files() -> Iterator[str]:
    yield from blocks("hocon")
    yield from (path.read_text() for path in sorted(ROOT.glob("examples/**/*.conf")))
    yield 'include "a"\nb = ${a} [1] ${?c}, d += 1\ne { f.g : """x"y""" }, e.h = ${e.f} { i = "\\u00e9" } // end'


def queries() -> Iterator[str]:
    for line in (ROOT / "docs/reference/functions.md").read_text().splitlines():
        for example in re.findall(r"`([^`]+)` is ", line.replace("\\|", "|")):
            yield f"select {example} as x from dual"
            yield "select " + re.sub(r"\b\d+\b", "big", re.sub(r"'[^']*'", "name", example, count=1)) + " from dual"
    yield "select *, counts['a'], price * age, -ratio from dual lateral view outer explode(tags) as t where not ok"
    yield "select dateadd(day, age, 'DAY'), extract(year from at), cast(data as string), `clock` from dual"


def policies() -> Iterator[str]:
    yield (ROOT / "examples/busy.siddhi").read_text()
    yield from (text for text in blocks("sql") if "define stream" in text)
    for cases in sorted((ROOT.parent / "shared/conformance/policy").glob("*.jsonl")):
        yield from (json.loads(line)["app"] for line in cases.read_text().splitlines())


def bracket_queries() -> Iterator[str]:
    yield 'S[@host="web1" AND (@size IN (5, 6) OR @note =~ "disk.*")]{@host, EXP{used / size} AS share}\npageSize=5'
    yield 'S[@note NOT CONTAINS "x" AND @up IS NOT NULL]<@site, @host>{count, avg(cpu)}\ntreeAgg=true&top=3'
    yield "S[EXP{min(cpu, -2 ^ 3) % 2} > 0.9]<@host>{max(cpu)}.{max(cpu) desc, @host asc}\nfilterIfMissing=true"
    yield "S[@used<=9]<>{sum(used)}\ntimeSeries=true&intervalmin=5&startTime=2031-05-06 07:00:00&endTime=1935817800000"
    yield "S[]{*}\nstartRowkey=cwB4AH_________6&verbose=false"


def parameter_queries() -> Iterator[str]:
    yield "S?tagNameValue=host=web1&fieldNameValue=note=~disk.*&host&outputField=cpu&st=cpu=desc&pageSize=3"
    yield "S?gb=host&function=avg(cpu)&having=count>5&st=count&timeSeries=true&intervalmin=60&startTime=0&endTime=9"
    yield "S?BucketField=rack&BucketField=host&3&10+/T?BucketField=rack&BucketField=host&5"
    yield "S?outputTag=host&fieldNameValue=size=5^/T?on=host=host&cpu"


def csv_files() -> Iterator[str]:
    rows = 'x,1,2.5,2031-05-06T07:08:09,1.25,true,2031-05-06,k\x031\x042\r\n"y,""\n",,,,,,,\n'
    texts = [rows, f"\ufeffTitle\n\na,b,c,d,e,f,g,h\n{rows}", "sep=;\nA;B;C\nx;1;1.000,5\n", "x||1||2;;y||||;;"]
    yield from (chr(options) + text for options in range(0, 64, 3) for text in texts)


def json_files() -> Iterator[str]:
    row = '{"s":"a\\n\\u00e9\\ud83d\\ude00é","i":-12,"d":1.5e3,"b":true,"a_longer_name_than_sixteen":null}\n'
    yield row * 2
    yield '{"s":"é","i":1900000000000,"x":null,"d":-12.25,"b":true,"a_longer_name_than_sixteen":""}\n' * 4
    yield row + '{ "b" : false , "other": [1, {"x": "y"}], "i": 9223372036854775807, "d": 0.1, "S": "x" }\r\n'
    yield '[{"s":"YWJj","i":"1.25","d":[1,null],"b":{"k":1},"t":"2031-05-06T07:08:09"},{}]\n{a: \'b\'}'


TEXTS: dict[str, Callable[[], Iterator[str]]] = {
    "hocon": job_files,
    "sql": queries,
    "siddhiql": policies,
    "brackets": bracket_queries,
    "parameters": parameter_queries,
    "csv": csv_files,
    "json": json_files,
}
TARGETS = [*TEXTS, "binlog", "pgoutput", "checkpoint"]


def in_pieces(messages: list[bytes]) -> bytes:
    return b"".join(len(message).to_bytes(2) + message for message in messages)


def changes(columns: list[tuple[str, str, str]]) -> str:
    added = ", ".join(f"ADD COLUMN c{number} {column[0]}" for number, column in enumerate(columns))
    updated = ", ".join(f"c{number} = {column[2]}" for number, column in enumerate(columns))
    return (
        f"ALTER TABLE t {added}; INSERT INTO t VALUES (1, {', '.join(column[1] for column in columns)});"
        f"UPDATE t SET {updated}; DELETE FROM t; ALTER TABLE t RENAME COLUMN c0 TO other; TRUNCATE t;"
    )


def binlogs(server: databases.Database) -> Iterator[bytes]:
    server.sql("SET GLOBAL binlog_checksum = NONE")
    for columns in MYSQL_COLUMNS:
        server.sql("DROP DATABASE IF EXISTS shop; CREATE DATABASE shop; CREATE TABLE shop.t (id int); FLUSH LOGS")
        file = server.sql("SHOW BINARY LOG STATUS")[0].split()[0]
        server.sql(f"USE shop; {changes(columns)} FLUSH LOGS")
        rest, events = Path(server.sql("SELECT @@datadir")[0], file).read_bytes()[4:], []
        while rest:
            size = int.from_bytes(rest[9:13], "little")
            events.append(b"\0" + rest[:size])
            rest = rest[size:]
        yield in_pieces(events)
    server.sql("SET GLOBAL binlog_checksum = CRC32; DROP DATABASE shop")


def output_logs(server: databases.Database) -> Iterator[bytes]:
    for columns in POSTGRES_COLUMNS:
        database = server.new_database()
        database.create("t", "id int")
        database.sql("CREATE PUBLICATION p FOR TABLE t; SELECT pg_create_logical_replication_slot('seeds', 'pgoutput')")
        table = int(database.sql("SELECT 't'::regclass::oid")[0])
        column = {"name": "id", "type": 23, "modifier": -1, "id": 1, "nullable": True, "filling": None}
        said = json.dumps({"table": 1, "columns": [column | {"has_default": False}], "computes": False, "key": [1]})
        database.sql(f"{changes(columns)} SELECT pg_logical_emit_message(true, 'erne.columns', '{said}')")
        options = "'proto_version', '1', 'publication_names', 'p', 'messages', 'true'"
        lines = database.sql(
            f"SELECT encode(data, 'hex') FROM pg_logical_slot_get_binary_changes('seeds', NULL, NULL, {options})"
        )
        database.sql("SELECT pg_drop_replication_slot('seeds')")
        messages = [bytes.fromhex(line).replace(table.to_bytes(4), (1).to_bytes(4)) for line in lines]
        yield in_pieces([b"k" + bytes(17), *(b"w" + bytes(24) + message for message in messages)])


def checkpoints() -> Iterator[bytes]:
    """Without their marks and checksums."""
    for path in sorted(ROOT.glob("tests/stored/*.tar.gz")):
        with tarfile.open(path) as archive:
            files = [archive.extractfile(name) for name in archive.getnames() if "/state/checkpoint-" in name]
            yield from (file.read()[16:] for file in files if file)
    yield bytes([2, 1, 1, 0, 0])


def write_seeds(target: str, directory: Path, server: databases.Database | None) -> list[Path]:
    """`server` is MySQL for `binlog`, and PostgreSQL for `pgoutput`."""
    if server:
        seeds = list(output_logs(server) if server.is_postgres else binlogs(server))
    else:
        seeds = [text.encode() for text in TEXTS[target]()] if target in TEXTS else list(checkpoints())
    directory.mkdir(parents=True, exist_ok=True)
    seeds += [path.read_bytes() for path in sorted(KEPT.glob(f"{target}-*"))]
    paths = [directory / f"seed-{number}" for number in range(len(seeds))]
    for path, seed in zip(paths, seeds, strict=True):
        path.write_bytes(seed)
    return paths
