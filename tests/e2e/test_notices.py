import json
import re
import stat
import tempfile
import time
from pathlib import Path

import pytest
from harness import counter, crash_at, file_sink, file_source, finish, job, s3_block, wait_until

from campaign.servers import PASSWORD

STATE = ("--state", "state")
STREAMING = "job.mode = STREAMING, checkpoint.interval = 20"
ANNOUNCING = "plugin_input = rows, committed_output = files"
ROLE = "arn:aws:iam::123456789012:role/loader"


def landing(rows, *sinks, options="batch_size = 2", env=""):
    return job(
        counter(rows, "plugin_output = rows"),
        "\n".join([file_sink(options=f"{ANNOUNCING}, {options}"), *sinks]),
        env=env,
    )


def manifest(options=""):
    return f"Manifest {{ plugin_input = files, path = manifests\n{options} }}"


def manifests(work):
    return [json.loads(path.read_text())["entries"] for path in work.files("manifests")]


def test_a_notice_describes_its_file(work):
    work.write_rows("in", [{"id": n, "t": f"2031-03-01 0{n // 2}:0{n}:00"} for n in range(3)])
    sinks = (
        file_sink(options=f'{ANNOUNCING}, event_time = t, time_bucket = "HH"')
        + "\n"
        + file_sink(options="plugin_input = files", path="notices")
    )
    assert (
        "2 notices to `files`"
        in work.run(
            job(file_source("id = int, t = timestamp", options="plugin_output = rows"), sinks, env="parallelism = 2")
        ).stderr
    )
    notices = work.rows("notices")
    assert len({notice.pop("id") for notice in notices}) == 2
    assert notices == [
        {
            "path": str(path),
            "bucket": bucket,
            "rows": rows,
            "bytes": path.stat().st_size,
            "checkpoint": 1,
            "min_time": f"2031-03-01T{first}:00",
            "max_time": f"2031-03-01T{last}:00",
        }
        for path, (bucket, rows, first, last) in zip(
            work.files(), [("00", 2, "00:00", "00:01"), ("01", 1, "01:02", "01:02")], strict=True
        )
    ]


@pytest.mark.parametrize(
    "point", ["decided:2", "file-committed", "committed:2", "notices-written", "recorded:2", "prepared:3"]
)
def test_a_kill_between_publishing_and_announcing_still_gives_the_notice(work, point):
    work.write("out/same_0.json", "")
    text = landing(3, "Console { plugin_input = files }", options='batch_size = 2, file_name_expression = "same"')
    printed = work.run(text, *STATE, **crash_at(point)).stdout + work.run(text, *STATE).stdout
    notices = set(re.findall(r"INSERT : (\S+), (\S+), , (\d+)", printed))
    assert sorted((path, int(rows)) for _, path, rows in notices) == [
        (str(path), len(path.read_text().split())) for path in work.files()[1:]
    ]
    assert work.ids() == [1, 2, 3]


def test_an_announced_file_may_be_taken_away(work):
    text = landing(3, manifest())
    work.run(text, *STATE, **crash_at("prepared:3"))
    for path in work.files():
        path.unlink()
    work.run(text, *STATE)
    assert [len(entries) for entries in manifests(work)] == [2] and work.files() == []


def test_notices_of_notices_drain_at_a_stop(work):
    second = file_sink(options="plugin_input = files, committed_output = more, roll_age = 1h", path="notices")
    process = work.start(
        landing(3, second, "Manifest { plugin_input = more, path = manifests }", options="roll_age = 1h", env=STREAMING)
    )
    wait_until(lambda: any(path.stat().st_size for path in work.path.rglob("*.inprogress")))
    process.terminate()
    finish(process)
    assert [notice["path"] for notice in work.rows("notices")] == [str(path) for path in work.files()] != []
    assert [entry["url"] for entry in manifests(work)[0]] == [str(path) for path in work.files("notices")]


def test_only_sinks_read_notices(work):
    policy = 'Policy { plugin_input = files, plugin_output = big, query = "from files select path insert into big" }'
    text = job(
        counter(1, "plugin_output = rows"), file_sink(options=ANNOUNCING) + "\nConsole { plugin_input = big }", policy
    )
    assert "only a sink can read that" in work.run(text, status=2).stderr
    assert "nothing reads `files`" in work.run(landing(1), status=2).stderr
    assert (
        "circle"
        in work.run(landing(1, file_sink(options="plugin_input = [files, x], committed_output = x")), status=2).stderr
    )
    assert "`committed_output`" in work.run(job(counter(1), "Manifest { path = m }"), status=2).stderr


