"""Drives the real programs, from a build directory or an unpacked bundle."""

import json
import os
import pathlib
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest

from pprof import Profile

ROOT = pathlib.Path(__file__).resolve().parents[2]
ACKNOWLEDGE = "--gpu-pc-sampling-acknowledge-perturbation"
SERIALIZED = ("-t", "serialized", ACKNOWLEDGE)
CONTINUOUS = ("-t", "continuous")
FULL_TRACE = (*CONTINUOUS, "--full-trace")
NO_TRACE = (*CONTINUOUS, "--no-trace")
TIER = "PERFAGENT_GPU_PC_SAMPLING"
PATIENCE = int(os.environ.get("PCSAMP_TEST_PATIENCE", 120))  # seconds; only a hang takes this long
# tests/packaging/emulate runs a build for aarch64 under qemu-user. Its PATH has a Python of that kind.
EMULATED = "PCSAMP_TEST_EMULATED" in os.environ
MACHINE = "aarch64" if EMULATED else os.uname().machine
JOB_PYTHON = shutil.which("python3") if EMULATED else sys.executable

if "PCSAMP_BUNDLE_DIR" in os.environ:
    HOME = pathlib.Path(os.environ["PCSAMP_BUNDLE_DIR"])
    _PARTS = "bin/pcsampctl", "bin/pcsampd", "bin/pcsamp-cubin", "lib/pcsamp/libpcsamp.so"
else:
    HOME = pathlib.Path(os.environ["PCSAMP_BUILD_DIR"])
    _PARTS = "client/pcsampctl", "daemon/pcsampd", "daemon/cubin/pcsamp-cubin", "inject/libpcsamp.so"
PCSAMPCTL, PCSAMPD, PCSAMP_CUBIN, LIBRARY = (HOME / part for part in _PARTS)
GATE = LIBRARY.parent / ("" if "PCSAMP_BUNDLE_DIR" in os.environ else "gate") / "libpcsamp-gate.so"
EXPORTER = PCSAMPCTL.with_name("pcsamp-exporter")
_PRELOAD = os.environ.get("PCSAMP_TEST_DAEMON_PRELOAD")  # see visible_close.c
_DAEMON_ENVIRONMENT = {"LD_PRELOAD": _PRELOAD} if _PRELOAD else {}


# nohup and a shell's & ignore these, and the programs would inherit that. They do not inherit a handler.
signal.signal(signal.SIGINT, signal.default_int_handler)
for _number in signal.SIGHUP, signal.SIGQUIT:
    if signal.getsignal(_number) == signal.SIG_IGN:
        signal.signal(_number, lambda *_: None)


def not_emulated(reason):
    return unittest.skipIf(EMULATED, f"qemu-user {reason}")


def headroom(log):
    """By the library's log, the share of the time that its first limited period has left for the cost between periods."""
    return float(re.search(r"([\d.]+)% of the time is left", log.read_text())[1]) / 100


def wait_for(condition, what):
    began = time.monotonic()
    while not (result := condition()):
        if (waited := time.monotonic() - began) > PATIENCE:
            raise AssertionError(f"gave up waiting for {what() if callable(what) else what}")
        # Asking often starts a program, which under a sanitizer takes 30 ms of a core.
        time.sleep(min(0.02 + waited / 4, 0.15))
    return result


