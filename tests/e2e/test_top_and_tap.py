import fcntl
import json
import os
import pty
import re
import select
import signal
import struct
import subprocess
import termios

import pytest
from harness import ERNE, PATIENCE, counter, finish, job, wait_until
from live_jobs import ENDLESS, STREAMING, await_job, polled, running

NASTY = "a\x1b[2Jb\x9b2Jc\x7f"
CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")


@pytest.fixture
def erne(work, server):
    return lambda *arguments, **options: work.erne(*arguments, "--server", server.url, **options)


def test_top_prints_once_without_a_terminal(server, erne):
    assert erne("top").stdout == "No job is running\n"
    ended = server.submit(job(counter(1234)), jobName="ended")
    server.await_end(ended)
    job_id = running(server, ENDLESS, jobName=NASTY)
    await_job(server, job_id, lambda own: own["writeRate"] > 0)
    text = erne("top").stdout
    assert f"({job_id}) RUNNING" in text and "Sink[0]-Console" in text and "ended" not in text
    printed = erne("top", "--json").stdout
    [shown] = json.loads(printed)
    assert shown["name"] == NASTY and shown["steps"][0]["rowsOut"] > 0 and not CONTROLS.search(text + printed)
    assert re.search(r"2 +Sink\[0\]-Console +1,234 +0 +0 +0 +0%", erne("top", ended, "--once").stdout)
    assert "no effect" in erne("top", "--interval", 2).stderr and "no job 5" in erne("top", 5, status=2).stderr
    erne("top", "--interval", 2, "--once", status=2)
    assert "is no number" in erne("top", "--interval", "NaN", status=2).stderr


@pytest.mark.parametrize("key", [b"q", b"\x03"])
def test_top_fits_the_terminal_and_restores_it(server, key):
    for _ in range(3):
        running(server, ENDLESS, jobName=NASTY)
    outer, inner = pty.openpty()
    mode, seen = termios.tcgetattr(inner), bytearray()

    def resize(rows, columns):
        fcntl.ioctl(inner, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def has_shown(text, times=1):
        if select.select([outer], [], [], 0.05)[0]:
            seen.extend(os.read(outer, 65536))
        return seen.count(text) >= times

    resize(8, 40)
    command = ["setsid", "--ctty", "--wait", ERNE, "top", "--interval", "0.1", "--server", server.url]
    process = subprocess.Popen(command, stdin=inner, stdout=inner, stderr=inner)
    try:
        wait_until(lambda: has_shown(b"more lines", 3))
        lines = re.findall(r"\x1b\[(\d+)H\x1b\[K\x1b\[\dm([^\x1b]*)", seen.decode())
        assert max(int(row) for row, _ in lines) == 8 and max(len(text) for _, text in lines) == 40
        assert termios.tcgetattr(inner) != mode
        resize(40, 80)
        wait_until(lambda: has_shown(b"Watermark"))
        assert b"Reads or writes" not in seen
        resize(40, 140)
        wait_until(lambda: has_shown(b"Reads or writes"))
        assert not CONTROLS.search(re.sub(r"\x1b\[(\?\d+[hl]|\d*[HKm])", "", seen.decode(errors="ignore")))
        os.write(outer, key)
        wait_until(lambda: has_shown(b"\x1b[?25h\x1b[?1049l"))
        assert process.wait(PATIENCE) == 0 and termios.tcgetattr(inner) == mode
    finally:
        process.kill()
        process.wait()
        os.close(outer)
        os.close(inner)


def test_tap_finds_a_step_by_number_id_or_label(server, erne, web):
    options = "plugin_output = rows, dead_letter_output = bad"
    source = polled(web, [{"id": 1, "text": NASTY}, {"id": "x"}], "id = int, text = string", options)
    sinks = "Console { plugin_input = rows }\nConsole { plugin_input = bad }"
    job_id = running(server, job(source, sinks, env=STREAMING))
    steps = erne("tap", job_id).stdout
    assert re.search(r"1 +Source\[0\]-Http +rows, bad", steps)
    for step in (1, "Source[0]-Http", "rows", "Sink[0]-Console"):
        printed = erne("tap", job_id, step, "-n", 2, "--json").stdout
        assert json.loads(printed)["rows"] == [{"id": 1, "text": NASTY}] * 2 and not CONTROLS.search(printed)
    assert erne("tap", job_id, 1, "-n", 1).stdout.splitlines() == [
        "id   text",
        "int  string",
        r'1    "a\u001B[2Jb\u009B2Jc\u007F"',
    ]
    for words in (["bad"], [1, "--output", "bad"]):
        assert '"x"' in json.loads(erne("tap", job_id, *words, "-n", 1, "--json").stdout)["rows"][0]["raw"]
    for words in (["nothing"], [1, "--output", "nothing"]):
        said = erne("tap", job_id, *words, status=2).stderr
        assert "has no step" in said and said.endswith(steps)


@pytest.mark.parametrize("end", ["job", "signal"])
def test_tap_follows(server, erne, end):
    job_id = running(server, ENDLESS)
    command = [ERNE, "tap", job_id, "ids", "--follow", "--json", "-n", "1", "--server", server.url]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            first, second = (json.loads(process.stdout.readline())["rows"][0]["id"] for _ in range(2))
            assert first < second
            if end == "signal":
                process.send_signal(signal.SIGINT)
                assert finish(process) == ""
            else:
                server.call("POST", "/stop-job", {"jobId": job_id})
                assert "has ended" in finish(process)
                assert "not running" in erne("tap", job_id, 1, status=2).stderr
        finally:
            process.kill()
