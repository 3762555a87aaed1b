import os
import shutil
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import counter, crash_at, file_sink, finish, job, s3_block, wait_until
from s3_proxy import s3_proxy

from campaign.output import ids_in
from campaign.servers import ACCESS_KEY, SECRET_KEY

STATE = ("--state", "state")
IDS = "schema { fields { id = bigint } }"
SMALL_PARTS = 'hadoop_s3_properties { fs.s3a.multipart.size = 5M, "fs.s3a.connection.timeout" = 1000 }'


def ids(bucket, prefix="out/"):
    return sorted(number for key in bucket.sizes(prefix) if "/." not in key for number in ids_in(key, bucket.read(key)))


def wide(rows):
    return counter(rows, "string.length = 1000").replace("id = bigint", "id = bigint, text = string")


@pytest.mark.parametrize("form", ["json", "csv", "parquet", "orc"])
def test_large_files_go_up_in_parts_with_no_copy_and_come_back(work, bucket, form):
    header = "enable_header_write = true" if form == "csv" else ""
    with s3_proxy(bucket.endpoint) as proxy:
        work.run(job(wide(12_000), s3_block(bucket, "out", form, f"{SMALL_PARTS}\n{header}", proxy.endpoint)))
    assert Counter(kind for kind, _, _ in proxy.requests)["part"] >= 2
    assert not any("x-amz-copy-source" in headers for _, _, headers in proxy.requests)
    assert len(bucket.sizes()) == 1 and not bucket.uploads()
    assert ids(bucket) == list(range(1, 12_001))
    schema = "schema { fields { id = bigint, text = string } }" if form in ("json", "csv") else ""
    work.run(
        job(s3_block(bucket, "out", form, schema + (", csv_use_header_line = true" if header else "")), file_sink())
    )
    assert work.ids() == list(range(1, 12_001))


def test_a_listing_of_several_pages_is_read_whole_with_its_partitions(work, bucket):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: bucket.write(f"in/k={n % 2}/a +%&{n}.json", b'{"id":%d}\n' % n), range(1100)))
    for key in ("in/.hidden", "in/_SUCCESS", "in-other/x.json"):
        bucket.write(key, b"no JSON")
    work.run(job(s3_block(bucket, "in", options=IDS), file_sink()))
    assert sorted(work.rows(), key=lambda row: row["id"]) == [{"id": n, "k": str(n % 2)} for n in range(1100)]


def test_partition_values_stay_inside_the_prefix(work, bucket):
    names = ["../x", "a/b", None, "..", "é &+?#", "_SUCCESS"]
    work.write_rows("in", [{"id": n, "name": name} for n, name in enumerate(names)])
    source = "LocalFile { path = in, file_format_type = json, schema { fields { id = int, name = string } } }"
    work.run(job(source, s3_block(bucket, "mid", options="partition_by = [name]")))
    assert [key.count("/") for key in bucket.sizes("mid/")] == [2] * len(names)
    work.run(job(s3_block(bucket, "mid", options=IDS), file_sink()))
    assert [row["name"] for row in sorted(work.rows(), key=lambda row: row["id"])] == names


@pytest.mark.parametrize("source", ["environment", "profile"])
def test_the_usual_chain_gives_credentials_and_the_endpoint(work, bucket, source):
    work.write("credentials", f"[loader]\naws_access_key_id = {ACCESS_KEY}\naws_secret_access_key = {SECRET_KEY}\n")
    given = {
        "environment": {"AWS_ACCESS_KEY_ID": ACCESS_KEY, "AWS_SECRET_ACCESS_KEY": SECRET_KEY},
        "profile": {"AWS_SHARED_CREDENTIALS_FILE": "credentials", "AWS_PROFILE": "loader"},
    }[source]
    environment = {
        **{name: os.environ[name] for name in ("AWS_EC2_METADATA_DISABLED", "TSAN_OPTIONS")},
        "HOME": str(work.path),
        "AWS_ENDPOINT_URL": bucket.endpoint,
        **given,
    }
    work.run(job(counter(2), f'S3File {{ path = "s3://{bucket.name}/out", file_format_type = json }}'), env=environment)
    assert ids(bucket) == [1, 2]


def test_mistakes_are_named_and_secrets_are_not(work, bucket):
    def messages(text, status=1):
        said = work.run(text, *STATE, status=status).stderr
        assert "plum7" not in said and "retry" not in said
        return said

    sink = s3_block(bucket, "out")
    assert "check `access_key`" in messages(job(counter(1), sink.replace(SECRET_KEY, "plum7-wrong")))
    assert "create the bucket" in messages(job(counter(1), sink.replace(bucket.name, "no-such-bucket")))
    checked = work.run(job(counter(1), sink.replace(bucket.name, "absent")), "--connect", command="check", status=None)
    assert checked.returncode != 0 and "create the bucket" in checked.stderr
    assert "none below it" in messages(job(s3_block(bucket, "typo", options=IDS)))
    assert "without `..`" in messages(job(counter(1), s3_block(bucket, "a/../b")), 2)
    encrypted = s3_block(bucket, "out", options='hadoop_s3_properties { "fs.s3a.encryption.key" = "plum7" }')
    assert "is not supported" in messages(job(counter(1), encrypted), 2)
    erasing = s3_block(bucket, "in", options="data_save_mode = DROP_DATA")
    assert "own input" in messages(job(s3_block(bucket, "in/a", options=IDS), erasing), 2)