class ProductTest(unittest.TestCase):
    """Each test has its own directory and environment, and ends what it started."""

    maxDiff = None

    def setUp(self):
        self.directory = pathlib.Path(tempfile.mkdtemp(prefix="pcsamp-test-", dir="/tmp"))
        self.addCleanup(shutil.rmtree, self.directory)
        self.socket = str(self.directory / "sock")
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("PCSAMP_", TIER, "CUDA_INJECTION", "NVTX_INJECTION", "RANK", "SLURM_", "PMI", "OMPI_"))
        }
        self.environment["TMPDIR"] = str(self.directory)

    def spawn(self, *command, env=(), **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        options.setdefault("stdin", subprocess.DEVNULL)
        process = subprocess.Popen(
            [str(word) for word in command],
            env={**self.environment, **{name: str(value) for name, value in dict(env).items()}},
            cwd=self.directory,
            start_new_session=True,
            **options,
        )
        self.addCleanup(self._reap, process)
        return process

    @staticmethod
    def _reap(process):
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.__exit__(None, None, None)

    def finish(self, process, status=0, patience=PATIENCE):
        """Waits for the process, checks its status, and leaves its output in `out` and `err`."""
        if process.stdin and process.stdin.closed:
            process.stdin = None
        process.out, process.err = process.communicate(timeout=patience)
        self.assertEqual(process.returncode, status, f"{process.args}\n{process.err}")
        if process.text_mode:
            self.assertNotRegex(process.err or "", r"Sanitizer|runtime error:|sim: rule")
        return process

    def execute(self, *command, status=0, **options):
        return self.finish(self.spawn(*command, **options), status)

    def ctl(self, *arguments, **options):
        return self.execute(PCSAMPCTL, *arguments, **options)

    def start_daemon(self, *options):
        """From here on, clients and injected jobs use it."""
        self.environment["PCSAMP_SOCKET"] = self.socket
        self.daemon = self.spawn(PCSAMPD, *options, env=_DAEMON_ENVIRONMENT)
        self.daemon.said = ""
        while "listening" not in self.daemon.said:
            line = self.daemon.stderr.readline()
            self.assertTrue(line, self.daemon.said)
            self.daemon.said += line
        self.addCleanup(self.stop_daemon, self.daemon)
        return self.daemon

    def stop_daemon(self, daemon):
        if daemon.returncode is None:
            daemon.send_signal(signal.SIGCONT)
            daemon.terminate()
            self.finish(daemon)

    def await_log(self, job, text):
        self.assertTrue(any(text in line for line in job.stderr), text)

    def suspend(self, process):
        """Its other threads run on for a moment after the signal is sent."""
        process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)

    def injected(self, *command, env=(), **options):
        env = {"CUDA_INJECTION64_PATH": LIBRARY, "LD_PRELOAD": " ".join([str(GATE), self.environment.get("LD_PRELOAD", "")]), **dict(env)}
        env.setdefault("NVTX_INJECTION64_PATH", env["CUDA_INJECTION64_PATH"])
        return self.spawn(*command, env=env, **options)

    def read_profile(self, process, name="gpu.pb.gz"):
        profile = Profile(self.directory / name)
        profile.out, profile.err = process.out, process.err
        return profile

    def profile(self, options, *command, **keywords):
        return self.read_profile(self.ctl("run", *options, "--", *command, **keywords))

    def dump(self, *arguments):
        return self.read_profile(self.ctl("dump", *arguments))

    def health(self, *arguments, **options):
        return json.loads(self.ctl("health", "--json", *arguments, **options).out)

    def status(self):
        return json.loads(self.ctl("status", "--json").out)

    def process(self, job):
        """Its entry in the daemon's status, or None."""
        return next((entry for entry in self.status()["processes"] if entry["pid"] == job.pid), None)

    def await_state(self, job, *states):
        def reached():
            self.assertIsNone(job.poll(), job.poll() is not None and job.stderr.read())
            entry = self.process(job)
            return entry if entry and entry["state"] in states else None

        return wait_for(reached, lambda: f"the state {' or '.join(states)}: {self.process(job)}")

    def holders(self):
        return [int(re.search(r"\[(\d+)]$", lease["holder"])[1]) for lease in self.status()["leases"]]

    def counters(self, *arguments, **options):
        return self.health(*arguments, **options)["counters"]

    def assertCounters(self, *arguments, **expected):
        counters = self.counters(*arguments)
        self.assertEqual({name: counters[name] for name in expected}, expected)

    def causes(self, *arguments):
        """The count of each anomaly, by its cause."""
        return {a["cause"]: a["count"] for a in self.health(*arguments)["anomalies"]}

    def anomalies_other_than(self, *causes):
        return [a["text"] for a in self.health()["anomalies"] if a["cause"] not in causes]

    def assertOneAnomaly(self, profile, pattern):
        self.assertEqual(len(profile.anomalies), 1, profile.anomalies)
        self.assertRegex(profile.anomalies[0], pattern)
