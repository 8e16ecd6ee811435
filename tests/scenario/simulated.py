"""Runs the real library in the simulator's scripted job; tests/sim/README.md has the commands."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import threading

import wire
from pprof import Samples
from product import CONTINUOUS, HOME, PCSAMPCTL, ROOT, SERIALIZED, ProductTest, wait_for
from wire import STATUS, Client, cubin

sys.path.append(str(ROOT / "tests/host"))
import pythons

SIM_SCRIPT = HOME / "tests/sim/libsim-script.so"
SIM_JOB = HOME / "tests/sim/sim-job"
SIM_CUPTI = HOME / "tests/sim/cupti/libcupti.so.13"
RIGGED = {"CUDA_INJECTION64_PATH": HOME / "tests/sim/rigged/libpcsamp-rigged.so"}
# ThreadSanitizer looks for races, which need no volume, and a launch takes it some 30 times as long.
RACES_ONLY = os.environ.get("PCSAMP_SANITIZERS") == "thread"
LOG = {"PCSAMP_LOG": "stderr"}
SET_UP = ("context 0", f"load m {cubin('basic')}")
PLAIN = "launch m k_plain samples=0x80:long_scoreboard:8:6"
GRAPH = "graph m k_plain count=3 samples=0x80:wait:1"
# Tracing skews its lines, so it makes the trace pause.
SHORT = "m k_plain ns=900000 samples=0x80:wait:540,0x0:not_selected:360 prologue=1"
NO_GATE = {"LD_PRELOAD": ""}
LAUNCHERS = [f"thread {PLAIN} count=forever ns=200000"] * 4
ONE_LONG_BURST = (*SERIALIZED, "--burst-ms", "10000", "--burst-percent", "100")


class SimulatedTest(ProductTest):
    def setUp(self):
        if not SIM_JOB.exists():
            self.skipTest("the library and the simulator need CUPTI's headers")
        super().setUp()
        self.environment.update(
            PCSAMP_CUPTI=str(SIM_CUPTI),
            SIM_LEDGER=str(self.directory / "ledger"),
            SIM_STATE_DIR=str(self.directory),
            SIM_CONTROL_MS="1",
        )

    def process(self, job):
        """Tests poll this, and under a sanitizer pcsampctl costs far more than the answer."""
        client = Client(self, path=self.environment.get("PCSAMP_SOCKET"))
        with client.socket, client.reader:
            return next((entry for entry in client.call(STATUS)[1]["processes"] if entry["pid"] == job.pid), None)

    def python_job(self, version="3.12"):
        """An interpreter that can load the simulator, also where that needs AddressSanitizer."""
        if "address" in os.environ.get("PCSAMP_SANITIZERS", ""):
            runtime = subprocess.check_output(["cc", "-print-file-name=libasan.so"], text=True).strip()
            self.environment.update(LD_PRELOAD=runtime, ASAN_OPTIONS="detect_leaks=0:handle_sigill=1:verify_asan_link_order=0")
        return pythons.require(self, version)[0]

    def compiled(self, name, source, *options):
        subprocess.run(["cc", "-x", "c", "-", "-x", "none", "-o", self.directory / name, *options], input=source, text=True, check=True)
        return self.directory / name

    def ledger(self):
        return json.loads((self.directory / "ledger").read_text())

    def ledger_of(self, job):
        """The running job's, as it stands."""
        self.tell(job, f"ledger {self.directory}/ledger")
        return self.ledger()

    def calls(self, job, *names):
        """How often the running job has called these CUPTI functions."""
        calls = self.ledger_of(job)["calls"]
        return [calls["cupti" + name] for name in names]

    def await_calls(self, job, name, count=1):
        wait_for(lambda: self.calls(job, name)[0] >= count, f"call {count} of {name}")

    def say(self, job, command):
        """The value of a command that prints `name: value`."""
        print(command, file=job.stdin, flush=True)
        return int(job.stdout.readline().split(": ")[1])

    def ask_for_sampler(self, job):
        """A running job's first launch waits only so long for it, and a loaded machine may take longer."""
        [before] = self.calls(job, "PCSamplingEnable")
        self.tell(job, "launch - first")
        self.await_calls(job, "PCSamplingEnable", before + 1)

    def launch_until_sampled(self, job, *capture):
        """A first launch waits only so long for its sampler, and a loaded machine may take longer."""

        def sampled():
            self.tell(job, PLAIN)
            return str(job.pid) in self.dump(*capture).by("pid")

        wait_for(sampled, "samples")

    def await_note(self, job, text):
        wait_for(lambda: text in self.process(job)["note"], lambda: f"{text}: {self.process(job)}")

    def await_data(self, options):
        wait_for(lambda: self.counters()["samples_received" if options else "executions_received"], "data")

    def start(self, job, *options):
        self.ctl("start", *options)
        self.await_state(job, "collecting")

    def simulate(self, *commands, options=CONTINUOUS, **keywords):
        return self.profile(options, SIM_JOB, *commands, **keywords)

    def waiting_run(self, options, *commands, program=(SIM_JOB,), **keywords):
        """Like `waiting_job`, under `pcsampctl run`."""
        run = self.spawn(PCSAMPCTL, "run", *options, *program, "-", stdin=subprocess.PIPE, **keywords)
        self.tell(run, *commands)
        return run

    def simulate_in_a_burst(self, *commands, options=ONE_LONG_BURST, **keywords):
        """The kernel `first` opens it: a launch waits only so long for its burst, and a loaded machine may take longer."""
        run = self.waiting_run(options, *SET_UP, "launch - first", **keywords)
        self.await_calls(run, "PCSamplingStart")
        self.tell(run, *commands)
        return self.read_profile(self.release(run))

    def waiting_job(self, *commands, **keywords):
        """An injected job that has done `commands`, and waits for more."""
        job = self.injected(SIM_JOB, "-", stdin=subprocess.PIPE, **keywords)
        self.tell(job, *commands)
        return job

    def tell(self, job, *commands):
        print(*commands, "say done", sep="\n", file=job.stdin, flush=True)
        answer = job.stdout.readline()
        if not answer:
            self.finish(job)
        self.assertEqual(answer, "done\n")

    def release(self, job):
        job.stdin.close()
        return self.finish(job)

    def as_older_daemon(self):
        """A socket for one peer, which passes all on but the daemon's minor version."""
        listener = socket.create_server(str(self.directory / "older"), family=socket.AF_UNIX)
        self.addCleanup(listener.close)

        def relay():
            with listener.accept()[0] as peer, contextlib.suppress(OSError):
                daemon = wire.Peer(self)
                threading.Thread(target=upward, args=(peer, daemon.socket), daemon=True).start()
                while message := daemon.receive():
                    peer.sendall(wire.frame(*message[:3], 6) if message[0] == wire.WELCOME else wire.frame(*message))

        def upward(peer, daemon):
            with contextlib.suppress(OSError):
                while data := peer.recv(65536):
                    daemon.sendall(data)
                daemon.shutdown(socket.SHUT_WR)

        threading.Thread(target=relay, daemon=True).start()
        return {"PCSAMP_SOCKET": listener.getsockname()}

    def assertMatchesLedger(self, profile):
        ledger = self.ledger()
        kernels = Samples(s for s in profile if not s.stack[-1].startswith("[gpu:mem"))
        self.assertEqual(profile.anomalies, [])
        self.assertGreater(ledger["executions"], 0)
        self.assertEqual(
            [kernels.total(value) for value in ("executions", "ns", "samples")],
            [ledger["executions"], ledger["ns"], ledger["samples"]["generated"]],
        )
