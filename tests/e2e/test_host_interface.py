"""liberne.so under a host of the tests' own, which has one thread and no network."""

import ctypes
import json
import random
import re
import struct

import pyarrow as pa
import pytest
from engines import results, watching, write_readings
from harness import ERNE, ROOT, file_sink, file_source, job

POINTER, SIZE, TEXT = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_char_p
EXCHANGE = ctypes.CFUNCTYPE(None, POINTER, POINTER, SIZE, POINTER)
FINISHED, INVALID = -1, 2


def joined(items):
    return b"".join(struct.pack(">I", len(item)) + item for item in items)


def items(data):
    found = []
    while data:
        end = 4 + struct.unpack(">I", data[:4])[0]
        found.append(data[4:end])
        data = data[end:]
    return found


class Refusal(Exception):
    pass


class Library:
    """Takes the functions' types from the header. Bytes stand for a pointer and a size, and a reply is the result."""

    def __init__(self):
        self.library = ctypes.CDLL(str(ERNE.parents[1] / "lib/erne/native/liberne.so"))
        header = re.sub(r"(?s)/\*.*?\*/", "", (ROOT / "include/erne/host.h").read_text())
        self.takes_reply = {}

        def type_of(text):
            return (
                POINTER
                if "*" in text or "[" in text or "exchange" in text
                else ctypes.c_int
                if re.match(r"\s*int\b", text)
                else ctypes.c_int64
            )

        for result, name, parameters in re.findall(r"(?m)^(?!typedef)(\w[\w ]*\*?) erne_(\w+)\(([^)]*)\);", header):
            function = getattr(self.library, f"erne_{name}")
            function.restype = None if result == "void" else type_of(result)
            function.argtypes = [type_of(own) for own in parameters.split(",") if own != "void"]
            self.takes_reply[name] = parameters.endswith("reply") and not name.startswith("reply")

    def __getattr__(self, name):
        function, own = getattr(self.library, f"erne_{name}"), self.library

        def call(*given):
            arguments = [
                part
                for one in given
                for part in (
                    (one, len(one)) if isinstance(one, bytes) else (one.encode() if isinstance(one, str) else one,)
                )
            ]
            if not self.takes_reply[name]:
                return function(*arguments)
            reply = own.erne_reply_new()
            result = function(*arguments, reply)
            status, data = (
                own.erne_reply_status(reply),
                ctypes.string_at(own.erne_reply_bytes(reply), own.erne_reply_size(reply)),
            )
            own.erne_reply_free(reply)
            if status != 0:
                raise Refusal(status, data.decode())
            return data if function.restype is None else result

        return call


class Host:
    """Parcels wait on their links, and dice decide whose turn it is."""

    def __init__(self, erne, parallelism, dice):
        self.erne, self.dice, self.checkpoint, self.saved = erne, dice, 0, None
        pack = items(erne.pack("flink", joined([b"-c", b"job.conf"])))[0]
        self.job = erne.job_open(pack, parallelism, 0)
        _, groups, nodes, links, *_ = items(erne.job_graph(self.job))
        self.groups = int(groups)
        self.nodes = [(items(node)[0].decode(), int(items(node)[3])) for node in items(nodes)]
        self.links = [(int(items(link)[1]), items(link)[2].decode()) for link in items(links)]
        self.conductor = erne.conductor_open(self.job, b"")
        self.exchange = EXCHANGE(self.hear)
        self.steps, self.attempt = {}, -1
        self.start()

    def hear(self, _, message, size, reply):
        self.erne.reply_set(reply, 0, self.erne.conductor_hear(self.conductor, ctypes.string_at(message, size)))

    def start(self):
        self.attempt, self.channels, self.ended = self.attempt + 1, {}, set()
        for node, (role, count) in enumerate(self.nodes):
            for subtask in range(count):
                state = b""
                if self.saved:
                    shared = [own for other in range(count) for own in items(self.saved[node, other][0])]
                    state = joined([joined(shared), self.saved[node, subtask][1]])
                self.steps[node, subtask] = self.erne.step_open(
                    self.job, node, subtask, self.attempt, state, self.exchange, None
                )
            if role == "source" and not self.saved:
                for turn, split in enumerate(items(items(self.erne.job_splits(self.job, node, b""))[0])):
                    self.erne.step_add_splits(self.steps[node, turn % count], joined([split]))

    def close_steps(self):
        for step in self.steps.values():
            self.erne.step_close(step)

    def crash(self):
        self.close_steps()
        self.erne.conductor_restart(self.conductor, "a test")
        self.start()

    def send(self, place):
        facts = (ctypes.c_int64 * 3)()
        while parcel := self.erne.step_next(self.steps[place], facts):
            node, kind = self.links[facts[0]]
            target = (node, place[1] if kind == "forward" else facts[1])
            self.channels.setdefault((place, target), []).append(self.erne.parcel_encode(parcel))
            self.erne.parcel_free(parcel)

    def poll(self, place):
        if self.erne.step_poll(self.steps[place]) == FINISHED:
            self.ended.add(place)
        self.send(place)

    def deliver(self, channel):
        parcel = self.erne.parcel_decode(self.job, self.channels[channel].pop(0))
        self.erne.step_take(self.steps[channel[1]], parcel)
        self.erne.parcel_free(parcel)
        self.poll(channel[1])

    def waiting(self, place=None):
        return [channel for channel, parcels in self.channels.items() if parcels and place in (None, channel[1])]

    def take_checkpoint(self, fate):
        self.checkpoint += 1
        self.erne.conductor_begin(self.conductor, self.checkpoint)
        saved = {}
        for place, step in self.steps.items():
            while channels := self.waiting(place):
                self.deliver(self.dice.choice(channels))
            self.erne.step_prepare(step, self.checkpoint, 0)
            self.send(place)
            saved[place] = items(self.erne.step_save(step, 0))
        if fate == "declined":
            return
        if fate != "crash before":
            self.saved = saved
            self.erne.conductor_complete(self.conductor, self.checkpoint)
            for place, step in self.steps.items():
                if fate == "complete" or self.dice.random() < 0.5:
                    self.erne.step_confirm(step, self.checkpoint)
                    self.poll(place)
        if fate.startswith("crash"):
            self.crash()

    def run(self, mishaps):
        """Returns the summary."""
        sources = {place for place in self.steps if self.nodes[place[0]][0] == "source"}
        while self.ended != sources:
            if self.erne.conductor_wants_checkpoint(self.conductor) or self.dice.random() < 0.02:
                self.take_checkpoint(mishaps.pop() if mishaps and self.dice.random() < 0.6 else "complete")
            elif self.waiting() and self.dice.random() < 0.7:
                self.deliver(self.dice.choice(self.waiting()))
            else:
                self.poll(self.dice.choice(list(self.steps)))
        self.close_steps()
        self.erne.conductor_end(self.conductor, 0, "", 0)
        summary = self.erne.conductor_log(self.conductor).decode()
        self.erne.conductor_close(self.conductor)
        self.erne.job_close(self.job)
        return summary


