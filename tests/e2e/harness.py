"""Runs the real binary in a scratch directory."""

import json
import os
import socket
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ERNE = Path(os.environ.get("ERNE", ROOT / "build/release/bin/erne"))
PATIENCE = int(os.environ.get("ERNE_PATIENCE", "120"))


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)


def duckdb(sql):
    done = subprocess.run(["duckdb", "-json", "-c", sql], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout or "[]")


def job(source, sink="Console {}", transform="", env=""):
    return f"env {{ {env} }}\nsource {{\n{source}\n}}\ntransform {{\n{transform}\n}}\nsink {{\n{sink}\n}}\n"


def file_source(fields, form="json", options="", path="in"):
    schema = f"schema {{ fields {{ {fields} }} }}" if fields else ""
    return f'LocalFile {{ path = "{path}", file_format_type = {form}\n{schema}\n{options} }}'


def file_sink(form="json", options="", path="out"):
    return f'LocalFile {{ path = "{path}", file_format_type = {form}\n{options} }}'


def counter(rows, options=""):
    """A source of the ids from 1 on, `rows` for each subtask."""
    schema = "schema { fields { id = bigint }, primaryKey { name = id, columnNames = [id] } }"
    return f"FakeSource {{ row.num = {rows}, auto.increment.enabled = true, {schema}\n{options} }}"


class Workspace:
    def __init__(self, path):
        self.path = path
        self._processes = []
        self._sockets = []

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def write_rows(self, name, rows):
        return self.write(name, "".join(json.dumps(row) + "\n" for row in rows))

    def erne(self, *arguments, status=0, **options):
        done = subprocess.run(
            [ERNE, *map(str, arguments)],
            cwd=self.path,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            check=False,
            **options,
        )
        assert status is None or done.returncode == status, done.stderr
        return done

    def run(self, text, *arguments, command="run", **options):
        self.write("job.conf", text)
        return self.erne(command, "-c", "job.conf", *arguments, **options)

    def start(self, text, *arguments, name="job.conf", **options):
        self.write(name, text)
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        self._processes.append(
            subprocess.Popen([ERNE, "run", "-c", name, *map(str, arguments)], cwd=self.path, **options)
        )
        return self._processes[-1]

    def listen(self, listening=True):
        server = socket.socket()
        server.bind(("127.0.0.1", 0))
        server.settimeout(PATIENCE)
        if listening:
            server.listen()
        self._sockets.append(server)
        return server, server.getsockname()[1]

    def files(self, directory="out"):
        """The committed files."""
        found = []
        for parent, directories, names in os.walk(self.path / directory):
            directories[:] = [name for name in directories if not name.startswith(".")]
            found += [Path(parent, name) for name in names]
        return sorted(found)

    def text(self, directory="out"):
        return b"".join(path.read_bytes() for path in self.files(directory)).decode()

    def rows(self, directory="out"):
        return [json.loads(line) for line in self.text(directory).split("\n")[:-1]]

    def ids(self, directory="out"):
        return sorted(row["id"] for row in self.rows(directory))

    def close(self):
        for process in self._processes:
            process.kill()
            process.communicate()
        for server in self._sockets:
            server.close()


def finish(process, status=0):
    _, messages = process.communicate(timeout=PATIENCE)
    assert process.returncode == status, messages
    return messages


def crash_at(point):
    """Options for Workspace.run."""
    return {"status": -9, "env": {**os.environ, "ERNE_CRASH_AT": point}}


def s3_block(bucket, path, form="json", options="", endpoint=None):
    return f'S3File {{ {bucket.options(endpoint)}\npath = "/{path}", file_format_type = {form}\n{options} }}'
