"""What each format has left on disk opens whole. make.py made the archives, which must never be made again."""

import re
import subprocess
import tarfile
from pathlib import Path

import pytest
from alerting import Alerting, bodies, reading
from harness import ROOT, Workspace, wait_until

HERE = Path(__file__).parent


def archives(kind):
    return sorted(path.name.removesuffix(".tar.gz") for path in HERE.glob(f"{kind}-*.tar.gz"))


def unpack(name, work):
    with tarfile.open(HERE / f"{name}.tar.gz") as archive:
        archive.extractall(work.path, filter="data")


def contents(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def with_version(checkpoint, version):
    """A mark and a checksum come before the body, which begins with its version."""
    body = bytes([version]) + checkpoint[17:]
    printed = subprocess.run(["xxhsum", "-H3"], input=body, capture_output=True, check=True).stdout.decode()
    return checkpoint[:8] + bytes.fromhex(re.search("[0-9a-f]{16}", printed)[0])[::-1] + body


def assert_is_as_if_never_killed(work):
    straight = Workspace(work.path / "straight")
    straight.write("in", (work.path / "in").read_bytes())
    straight.run(re.sub("(?m)^env .*", "", (work.path / "job.conf").read_text()))
    assert len(straight.rows("out/alerts")) > 600
    assert sorted(work.text("out/alerts").splitlines()) == sorted(straight.text("out/alerts").splitlines())
    announced = sorted(Path(row["path"]).name for row in work.rows("out/notices"))
    assert announced == [path.name for path in work.files("out/alerts")]


@pytest.mark.parametrize(
    ("kind", "source", "constant"),
    [
        ("checkpoint", "engine/local/checkpoint.cpp", "kVersion"),
        ("data", "server/data/data_directory.cpp", "kDataVersion"),
    ],
)
def test_each_version_has_an_archive(kind, source, constant):
    newest = int(re.search(rf"{constant} = (\d+)", (ROOT / "src" / source).read_text())[1])
    assert archives(kind) == [f"{kind}-{version}" for version in range(1, newest + 1)]


@pytest.mark.parametrize("name", archives("checkpoint"))
def test_a_killed_job_goes_on(work, name):
    unpack(name, work)
    [checkpoint] = work.path.glob("state/checkpoint-*.decided")
    assert checkpoint.read_bytes()[16] == int(name.split("-")[1])
    assert "Policy" in work.erne("state", "state").stdout
    work.erne("run", "-c", "job.conf", "--state", "state")
    assert_is_as_if_never_killed(work)


@pytest.mark.parametrize("name", archives("data"))
def test_a_killed_server_goes_on(work, serve, web, name):
    unpack(name, work)
    server = serve(settings={"seatunnel.engine.history-job-expire-minutes": 50 * 365 * 1440})
    alerting = Alerting(server)
    assert [row["tags"] for row in server.query("Volume[@used=0.5]{*}")] == [{"host": "h2"}]
    assert server.query("Volume[]<>{sum(used)}")[0]["value"] == [1.5]
    assert [own["appId"] for own in server.call("GET", "/rest/apps")["data"]] == ["SYSTEM_METRIC_APP_LAB"]
    assert server.await_end("2")["jobStatus"] == "FINISHED"
    assert_is_as_if_never_killed(work)
    assert "1" in [row["tags"]["jobId"] for row in server.query("ErneJob[]{*}")]

    alerting.post(reading(1, "a", "hastate"), reading(1, "b", "hastate"))
    alerting.publish("hook", "Webhook", {"url": web.url})
    wait_until(lambda: len(web.calls) == 3)
    switches = [{"host": host, "before": 0, "after": 1} for host in "ab"]
    assert [alert["alertData"] for alert in bodies(web)] == alerting.data() == [{"host": "a", "value": 95}, *switches]


def test_a_newer_checkpoint_is_refused_and_left_alone(work):
    unpack(archives("checkpoint")[-1], work)
    [checkpoint] = work.path.glob("state/checkpoint-*.decided")
    checkpoint.write_bytes(with_version(checkpoint.read_bytes(), 99))
    before = contents(work.path)
    messages = work.erne("run", "-c", "job.conf", "--state", "state", status=1).stderr
    assert "version 99" in messages and "the release of Erne that wrote it" in messages
    assert contents(work.path) == before


def test_a_newer_data_directory_is_refused_and_left_alone(work):
    unpack(archives("data")[-1], work)
    work.write("erne-data/format", "erne data 99\nanything else\n")
    before = contents(work.path)
    for command in (["serve", "--port", 0], ["backup", "saved", "--data", "erne-data"]):
        messages = work.erne(*command, status=1).stderr
        assert "has the format 99" in messages and "use the release that wrote it" in messages
    assert contents(work.path) == before
