"""Both roles of the protocol, written from docs/protocol.md with a stock msgpack library."""

import contextlib
import json
import os
import queue
import socket
import struct
import threading

import msgpack
import xxhash
from product import PATIENCE, ROOT, ProductTest

MINOR = 5
HELLO, WELCOME, REFUSAL = 1, 2, 3
COLLECT, FLUSH, CUBIN_ANSWER, LEASE_ANSWER = range(10, 14)
NAME, SAMPLER, FUNCTION, OFFER, CHUNK, EXECUTIONS, SAMPLES = range(20, 27)
WINDOW, COUNTER, TROUBLE, FLUSHED, GOODBYE, LEASE_WANTED = range(27, 33)
LEASE_RETURNED, STATE, TIMES, FRAME, TRANSFERS = range(34, 39)
SPANS, TRACED, USED_DEVICE = 40, 41, 42
RANGE, PYTHON, NATIVE = 1, 2, 3
SOURCE = 45
SHAPE, GPU_LIMITS = 47, 48
PAGEABLE, PINNED, MANAGED, UNKNOWN_MEMORY, DEVICE = range(1, 6)
BACKWARD, MODULE, OPTIMIZER, GRAPH, INFERRED, OPERATION = range(5, 11)
DORMANT, ATTACHING, COLLECTING = range(3)
START, STOP, DUMP, HEALTH, STATUS, SYNC = range(50, 56)
DATA, DONE = 70, 71
QUIET, BURST, BURST_OPEN = 1, 2, 3

STALLED = "smsp__pcsamp_warps_issue_stalled_"
METRICS = [STALLED + "wait", STALLED + "wait_not_issued", STALLED + "barrier", "smsp__pcsamp_sample_count"]
WAIT, WAIT_NOT_ISSUED, BARRIER, TOTAL, NAMELESS = range(5)
FIXTURES = ROOT / "tests/cubin/fixtures"


def cubin(name):
    return FIXTURES / f"{name}.sm_90.cubin"


def frame(*fields):
    body = msgpack.packb(fields)
    return struct.pack(">I", len(body)) + body


def query(kind, name="", cap=0, layout=0, since=0, until=0, pin=False):
    return frame(kind, name, cap, layout, since, until, pin)


def frames(data):
    """The whole ones."""
    while len(data) >= 4 and (end := 4 + struct.unpack_from(">I", data)[0]) <= len(data):
        yield msgpack.unpackb(data[4:end])
        data = data[end:]


@contextlib.contextmanager
def as_user(uid):
    """The kernel notes who connects. With None, that is whoever runs the tests."""
    if uid is None:
        yield
        return
    os.setegid(uid)
    os.seteuid(uid)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(0)


class Peer:
    def __init__(self, test, uid=None, path=None):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(PATIENCE)
        with as_user(uid):
            self.socket.connect(path or test.socket)
        self.reader = self.socket.makefile("rb")
        test.addCleanup(self.socket.close)
        test.addCleanup(self.reader.close)

    def receive(self):
        """None once the daemon has hung up."""
        try:
            prefix = self.reader.read(4)
        except ConnectionResetError:
            return None
        return msgpack.unpackb(self.reader.read(struct.unpack(">I", prefix)[0])) if prefix else None


class Client(Peer):
    """It makes none of pcsampctl's checks."""

    def __init__(self, test, **where):
        super().__init__(test, **where)
        self.socket.sendall(frame(HELLO, 1, 2, "test"))
        assert self.receive()[0] == WELCOME

    def call(self, *message):
        """The status, and the JSON document or else the error."""
        self.socket.sendall((query if message[0] in (STOP, DUMP, HEALTH, SYNC) else frame)(*message))
        text = b""
        while (answer := self.receive())[0] == DATA:
            text += answer[2] if answer[1] == 1 else b""
        return answer[1], json.loads(text) if text else answer[2]

    def stop(self):
        return self.call(STOP, "", 20000)[1]

    def start(self, flag="", variable="", acknowledged=False, no_trace=False, period=0):
        return self.call(START, "", flag, variable, acknowledged, no_trace, period, 0, 0, [], "", False, 0, 0)


