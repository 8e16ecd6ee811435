"""Runs each workload under each arm, in a fresh process, and records the steps' times."""

import functools
import json
import os
import random
import re
import select
import signal
import statistics
import subprocess
import sys
import time

from hardware import HardwareTest, built, compiled
from product import CONTINUOUS, GATE, LIBRARY, NO_TRACE, ROOT, SERIALIZED, wait_for

# A graph comes last, since it ends the serialized tier's bursts.
NATIVE, PYTHON = ("1ms", "28us", "empty", "graph"), ("triton", "torch-gpu", "torch-launch")
STACKS = {"no-stacks": "none", "python-stacks": "python", "native-stacks": "native"}
ALTERNATING = "continuous", "estimated", *STACKS
CAPTURES = {**dict.fromkeys(ALTERNATING, CONTINUOUS), "off": (), "no-trace": NO_TRACE, "serialized": SERIALIZED, "estimated": (*CONTINUOUS, "--max-overhead", "99")}
PEERS = "torch.profiler", "proton"
ARMS = "plain", "dormant", "floor", *CAPTURES, "duty", *PEERS
ANSWER_LIMIT = 30


def find_cuda(part):
    return subprocess.run([ROOT / "packaging/find-cuda", part], capture_output=True, text=True, check=True).stdout.splitlines()


def cupti_library(name):
    """Builds one of this folder's, linked to the toolkit's CUPTI."""

    def command(path):
        [cupti] = find_cuda("libcupti")
        options = ["-O2", "-shared", "-fPIC", "-D_GNU_SOURCE", *(f"-I{folder}" for folder in find_cuda("include")), f"-Wl,--no-as-needed,-rpath,{os.path.dirname(cupti)}"]
        return ["cc", *options, ROOT / f"tests/gpu/benchmark/{name}.c", cupti, "-o", path]

    return built(f"{name}.so", command)


@functools.cache
def fork_server(preload):
    """It imports PyTorch once for all jobs. A preload has to be there from a process's start."""
    command = [sys.executable, ROOT / "tests/gpu/benchmark/torch_steps.py"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env={**os.environ, "LD_PRELOAD": preload})


class Job:
    process = None

    def __init__(self, workloads, env, peer, directory):
        env = {name: str(value) for name, value in env.items()}
        if workloads[0] in NATIVE:
            self.process = subprocess.Popen([compiled("steps")], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env={**os.environ, **env}, cwd=directory)
            self.pid, self.requests, self.answers = self.process.pid, self.process.stdin, self.process.stdout
        else:
            server, pipes = fork_server(env.get("LD_PRELOAD", "")), [f"{directory}/{os.urandom(4).hex()}" for _ in range(2)]
            for pipe in pipes:
                os.mkfifo(pipe)
            print(json.dumps([str(directory), env, peer, *pipes]), file=server.stdin, flush=True)
            self.pid = int(server.stdout.readline())
            self.requests, self.answers = open(pipes[0], "w"), open(pipes[1])

    def request(self, workload, seconds):
        print(workload, seconds, file=self.requests, flush=True)

    def answer(self, seconds):
        answer = select.select([self.answers], [], [], seconds + ANSWER_LIMIT)[0] and self.answers.readline()
        if not answer:
            raise ChildProcessError("the job does not answer")
        return list(map(float, answer.split()))

    def run(self, workload, seconds, grace=0):
        self.request(workload, seconds)
        return self.answer(seconds + grace)

    def resident_mb(self):
        with open(f"/proc/{self.pid}/status") as status:
            return int(re.search(r"VmRSS:\s+(\d+)", status.read())[1]) * 1024 / 1e6

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.kill(self.pid, signal.SIGKILL)
        wait_for(self.has_gone, "the job's end")

    def has_gone(self):
        return self.process.poll() is not None if self.process else not os.path.exists(f"/proc/{self.pid}")


def gaps(times):
    return [after - before for before, after in zip(times, times[1:])]


