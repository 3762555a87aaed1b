"""Files that are compressed, archived, in other character sets, or mere bytes."""

import gzip
import io
import random
import tarfile
import zipfile

import pyarrow
import pytest
from harness import crash_at, file_sink, file_source, job


def zipped(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return out.getvalue()


def tarred(members, mode="w"):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode=mode) as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return out.getvalue()


def zstd(content):
    return pyarrow.compress(content, "zstd", asbytes=True)


PACKERS = {
    "gz": lambda members: b"".join(map(gzip.compress, members.values())),
    "zstd": lambda members: b"".join(map(zstd, members.values())),
    "zip": zipped,
    "tar": tarred,
    "tar_gz": lambda members: tarred(members, "w:gz"),
}


def numbers(first, last):
    return "".join(f"{n}\n" for n in range(first, last + 1)).encode()


def unpacking(codec, env=""):
    option = "compress_codec" if codec == "zstd" else "archive_compress_codec"
    return job(file_source("id = int", "csv", f"{option} = {codec}"), file_sink(), env=env)


@pytest.mark.parametrize("codec", PACKERS)
def test_a_packed_file_is_read_whole_across_a_kill(work, codec):
    work.write("in/packed", PACKERS[codec]({"a.csv": numbers(1, 1000), "deep/b.csv": numbers(1001, 2000)}))
    text = unpacking(codec, "checkpoint.interval = 20, read_limit.rows_per_second = 4000")
    work.run(text, "--state", "state", **crash_at("committed:3"))
    assert 0 < len(work.ids()) < 2000
    work.run(text, "--state", "state")
    assert work.ids() == list(range(1, 2001))


@pytest.mark.parametrize("codec", PACKERS)
def test_a_packed_file_that_is_cut_short_stops_the_job(work, codec):
    packed = PACKERS[codec]({"a.csv": numbers(1, 100_000)})
    work.write("in/packed", packed[: len(packed) // 2])
    assert "in/packed" in work.run(unpacking(codec), status=1).stderr
    assert not work.files()


@pytest.mark.parametrize("codec", ["gz", "zstd"])
def test_compression_is_known_by_its_first_bytes(work, codec):
    work.write("in/packed", PACKERS[codec]({"": b"id\n1\n"}))
    work.run(job(file_source("", "csv"), file_sink()))
    assert work.ids() == [1]


def test_an_archive_without_its_option_is_named(work):
    work.write("in/packed", zipped({"a.csv": b"1\n"}))
    assert "archive_compress_codec = zip" in work.run(job(file_source("id = int", "csv")), status=1).stderr


def test_members_that_are_left_out_are_named_and_a_bad_row_names_its_member(work):
    work.write("in/a.zip", zipped({"README": b"x", "__MACOSX/._a.csv": b"\0", "a.csv": b"1\n"}))
    assert "README" in work.run(unpacking("zip")).stderr and work.ids() == [1]
    work.write("in/a.zip", zipped({"a.csv": b"1\nx\n"}))
    assert "a.zip!a.csv:2" in work.run(unpacking("zip"), status=1).stderr


@pytest.mark.parametrize("codec", ["gz", "zstd", "zip", "tar_gz"])
def test_expansion_is_limited(work, codec):
    work.write("in/packed", PACKERS[codec]({"a.csv": b"1\n" + (b" " * 9999 + b"\n") * 13_000}))
    assert "max_expansion" in work.run(unpacking(codec), status=1).stderr
    work.run(unpacking(codec).replace("csv", "csv, max_expansion = 100000", 1))
    assert work.ids() == [1]


@pytest.mark.parametrize("codec", ["zip", "tar"])
@pytest.mark.parametrize("name", ["../escaped", "a/../../escaped", "{work}/escaped"])
def test_the_name_of_a_member_stays_in_the_target_folder(work, codec, name):
    work.write("in/packed", PACKERS[codec]({name.format(work=work.path): b"x"}))
    done = work.run(job(file_source("", "binary", f"archive_compress_codec = {codec}"), file_sink("binary")), status=1)
    assert "escaped" in done.stderr and not list(work.path.rglob("escaped"))


@pytest.mark.parametrize("options", ["", "binary_chunk_size = 7", "binary_complete_file_mode = true"])
def test_binary_files_are_copied(work, options):
    files = {"a.bin": random.Random(1).randbytes(300_000), "deep/b.gz": gzip.compress(b"kept packed")}
    for name, content in files.items():
        work.write(f"in/{name}", content)
    work.run(job(file_source("", "binary", options), file_sink("binary"), env="parallelism = 2"))
    assert {str(path.relative_to(work.path / "out")): path.read_bytes() for path in work.files()} == files


def test_a_binary_file_is_whole_across_a_kill(work):
    content = work.write("in/a.bin", random.Random(2).randbytes(2_000_000)).read_bytes()
    env = "checkpoint.interval = 20, read_limit.rows_per_second = 4000"
    text = job(file_source("", "binary"), file_sink("binary"), env=env)
    work.run(text, "--state", "state", **crash_at("decided:3"))
    assert not work.files()
    work.run(text, "--state", "state")
    assert [path.read_bytes() for path in work.files()] == [content]


@pytest.mark.parametrize(
    ("charset", "text"),
    [("gbk", "数据"), ("Shift_JIS", "表ソ"), ("windows-1252", "€é"), ("ISO-8859-1", "é"), ("UTF-16LE", "語𝄞")],
)
def test_character_sets_are_read_and_written(work, charset, text):
    content = "".join(f"{n},{text}\n" for n in range(100_000)).encode(charset)
    work.write("in/rows.csv", content)
    options = f'encoding = "{charset}"'
    sinks = file_sink("csv", options, "again") + file_sink()
    work.run(job(file_source("id = int, s = string", "csv", options), sinks.replace("}LocalFile", "}\nLocalFile")))
    assert {row["s"] for row in work.rows()} == {text}
    assert [path.read_bytes() for path in work.files("again")] == [content]


def test_bytes_outside_the_character_set_are_a_bad_row(work):
    work.write("in/rows.csv", "1,数\n".encode("gbk") + b"2,\xff\xff\n")
    messages = work.run(job(file_source("id = int, s = string", "csv", "encoding = gbk")), status=1).stderr
    assert "rows.csv:2" in messages and "gbk" in messages


@pytest.mark.parametrize(
    ("form", "options", "name"),
    [
        ("excel", "", "excel"),
        ("xml", "", "xml"),
        ("csv", "compress_codec = lzo", "lzo"),
        ("csv", "encoding = x", '"x"'),
    ],
)
def test_what_is_not_supported_is_refused_by_name(work, form, options, name):
    work.write("in/rows", "1\n")
    assert name in work.run(job(file_source("id = int", form, options)), status=2).stderr.lower()
    assert name in work.run(job(file_source("id = int", "csv"), file_sink(form, options)), status=2).stderr.lower()


def test_cells_that_a_spreadsheet_would_run_are_escaped_on_request(work):
    work.write_rows("in/rows.json", [{"=s": text, "n": -1} for text in ("=1+1", "+a", "-a", "@a", "\t=a", "a=")])
    sink = file_sink("csv", "csv_escape_formulas = true, enable_header_write = true")
    work.run(job(file_source('"=s" = string, n = int'), sink))
    assert work.text().replace('"', "") == "'=s,n\n'=1+1,-1\n'+a,-1\n'-a,-1\n'@a,-1\n'\t=a,-1\na=,-1\n"