@pytest.mark.parametrize(("options", "sizes"), [("", [5]), ("max_files = 2", [2, 2, 1]), ("max_bytes = 60", [3, 2])])
def test_a_manifest_is_as_redshift_reads_it(work, options, sizes):
    work.run(landing(9, manifest(options)))
    assert [len(entries) for entries in manifests(work)] == sizes
    assert {path.suffix for path in work.files("manifests")} == {".manifest"}
    assert [entry for entries in manifests(work) for entry in entries] == [
        {"url": str(path), "mandatory": True, "meta": {"content_length": path.stat().st_size}} for path in work.files()
    ]


def test_a_manifest_waits_for_its_interval_across_a_kill_and_an_empty_one_is_not_written(work):
    text = landing(3, manifest("interval = 1s"), env=STREAMING)
    started = time.monotonic()
    work.run(text, *STATE, **crash_at("recorded:4"))
    assert "is gathering: 2 files" in work.erne("state", "state").stdout
    process = work.start(text.replace("= 1s", "= 999ms"), *STATE)
    wait_until(lambda: work.files("manifests"))
    assert time.monotonic() - started >= 0.999
    process.terminate()
    finish(process)
    work.run(text.replace("= 1s", "= 1ms"), *STATE, **crash_at("recorded:5"))
    assert [len(entries) for entries in manifests(work)] == [2]


def test_a_manifest_in_s3_takes_the_options_of_the_sink_before_it(work, bucket):
    sinks = (
        s3_block(bucket, "data", "parquet", ANNOUNCING)
        + f'\nManifest {{ plugin_input = files, path = "s3://{bucket.name}/m" }}'
    )
    work.run(job(counter(3, "plugin_output = rows"), sinks))
    [(key, size)], [name] = bucket.sizes("data/").items(), bucket.sizes("m/")
    assert json.loads(bucket.read(name)) == {
        "entries": [{"url": f"s3://{bucket.name}/{key}", "mandatory": True, "meta": {"content_length": size}}]
    }


# Redshift's COPY from S3, as its manual gives it, with the parameters that suit each format.
NAME, TEXT = r'"(?:[^"]|"")+"', r"'(?:[^'\\]|''|\\[0-7]{3})*'"
CONVERSIONS = rf"( (EMPTYASNULL|IGNOREHEADER \d+|GZIP|ZSTD|(DATE|TIME)FORMAT {TEXT}))*"
COPY = re.compile(
    rf"COPY {NAME}(\.{NAME})*( \({NAME}(, {NAME})*\))? FROM 's3://(?:[^']|'')+' IAM_ROLE (default|'arn:[^']+') MANIFEST"
    rf"( FORMAT AS (PARQUET|ORC)|( REGION {TEXT})? (FORMAT AS JSON 'auto( ignorecase)?'|(FORMAT AS CSV )?DELIMITER '([^'\\]|''|\\[0-7]{{3}})'){CONVERSIONS})"
    r"( STATUPDATE (ON|OFF))?"
)
TIMES = " DATEFORMAT 'auto' TIMEFORMAT 'auto'"


def explain_copy(work, form, copy, status=0):
    sinks = f"""S3File {{ {ANNOUNCING}, path = "s3://lake/t", file_format_type = {form} }}
        Manifest {{ plugin_input = files, path = "s3://lake/it's", copy {{ url = "jdbc:redshift://127.0.0.1/dev", iam_role = "{ROLE}", table = Sales.orders\n{copy} }} }}"""
    return work.run(job(counter(1, "plugin_output = rows"), sinks), command="explain", status=status)


@pytest.mark.parametrize(
    ("form", "copy", "expected"),
    [
        (
            "parquet, compress_codec = zstd",
            "",
            f"""COPY "sales"."orders" FROM 's3://lake/it''s/NAME.manifest' IAM_ROLE '{ROLE}' MANIFEST FORMAT AS PARQUET""",
        ),
        (
            "orc",
            'iam_role = default, options = "STATUPDATE OFF"',
            "IAM_ROLE default MANIFEST FORMAT AS ORC STATUPDATE OFF",
        ),
        (
            "json, compress_codec = gzip",
            "region = eu-west-1",
            "REGION 'eu-west-1' FORMAT AS JSON 'auto ignorecase' GZIP" + TIMES,
        ),
        (
            "csv, enable_header_write = true, compress_codec = zstd",
            "",
            "FORMAT AS CSV DELIMITER ',' EMPTYASNULL IGNOREHEADER 1 ZSTD" + TIMES,
        ),
        ("text", "", r"MANIFEST DELIMITER '\001' EMPTYASNULL" + TIMES),
        (
            "orc",
            r"""table = "x\"; DROP TABLE y; --", columns = [Id, "a b"]""",
            """COPY "x""; DROP TABLE y; --" ("id", "a b") FROM""",
        ),
    ],
)
def test_the_statement_follows_redshifts_grammar(work, form, copy, expected):
    [statement] = re.findall("runs (COPY .*)", explain_copy(work, form, copy).stdout)
    assert expected in statement and COPY.fullmatch(statement), statement


