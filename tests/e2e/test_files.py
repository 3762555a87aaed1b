import csv
import io

import pytest
from harness import counter, duckdb, file_sink, file_source, job

EVERY_TYPE = """b = boolean, i8 = tinyint, i16 = smallint, i = int, l = bigint, f = float, d = double
    dec = "decimal(30, 8)", s = string, day = date, t = time, ts = timestamp
    a = "array<int>", m = "map<string, array<string>>", r { x = int, y { z = string } }"""
PEOPLE = "id = int, name = string"
HEADER = "csv_use_header_line = true"


@pytest.mark.parametrize("form", ["json", "csv", "text", "parquet", "orc"])
def test_every_type_survives_every_format(work, form):
    fields = EVERY_TYPE + (", raw = bytes, tz = timestamp_tz" if form not in ("csv", "text") else "")
    work.run(
        job(
            f"FakeSource {{ row.num = 300, schema {{ fields {{ {fields} }} }} }}",
            file_sink(path="first") + "\n" + file_sink(form, path="in"),
        )
    )
    work.run(job(file_source("" if form == "parquet" else fields, form), file_sink()))
    assert len(work.rows()) == 300
    assert work.text() == work.text("first")


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "zstd", "lz4", "brotli"])
def test_another_engine_reads_our_parquet(work, codec):
    work.write("in", '{"n":9007199254740993,"d":700,"t":"2031-03-01T08:00:00+08:00","a":[1,null]}\n{}\n')
    work.run(
        job(
            file_source('n = bigint, d = "decimal(6,2)", t = timestamp, a = "array<int>"'),
            file_sink("parquet", f"compress_codec = {codec}"),
        ),
        env={"TZ": "Asia/Tokyo"},
    )
    assert duckdb(f"SELECT COLUMNS(*)::VARCHAR FROM '{work.files()[0]}'") == [
        {"n": "9007199254740993", "d": "700.00", "t": "2031-03-01 00:00:00", "a": "[1, NULL]"},
        {"n": None, "d": None, "t": None, "a": None},
    ]


def test_we_read_another_engines_parquet(work):
    duckdb(
        f"COPY (SELECT range AS id, 'é' || range AS name, 200::UTINYINT AS small, range % 2 AS part FROM range(3)) TO '{work.path}/in' (FORMAT parquet, PARTITION_BY (part))"
    )
    work.run(job(file_source("", "parquet"), file_sink()))
    assert sorted(work.rows(), key=lambda row: row["id"]) == [
        {"id": n, "name": f"é{n}", "small": 200, "part": str(n % 2)} for n in range(3)
    ]


def test_quoted_csv_is_read_across_chunks_on_all_threads(work):
    rows = [(n, f'a,b\n"{n}"\r\n' * (n % 7) + "c") for n in range(40_000)]
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    work.write("in", text.getvalue())
    work.run(job(file_source(PEOPLE, "csv"), file_sink("csv"), env="parallelism = 3"))
    assert sorted((int(n), name) for n, name in csv.reader(io.StringIO(work.text(), newline=""))) == rows


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("\ufeffid,name\r\n7,x\r\n", HEADER),
        ("Name,ID\n\nx,7\n\n\n", HEADER),
        ("id,name\r7,x", HEADER),
        ('"id","name"\n"7","x"\n', HEADER),
        ("Report\nid,name\n7,x\n", HEADER + ", skip_header_row_number = 1"),
        ("id;name\n7;x\n", 'skip_header_row_number = 1, delimiter = ";"'),
    ],
)
def test_csv_as_people_save_it(work, content, options):
    work.write("in", content)
    work.run(job(file_source(PEOPLE, "csv", options), file_sink()))
    assert work.rows() == [{"id": 7, "name": "x"}]