class Overhead(HardwareTest):
    def job(self, arm, workloads, **env):
        env.update(PCSAMP_SOCKET=self.socket, PCSAMP_STACKS=STACKS.get(arm, "all"))
        if arm == "floor":
            env.update(CUDA_INJECTION64_PATH=cupti_library("floor"), FLOOR_LOG=self.directory / "floor")
        elif arm != "plain" and arm not in PEERS:
            env.update(CUDA_INJECTION64_PATH=LIBRARY, NVTX_INJECTION64_PATH=LIBRARY, LD_PRELOAD=GATE)
        return Job(workloads, env, arm, self.directory)

    def confirm(self, arm, job):
        """An arm that did not collect would look cheap."""
        if arm == "floor":
            self.assertNotIn("0", (self.directory / "floor").read_text().split()[-2:])
        elif arm == "dormant":
            self.assertEqual(self.process(job)["state"], "dormant")
        elif arm in CAPTURES or arm == "duty":
            self.ctl("stop")
            counters = self.counters()
            # A late attach cannot see a graph's cubins.
            expected = "samples_no_module" if arm == "duty" else "graph_refused"
            if others := self.anomalies_other_than(expected):
                self.fail("; ".join(others))
            self.assertGreater(counters["executions_attributed" if arm == "off" else "samples_taken"], 0)

    def time_steps(self, arm, job, workload, seconds):
        """Returns steps from between two pauses of the trace, and the seconds that the library thinks each has lost."""
        for _ in range(8):
            before = self.counters() if arm in ALTERNATING else None
            # Bursts come about once a second.
            steps = gaps(job.run(workload, seconds * (4 if arm == "serialized" else 1)))
            if not before:
                return steps, 0
            grown = {name: value - before[name] for name, value in self.counters().items()}
            if not grown["untraced_ns"] and not grown["pause_ns"]:
                return steps, grown["overhead_ns"] / 1e9 / len(steps)
        self.fail("the job was paused in every try")

    def measure(self, arm, workloads, seconds, warm_up):
        if arm in CAPTURES:
            self.ctl("start", *CAPTURES[arm])
        with self.job(arm, workloads) as job:
            results = []
            for workload in workloads:
                job.run(workload, 0)
                job.run(workload, warm_up)
                steps, estimate = self.time_steps(arm, job, workload, seconds)
                results.append({"workload": workload, "step": statistics.mean(steps), "estimate": estimate, "pause": max(steps) - statistics.median(steps), "resident_mb": job.resident_mb()})
            self.confirm(arm, job)
        return results

    def measure_duty(self, workload, seconds):
        """One period of 2 s, with the job's own speed before it as the baseline.

        Periods follow the wall clock, so the cycle is one near 60 s whose next period is about to come.
        """
        with self.job("duty", [workload]) as job:
            job.run(workload, 0)
            job.run(workload, 0.1)
            soon = round((time.time() + 0.8) * 1000)
            cycle = min(range(59_000, 61_000), key=lambda cycle: -soon % cycle)
            begins = (soon + -soon % cycle) / 1000
            self.ctl("start", *NO_TRACE, "--duty", f"2s/{cycle}ms")
            times = job.run(workload, begins + seconds - time.time())
            self.confirm("duty", job)
        before = [moment for moment in times if moment < begins]
        period = [moment for moment in times if before[-1] <= moment < begins + 2.6]
        base, after = statistics.mean(gaps(before)), statistics.mean(gaps([moment for moment in times if moment >= period[-1]]))
        lost = period[-1] - period[0] - (len(period) - 1) * base
        return [{"workload": workload, "lost": lost, "after": after / base, "pause": max(gaps(period)) - base}]

    def run_round(self, arms, workloads, options, out):
        """The arms of one round are compared with each other, and their order is drawn."""
        name = os.urandom(4).hex()
        for group in ([w for w in kind if w in workloads] for kind in (NATIVE, PYTHON)):
            for arm in random.sample(arms, len(arms)) if group else ():
                for part in [[workload] for workload in group] if arm == "duty" else [group]:
                    if (arm in PEERS and part[0] in NATIVE) or time.monotonic() > options.deadline:
                        continue
                    try:
                        results = self.measure_duty(*part, options.duty_seconds) if arm == "duty" else self.measure(arm, part, options.seconds, options.warm_up)
                    except (AssertionError, OSError, statistics.StatisticsError) as failure:
                        results = [{"workload": workload, "failed": str(failure)} for workload in part]
                        self.finish_captures()
                    for result in results:
                        print(json.dumps({"round": name, "arm": arm, **result}), file=out, flush=True)

    def finish_captures(self):
        for capture in self.status()["captures"]:
            if capture["state"] == "running":
                self.ctl("stop", capture["name"])