@pytest.mark.parametrize(
    ("form", "copy", "expected"),
    [
        ("orc", "iam_role = \"x' OR '\"", "ARN of a role"),
        ("orc", 'table = "a..b"', "must name a table"),
        ("orc", "region = eu-west-1", "its own region"),
        ('text, field_delimiter = "||"', "", "one ASCII character"),
        ("orc", 'url = "jdbc:mysql://h/db?password=plum7"', "URL of Redshift"),
        ("orc", 'statement = "CALL load()"', "never names"),
        ("orc", 'url = "jdbc:redshift://h/db;UID=u;PWD=plum7"', "none after a ;"),
        ('csv, date_format = "dd/MM/yyyy"', "", "may misread dates"),
    ],
)
def test_mistakes_in_copy(work, form, copy, expected):
    messages = explain_copy(work, form, copy, status=2).stderr
    assert expected in messages and "plum7" not in messages


LOADER = """CREATE TABLE orders (id bigint);
    CREATE PROCEDURE load(manifest text) LANGUAGE plpgsql AS $$ BEGIN
      INSERT INTO orders SELECT (line::json ->> 'id')::bigint
      FROM json_array_elements(pg_read_file(manifest)::json -> 'entries') entry,
           string_to_table(pg_read_file(entry ->> 'url'), E'\\n') line WHERE line <> ''; END $$"""


def loading(database, options=""):
    copy = f'copy {{ {database.options()}, table = orders, statement = "CALL load(${{manifest}})"\n{options} }}'
    return landing(9, manifest(f"max_files = 2, {copy}"), env="job.retry.interval.seconds = 0")


@pytest.fixture
def readable(work):
    """The server reads the files itself, as Redshift does."""
    for directory in [work.path, *work.path.parents]:
        if not directory.stat().st_mode & stat.S_IXOTH and Path(tempfile.gettempdir()) in directory.parents:
            directory.chmod(0o755)


@pytest.mark.parametrize("point", ["manifest-written:2", "copy-run:2", "copy-committed:2", "committed:3"])
@pytest.mark.usefixtures("readable")
def test_each_manifest_is_loaded_once_with_its_ledger_row(work, database, point):
    database.sql(LOADER)
    work.run(loading(database), *STATE, **crash_at(point))
    assert database.sql("SELECT (SELECT count(*) FROM orders) = least(2 * sum(files), 9) FROM erne_loads") == ["t"]
    work.run(loading(database), *STATE)
    assert database.sql("SELECT id FROM orders ORDER BY id") == [str(n) for n in range(1, 10)]
    assert [Path(name) for name in database.sql("SELECT manifest FROM erne_loads ORDER BY 1")] == work.files(
        "manifests"
    )


@pytest.mark.usefixtures("readable")
def test_a_load_that_fails_leaves_no_ledger_row_and_is_done_by_the_next_run(work, database):
    messages = work.run(loading(database), *STATE, status=1).stderr
    assert "does not exist" in messages and "retry" not in messages
    assert database.sql("SELECT count(*) FROM erne_loads") == ["0"]
    assert "manifest 3 is to be written" in work.erne("state", "state").stdout
    database.sql(LOADER)
    work.run(loading(database), *STATE)
    assert database.sql("SELECT count(*) FROM orders") == ["9"]
    assert not any(PASSWORD.encode() in path.read_bytes() for path in work.files("state"))


def test_a_wrong_password_stops_the_job_before_any_row_and_is_not_shown(work, database):
    options = f'password = "", url = "jdbc:postgresql://127.0.0.1:{database.port}/{database.name}?password=plum7"'
    messages = work.run(loading(database, options), status=1).stderr
    assert "authentication failed" in messages and "plum7" not in messages and "retry" not in messages
    assert work.files() == []


def test_state_shows_what_a_directory_holds(work):
    work.run(landing(3, manifest()), *STATE, **crash_at("decided:2"))
    shown = work.erne("state", "state").stdout
    assert (
        "checkpoint 1, whose commit the next run will finish" in shown
        and "a pending file in ./: 2 rows, 18 bytes" in shown
    )
    work.run(landing(3, manifest()), *STATE, **crash_at("recorded"))
    facts = json.loads(work.erne("state", "--state", "state", "--json").stdout)
    assert (facts["committed"], facts["finished"], facts["blocks"][1]["unsent_notices"]) == (True, False, 2)
    (work.path / "state/checkpoint-1.notices").write_text("torn")
    for command in (["state", "state"], ["run", "-c", "job.conf", *STATE]):
        assert "checkpoint-1.notices: its checksum" in work.erne(*command, status=1).stderr
    assert "holds no checkpoint" in work.erne("state", "out", status=1).stderr


def test_a_load_has_a_time_limit(work, database):
    options = 'timeout = 100ms, statement = "SELECT pg_sleep(60), ${manifest}"'
    assert "statement timeout" in work.run(loading(database, options), status=1).stderr