def test_save_modes(work, bucket):
    def run(options, status=0):
        work.run(job(counter(2), s3_block(bucket, "out", options=options)), status=status)
        return ids(bucket)

    bucket.write("outer/keep", b"x")
    assert run("schema_save_mode = ERROR_WHEN_SCHEMA_NOT_EXIST", 1) == []
    assert run("data_save_mode = ERROR_WHEN_DATA_EXISTS") == [1, 2]
    assert run("data_save_mode = ERROR_WHEN_DATA_EXISTS", 1) == [1, 2]
    assert run("") == [1, 1, 2, 2]
    assert run("data_save_mode = DROP_DATA") == [1, 2]
    assert "outer/keep" in bucket.sizes()


def test_a_committed_object_is_never_replaced(work, bucket):
    sink = s3_block(bucket, "out", options='file_name_expression = "same", batch_size = 2')
    for start in (1, 4):
        work.run(job(counter(3, f"auto.increment.start = {start}"), sink))
    assert ids(bucket) == list(range(1, 7))
    for state, options, status in [("a", ", local_copy = false", 1), ("b", "", 0)]:
        text = job(counter(1), sink.replace("batch_size = 2", "batch_size = 2" + options))
        before = bucket.uploads()
        work.run(text, "--state", state, **crash_at("decided:2"))
        [key] = set(bucket.uploads()) - set(before)
        bucket.write(key, b'{"id":99}\n')
        assert ("never replaced" in work.run(text, "--state", state, status=status).stderr) == (status == 1)
    assert ids(bucket) == [1, *range(1, 7), 99, 99]


def test_a_job_gives_up_its_own_uploads_and_nobody_elses(work, bucket):
    text = job(counter(5), s3_block(bucket, "out"))
    work.run(text, "--state", "other", **crash_at("part-uploaded"))
    others = bucket.uploads()
    work.run(text, *STATE, **crash_at("upload-begun"))
    assert len(bucket.uploads()) == 2 and ids(bucket) == []
    work.run(text, *STATE)
    assert bucket.uploads() == others and ids(bucket) == [1, 2, 3, 4, 5]


def test_a_file_stays_open_across_checkpoints_and_kills_with_parts_and_a_tail(work, bucket):
    sink = s3_block(bucket, "out", options=f"roll_age = 1h, {SMALL_PARTS}")
    text = job(wide(14_000), sink, env="checkpoint.interval = 50, read_limit.rows_per_second = 10000")
    work.run(text, *STATE, **crash_at("part-uploaded:2"))
    assert "a file in progress" in work.erne("state", "state").stdout and ids(bucket) == []
    shutil.rmtree(work.path / "state/.erne-staging")
    work.run(text, *STATE)
    assert len(bucket.sizes()) == 1 and ids(bucket) == list(range(1, 14_001))


@pytest.mark.parametrize("local_copy", [True, False])
def test_an_upload_that_the_server_lost_is_made_again_or_is_an_error(work, bucket, local_copy):
    text = job(wide(6000), s3_block(bucket, "out", options=f"{SMALL_PARTS}, local_copy = {str(local_copy).lower()}"))
    work.run(text, *STATE, **crash_at("decided:2"))
    [key] = bucket.uploads()
    [upload] = bucket.client.list_multipart_uploads(Bucket=bucket.name, Prefix=key)["Uploads"]
    bucket.client.abort_multipart_upload(Bucket=bucket.name, Key=key, UploadId=upload["UploadId"])
    messages = work.run(text, *STATE, status=0 if local_copy else 1).stderr
    assert ids(bucket) == list(range(1, 6001)) if local_copy else "neither staged nor in place" in messages


@pytest.mark.parametrize("fault", [500, 503, "silence", "no reply", "cut"])
def test_every_kind_of_request_survives_a_fault(work, bucket, fault):
    spoiled = Counter()

    def first_of_each(kind):
        spoiled[kind] += 1
        if fault == "silence" and kind not in ("part", "complete"):
            return None
        return fault if spoiled[kind] == 1 else 200 if (kind, spoiled[kind], fault) == ("complete", 2, 500) else None

    bucket.write("in/a.json", b"".join(b'{"id":%d}\n' % n for n in range(30_000)))
    with s3_proxy(bucket.endpoint, first_of_each) as proxy:
        source = s3_block(bucket, "in", "json", f"{IDS}, {SMALL_PARTS}", proxy.endpoint)
        work.run(job(source, s3_block(bucket, "out", "json", SMALL_PARTS, proxy.endpoint), env="job.retry.times = 0"))
    assert spoiled.keys() >= {"list", "get", "put", "begin", "part", "head", "complete", "delete"}
    assert ids(bucket) == list(range(30_000))
    assert len(bucket.sizes("out/")) == 1 and not bucket.uploads()


def test_an_outage_restarts_the_job_from_its_checkpoint(work, bucket):
    faults = {"part": [503] * 2, "complete": [500] * 2}
    with s3_proxy(bucket.endpoint, lambda kind: faults[kind].pop() if faults.get(kind) else None) as proxy:
        sink = s3_block(bucket, "out", "json", "hadoop_s3_properties { fs.s3a.attempts.maximum = 2 }", proxy.endpoint)
        messages = work.run(job(counter(9), sink, env="job.retry.interval.seconds = 0")).stderr
    assert "HTTP 503" in messages and "HTTP 500" in messages
    assert ids(bucket) == list(range(1, 10)) and not bucket.uploads()


def test_watching_reads_new_and_replaced_objects_once(work, bucket):
    source = s3_block(bucket, "in", options=f"{IDS}, discovery_mode = continuous, scan_interval = 20ms")
    text = job(source, file_sink(), env="job.mode = STREAMING, checkpoint.interval = 20")
    for number, key in enumerate(["b", "a", "b"]):
        process = work.start(text, *STATE)
        bucket.write(f"in/{key}", b'{"id":%d}\n' % number)
        wait_until(lambda number=number: number in work.ids())
        os.kill(process.pid, signal.SIGKILL)
        finish(process, -9)
    assert work.ids() == [0, 1, 2]