class Producer(Peer):
    """It confirms each flush up to the time `until`, or never if that is None. If it `obeys`, it confirms each COLLECT at once.

    `launcher` is its rank and job id, and `birth` its birth and pid namespace.
    """

    def __init__(self, test, pid=4_500_000, comm="job", tier="", tags="", late=False, minor=MINOR, obeys=True, token="", launcher=(), birth=(), **where):
        super().__init__(test, **where)
        self.sequence, self.until, self.names, self.ids = 0, 0, {}, 0
        self.lock, self.inbox, self.obeys = threading.RLock(), queue.Queue(), obeys
        appended = (*(launcher or ("", "")), *birth) if birth else launcher
        self.socket.sendall(frame(HELLO, 1, 1, "test", pid, comm, "node", tier, tags, token, late, 0, 0, minor, *appended))
        self.thread = threading.Thread(target=self._listen)
        self.thread.start()
        test.addCleanup(self.hang_up)
        self.expect(WELCOME)
        self.take_order()

    def _listen(self):
        while message := self.receive():
            if message[0] == COLLECT and self.obeys:
                self.send(STATE, message[9], COLLECTING if message[1] else DORMANT, "", False)
            if message[0] != FLUSH:
                self.inbox.put(message)
            elif self.until is not None:
                self.send(FLUSHED, message[1], self.until)

    def expect(self, kind):
        message = self.inbox.get(timeout=PATIENCE)
        assert message[0] == kind, message
        return message[1:]

    def number(self, kind, *fields):
        """The next message's bytes. If they are not sent, it is lost."""
        with self.lock:
            self.sequence += 1
            return frame(kind, self.sequence, *fields)

    def send(self, kind, *fields):
        with self.lock:
            try:
                self.socket.sendall(self.number(kind, *fields))
            except BrokenPipeError:
                assert kind in (FLUSHED, STATE)

    def take_order(self):
        """An older daemon, as in a benchmark, sends no limit and no `alternate`."""
        self.collects, self.tier, *self.settings, self.limit, self.alternates = (*self.expect(COLLECT), 0, False)[:11]

    def obey(self):
        """Confirms the last COLLECT that the test has taken."""
        self.send(STATE, self.settings[-1], COLLECTING if self.collects else DORMANT, "", False)

    def await_order(self):
        self.take_order()
        self.obey()
        return self.collects and ("off", "continuous", "serialized")[self.tier]

    def hang_up(self):
        """Returns once the daemon has taken in everything."""
        with contextlib.suppress(OSError):
            self.socket.shutdown(socket.SHUT_WR)
        self.thread.join()

    def goodbye(self):
        self.send(GOODBYE)
        self.thread.join()

    def name(self, text):
        if text not in self.names:
            self.names[text] = len(self.names)
            self.send(NAME, self.names[text], text)
        return self.names[text]

    def sampler(self, number=0, device=0, untraced=False, names=METRICS):
        metrics = [part for pair in enumerate(names) for part in pair]
        self.send(SAMPLER, number, device, "Test GPU", 18, 128, 2_048_000, metrics, *[True] * untraced)

    def function(self, name, checksum=1, symbol=0):
        self.ids += 1
        self.send(FUNCTION, self.ids, checksum, symbol, self.name(name))
        return self.ids

    def offer(self, content, checksum=1):
        """Returns whether the daemon wanted it."""
        self.ids += 1
        self.send(OFFER, self.ids, checksum, xxhash.xxh3_128_digest(content), len(content))
        wanted = self.expect(CUBIN_ANSWER)[1]
        for at in range(0, len(content) * wanted, 10000):
            self.send(CHUNK, self.ids, content[at : at + 10000])
        return wanted

    def execution(self, name, duration, start=1, correlation=0, device=0, stack=()):
        self.send(EXECUTIONS, 6 + len(stack), [self.name(name), device, 7, correlation, start, duration, *stack])

    def transfer(self, kind, duration, start=1):
        self.send(TRANSFERS, 6, [kind, 0, 7, 0, start, duration])

    def sized_transfer(self, kind, duration, size, memory, start=1):
        self.send(TRANSFERS, 11, [kind, 0, 7, 0, start, duration, 0, 0, 0, size, memory])

    def frame(self, kind, name, file="", place=0, parent=0, build_id=""):
        self.ids += 1
        self.send(FRAME, self.ids, parent, kind, *map(self.name, (name, file, build_id)), place)
        return self.ids

    def sample(self, function, pc, count=1, metric=WAIT, correlation=0, sampler=0):
        taken = 0 if metric in (WAIT_NOT_ISSUED, TOTAL) else count
        self.send(SAMPLES, sampler, taken, 0, 0, 5, [function, pc, correlation, metric, count])


class WireTest(ProductTest):
    def capture(self, *options, daemon=(), **hello):
        """Starts a daemon and a capture, and returns its first producer."""
        self.start_daemon(*daemon)
        self.ctl("start", *options)
        producer = Producer(self, **hello)
        if producer.tier:
            producer.sampler()
        return producer