@pytest.fixture
def erne(work, monkeypatch):
    monkeypatch.chdir(work.path)
    return Library()


def test_any_order_of_turns_with_failed_checkpoints_and_crashes_gives_the_local_results(work, erne, full):
    write_readings(work, files=4)
    work.run(watching("local"))
    for seed in range(200 if full else 8):
        dice = random.Random(seed)
        work.write("job.conf", watching(f"hosted-{seed}", "read_limit.rows_per_second = 30000"))
        mishaps = dice.choices(["declined", "unheard", "crash before", "crash after"], k=8)
        assert "finished" in Host(erne, 1 + seed % 4, dice).run(mishaps)
        assert results(work, f"hosted-{seed}") == results(work, "local"), seed
        assert not list(work.path.rglob("*.inprogress")), seed


def test_rows_leave_and_enter_as_arrow_arrays(work, erne):
    work.write_rows("in", [{"id": 1, "tags": ["a", None]}, {"id": None, "tags": []}])
    work.write("job.conf", job(file_source('id = int, tags = "array<string>"'), file_sink()))
    host = Host(erne, 1, random.Random(1))
    # Rows move only after the first checkpoint.
    while not host.saved:
        for place in host.steps:
            host.poll(place)
        if erne.conductor_wants_checkpoint(host.conductor):
            host.take_checkpoint("complete")
    while not host.waiting((1, 0)):
        host.poll((0, 0))
    buffers = [ctypes.create_string_buffer(256) for _ in range(2)]
    structs = [ctypes.addressof(buffer) for buffer in buffers]
    parcel = erne.parcel_decode(host.job, host.channels[(0, 0), (1, 0)][0])
    erne.parcel_export(parcel, *structs)
    erne.parcel_free(parcel)
    read = pa.RecordBatch._import_from_c(*structs)
    assert read.to_pylist() == [json.loads(line) for line in (work.path / "in").read_text().splitlines()]

    pa.record_batch({"id": ["text"]})._export_to_c(*structs)
    with pytest.raises(Refusal, match="must have the columns"):
        erne.parcel_import(host.job, 0, *structs)
    pa.RecordBatch.from_pylist([{"id": n, "tags": ["b"] * n} for n in range(3)], read.schema).slice(2)._export_to_c(
        *structs
    )
    parcel = erne.parcel_import(host.job, 0, *structs)
    erne.step_take(host.steps[1, 0], parcel)
    erne.parcel_free(parcel)
    host.run([])
    assert work.rows() == [{"id": 2, "tags": ["b", "b"]}, *read.to_pylist()]


def test_mistakes_come_back_as_replies(work, erne):
    assert erne.host_abi() & 0xFFFFFFFF == 1
    work.write("job.conf", job("FakeSourc {}"))
    with pytest.raises(Refusal, match="did you mean `FakeSource`") as refusal:
        erne.pack("flink", joined([b"-c", b"job.conf"]))
    assert refusal.value.args[0] == INVALID
    with pytest.raises(Refusal):
        erne.pack("flink", b"\xff\xff\xff\xffx")
    with pytest.raises(Refusal):
        erne.job_open(b"no pack", 1, 0)
