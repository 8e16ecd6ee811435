"""A daemon with a configuration file and a state directory."""

import contextlib
import re
import signal
import time

from product import wait_for
from wire import Producer, WireTest, cubin

INLINE = "_Z8k_inlinePfPKf"


def at(nanoseconds):
    """A value for --since or --until."""
    return f"@{nanoseconds // 10**9}.{nanoseconds % 10**9:09}"


def resident_kib(process):
    return round(memory_mb(process) * 1e6 / 1024)


def memory_mb(process, field="VmRSS"):
    with open(f"/proc/{process.pid}/status") as status:
        return int(re.search(rf"{field}:\s+(\d+)", status.read())[1]) * 1024 / 1e6


def cpu_seconds(process):
    """By the clock that clock_getcpuclockid() would give."""
    return time.clock_gettime(~process.pid << 3 | 2)


class Service:
    """For a ProductTest."""

    def setUp(self):
        super().setUp()
        self.state = self.directory / "state"
        self.config = self.directory / "pcsampd.conf"
        self.config.write_text("")

    def serve(self, config=None, *options, durable=True):
        if config is not None:
            self.config.write_text(config)
        self.start_daemon("--config", self.config, *(["--state-dir", self.state] * durable), *options)

    def await_line(self, text):
        """In the daemon's log."""
        return next(line for line in self.daemon.stderr if text in line)

    def reload(self, config, outcome="reloaded"):
        self.config.write_text(config)
        self.daemon.send_signal(signal.SIGHUP)
        return self.await_line(outcome)

    def await_saved(self):
        """Needs a short slice-time."""
        now = time.time_ns()
        wait_for(lambda: self.status()["state"]["saved_ns"] >= now, "a save")

    def restart(self):
        self.stop_daemon(self.daemon)
        self.serve()

    def kill(self):
        self.daemon.kill()
        self.finish(self.daemon, -signal.SIGKILL)

    def inspect_files(self, look, pattern="*"):
        """What `look` gives for each file of the state that the daemon does not rename or evict meanwhile."""
        results = []
        for path in self.state.glob(pattern):
            with contextlib.suppress(FileNotFoundError):
                results.append(look(path))
        return results

    def files(self, kind):
        return sorted(self.state.glob(f"*.{kind}"))

    def problems(self):
        return {problem["cause"]: problem["text"] for problem in self.status()["problems"]}


class ServiceTest(Service, WireTest):
    def current(self, **hello):
        """A producer that has confirmed its first COLLECT, and leaves the later ones to the test."""
        producer = Producer(self, late=True, obeys=False, **hello)
        producer.obey()
        return producer

    def work(self, producer):
        """Something of every kind that is stored."""
        producer.sampler()
        producer.offer(cubin("basic").read_bytes())
        leaf = producer.frame(2, "step", "train.py", 12, producer.frame(2, "main", "train.py", 3))
        producer.sample(producer.function(INLINE, 1, 33), 0x70, 3)
        producer.execution(INLINE, 400, stack=(0, leaf, 0))
        producer.transfer(1, 50, start=1000)