@pytest.mark.parametrize(
    ("form", "content", "options", "expected"),
    [
        ("csv", 'id,name\n1,"a\nb"\n7x,c\n', HEADER, ["in:4:1", "column `id`", '"7x"']),
        ("csv", "id;name\n7;x\n", HEADER + ', field_delimiter = ","', ["in:1:1", 'field_delimiter = ";"']),
        ("csv", "Report\n7,x\n", HEADER, ["skip_header_row_number"]),
        ("csv", "id,name\n7,x\n", "csv_use_header_line = false", ["csv_use_header_line = true"]),
        ("csv", '1,a\n2,"b\n', "", ["in:2:3", "never closed"]),
        ("csv", "7,é\n".encode("latin-1"), "", ["in:1:3", "not UTF-8"]),
        (
            "json",
            '{"id":1}\n' * 90_000 + '{"name":"a","id":1.5}\n{"id":"x"}\n',
            "",
            ["in:90001:18", "column `id`", '"1.5"'],
        ),
        ("json", '{"id":1}\n{"id":2,"na', "", ["in:2:"]),
        ("json", '{"x":' + "[" * 100_000 + "\n", "", ["in:1:", "256 levels"]),
        ("parquet", "id,name\n", "", ["in", "Parquet"]),
        ("orc", "id,name\n", "", ["in", "ORC"]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_row_stops_the_job_and_commits_nothing(work, form, content, options, expected):
    work.write("in", content)
    messages = work.run(job(file_source(PEOPLE, form, options), file_sink(), env="parallelism = 2"), status=1).stderr
    assert [text for text in expected if text not in messages] == [], messages
    assert "retry" not in messages
    assert not list((work.path / "out").iterdir())


def test_rows_that_lose_or_lack_fields_are_counted(work):
    work.write("in", "1,a,extra\n2\n3,c\n")
    messages = work.run(job(file_source(PEOPLE, "csv"), file_sink())).stderr
    assert "lost the surplus: 1" in messages
    assert "got null for the rest: 1" in messages


def test_partition_values_stay_text_and_read_back(work):
    names = ["a", "../up", "a/b", "..", ".hidden", "50%", "k=v", "", None, "é", "${v0}", "__HIVE_DEFAULT_PARTITION__"]
    rows = [{"id": n, "name": names[n % len(names)]} for n in range(1200)]
    work.write_rows("in", rows)
    work.run(job(file_source(PEOPLE), file_sink(options="partition_by = [name]", path="mid")))
    assert [path.parent.parent for path in work.files("mid")] == [work.path / "mid"] * len(names)
    work.run(job(file_source("id = int", path="mid"), file_sink()))
    assert sorted(work.rows(), key=lambda row: row["id"]) == rows


def test_a_directory_is_read_whole_apart_from_what_is_filtered(work):
    for name in ["a.csv", "deep/b.csv", "c.txt", ".hidden.csv", "_SUCCESS"]:
        work.write(f"in/{name}", f"id,name\n1,{name}\n")
    work.write("in/empty.csv", "")
    work.run(
        job(
            file_source(PEOPLE, "csv", HEADER + r', file_filter_pattern = ".*\\.csv", read_columns = [name]'),
            file_sink(),
        )
    )
    assert work.rows() == [{"name": "a.csv"}, {"name": "deep/b.csv"}]


def test_a_committed_file_is_never_replaced(work):
    for start in (1, 4, 7):
        work.run(
            job(
                counter(3, f"auto.increment.start = {start}"),
                file_sink(options='file_name_expression = "same", custom_filename = true, batch_size = 2'),
            )
        )
    assert [path.name for path in work.files()] == [f"same_{part}.json" for part in range(6)]
    assert work.ids() == list(range(1, 10))


def test_save_modes(work):
    def run(options, status=0):
        work.run(job(counter(2), file_sink(options=options)), status=status)
        return work.ids()

    assert run("schema_save_mode = ERROR_WHEN_SCHEMA_NOT_EXIST", status=1) == []
    assert run("data_save_mode = ERROR_WHEN_DATA_EXISTS") == [1, 2]
    assert run("data_save_mode = ERROR_WHEN_DATA_EXISTS", status=1) == [1, 2]
    assert run("") == [1, 1, 2, 2]
    assert run("data_save_mode = DROP_DATA") == [1, 2]
    work.run(
        job(
            file_source(PEOPLE, path="missing"),
            file_sink(options="data_save_mode = DROP_DATA"),
            env="job.retry.times = 0",
        ),
        status=1,
    )
    assert work.ids() == [1, 2]


def test_text_options(work):
    work.write("in", '{"id":1,"at":"2031-05-06 07:08:09.25","name":"a"}\n')
    source = file_source("id = int, at = timestamp, name = string")
    work.run(
        job(
            source,
            file_sink("csv", "enable_header_write = true, sink_columns = [NAME, at], csv_string_quote_mode = ALL"),
        )
    )
    assert work.text() == 'name,at\n"a",2031-05-06 07:08:09.25\n'
    work.run(
        job(
            source,
            file_sink(
                "text",
                'field_delimiter = "|", row_delimiter = ";", datetime_format = "yyyy/MM/dd HH:mm:ss"',
                path="plain",
            ),
        )
    )
    assert work.text("plain") == "1|2031/05/06 07:08:09|a;"


def test_an_empty_file_is_written_on_request(work):
    work.run(job(counter(0), file_sink("csv", "create_empty_file_when_no_data = true, enable_header_write = true")))
    assert work.text() == "id\n"


@pytest.mark.parametrize("form", ["csv", "text", "json", "parquet", "orc"])
def test_partitions_read_back_with_the_schema_that_wrote_them(work, form):
    work.write_rows("in", [{"id": 7, "name": "x"}])
    work.run(job(file_source(PEOPLE), file_sink(form, "partition_by = [id]", "mid")))
    assert "rows that" not in work.run(job(file_source(PEOPLE, form, path="mid"), file_sink())).stderr
    assert work.rows() == [{"id": 7, "name": "x"}]


def test_far_dates_do_not_wrap_and_a_later_files_column_is_not_lost_in_silence(work):
    (work.path / "in").mkdir()
    values = "DATE '40000-01-01' AS d, TIME '24:00:00' AS t"
    duckdb(
        f"COPY (SELECT {values}) TO '{work.path}/in/a.parquet'; COPY (SELECT {values}, 1 AS more) TO '{work.path}/in/b.parquet'"
    )
    assert "lost the column `more`" in work.run(job(file_source("", "parquet"), file_sink())).stderr
    assert work.rows() == [{"d": "40000-01-01", "t": "24:00:00"}] * 2


@pytest.mark.parametrize(
    ("form", "fields", "content", "expected"),
    [
        ("json", PEOPLE, '{"other":1}', "had no key that the schema names"),
        ("csv", PEOPLE, "id,name\n,\n", "had only empty fields"),
        ("csv", PEOPLE, "id,name\n1,a\n\ufeffid,name\n", "repeated the header"),
        ("csv", PEOPLE, "id, name, more\n1, a, b\n", "a space after each separator"),
        ("json", "s = string", '{"s":null}', "will not read back the same"),
        ("json", 'id = int, a = "array<int>"', '{"id":1,"a":[]}', "will not read back the same"),
    ],
)
def test_doubtful_rows_are_counted(work, form, fields, content, expected):
    work.write("in", content)
    assert expected in work.run(job(file_source(fields, form, HEADER), file_sink("csv"))).stderr
