"""Follows a workload through a cycle of --max-overhead 1, beside a plain twin, the floor and torch.profiler."""

import collections
import concurrent.futures
import contextlib
import functools
import json
import os
import random
import signal
import socket
import statistics
import subprocess
import time

from hardware import TIDYING, compiled, distance_in_points, fresh_cycle, kernel_shares, python_job
from overhead import NATIVE, PYTHON, Job, Overhead, cupti_library, gaps
from product import CONTINUOUS, FULL_TRACE, PCSAMPCTL, headroom
from real_programs import PROGRAMS, command_of

WORKLOADS = *NATIVE, *PYTHON, *PROGRAMS
WITHOUT_TORCH = *NATIVE, "flax", "cupy", "numba"
# Its workers would inherit the one core.
FORKING = "convnet"
START_LIMIT = 600
# In seconds.
WARM_UP, TIMED, BRACKET, TURN = 0.7, 0.5, 0.2, 0.02

Round = collections.namedtuple("Round", "plain floor ours results")


class Standing(Job):
    """A process of one workload. It is idle unless it is asked to run."""

    def __init__(self, process, workload, log):
        self.process, self.workload, self.log = process, workload, log
        self.pid, self.requests, self.answers = process.pid, process.stdin, process.stdout

    def answer(self, seconds):
        try:
            return super().answer(seconds)
        except ChildProcessError as silence:
            os.killpg(self.pid, signal.SIGKILL)
            raise ChildProcessError(f"{silence}: {self.process.args}\n{self.process.stderr.read()}") from None

    def steps(self, seconds):
        return gaps(self.run(self.workload, seconds))

    def steps_until(self, is_over):
        steps = []
        while True:
            self.request(self.workload, BRACKET)
            over = is_over()
            steps += gaps(self.answer(BRACKET))
            if over:
                return steps

    def pin(self, main, others):
        for thread in map(int, os.listdir(f"/proc/{self.pid}/task")):
            with contextlib.suppress(ProcessLookupError):
                os.sched_setaffinity(thread, main if thread == self.pid else others)


def beside(plain, timed):
    """The ratio of the steps that `timed` returns to the plain twin's before and after."""
    before, steps = plain.steps(BRACKET), timed()
    return statistics.mean(steps) / statistics.mean(before + plain.steps(BRACKET))


def warm_steps(job):
    job.steps(WARM_UP)
    return job.steps(TIMED)


def step_times(jobs, seconds):
    """A shared host's speed moves within a tenth of a second, so the turns are short, and a round's are neighbours."""
    times, end = collections.defaultdict(list), time.monotonic() + seconds
    while time.monotonic() < end or len(times[jobs[0][0]]) < 4:
        for neighbours in jobs:
            for job in random.sample(neighbours, len(neighbours)):
                times[job].append(statistics.mean(job.steps(TURN)))
    return times


def survivors(rounds, measure):
    """A round that fails keeps what it has, and is measured no further."""
    for each in rounds:
        try:
            measure(*each)
        except (AssertionError, OSError) as failure:
            each.results["a round"] = {"failed": str(failure)}
    return [each for each in rounds if "a round" not in each.results]


class Cycle(Overhead):
    def start_round(self, workload):
        if workload in PROGRAMS:
            command = command_of(workload, "bench")
        else:
            command = [compiled("steps")] if workload in NATIVE else [*python_job("torch_workload.py", "triton"), workload, "bench"]
        floor = {"CUDA_INJECTION64_PATH": cupti_library("floor"), "FLOOR_SWITCHES": self.directory}
        log = self.directory / f"log-{os.urandom(4).hex()}"
        starts = (self.spawn, {}), (self.spawn, floor), (self.injected, {"PCSAMP_LOG": log})
        return Round(*(Standing(start(*command, env=env, stdin=subprocess.PIPE), workload, log) for start, env in starts), {})

    def state_of(self, job):
        return self.process(job)["state"]

    def has_attached(self, job):
        process = self.process(job)
        self.assertNotIn("could not attach", process["note"])
        return process["state"] == "collecting"

    def steps_through_attach(self, job, *options):
        start = self.spawn(PCSAMPCTL, "start", *options, "--pid", job.pid)
        steps = job.steps_until(lambda: start.poll() is not None and (start.returncode or self.has_attached(job)))
        self.finish(start)
        return steps

    def follow_period(self, job, seconds):
        """The capture runs on to its cycle's end."""
        job.steps(BRACKET)
        before = job.steps(TIMED)
        cycle, remaining = fresh_cycle(seconds)
        limit = "--max-overhead", "1", "--duty", f"{cycle - 1}ms/{cycle}ms", "--duration", f"{remaining - 300}ms"
        period = self.steps_through_attach(job, *CONTINUOUS, *limit, "--name", f"limit-{job.pid}")
        period += job.steps_until(lambda: self.state_of(job) in ("resting", "dormant")) + job.steps(TIDYING)
        lost = sum(period) - len(period) * statistics.mean(before + job.steps(TIMED))
        counters = self.counters(f"limit-{job.pid}")
        self.assertGreater(counters["samples_taken"], 0)
        # A period that has lost its trace or its sampler would look cheap.
        self.assertFalse({"cupti_failed", "sampler_failed", "sampler_busy"} & self.causes(f"limit-{job.pid}").keys())
        charged, left = counters["overhead_ns"] / 1e9, headroom(job.log)
        # The library rests until the charge is paid.
        paid = max(cycle / 1000, charged / (0.01 - left))
        shares = distance_in_points(*(kernel_shares(self.dump(f"{name}-{job.pid}")) for name in ("limit", "full")))
        return {"shares": shares, "lost": lost, "charged": charged, "headroom": left, "attached": counters["attached_ns"] / 1e9, "cycle": paid}

    def switch_floor(self, job, plain):
        usual = statistics.median(job.steps(BRACKET))
        with socket.socket(socket.AF_UNIX) as switch, switch.makefile() as answers:
            began = time.monotonic()
            switch.connect(f"{self.directory}/floor-{job.pid}")
            self.assertTrue(answers.readline(), "the floor could not attach")
            job.steps(0)
            result = {"attach": time.monotonic() - began - usual, "collecting": beside(plain, lambda: warm_steps(job))}
            switch.shutdown(socket.SHUT_WR)
            self.assertGreater(min(map(int, answers.readline().split()), default=0), 0, "the floor has collected nothing")
        return result

    def compare_at_rest(self, rounds, seconds):
        """Cores differ in speed, so the main threads share one meanwhile, and all others, such as autograd's, a second."""
        jobs, cores = [each[:3] for each in rounds], os.sched_getaffinity(0)
        pinned = [job for neighbours in jobs for job in neighbours if job.workload != FORKING]
        for job in pinned:
            job.pin({max(cores)}, {min(cores)})
        times = step_times(jobs, seconds)
        for job in pinned:
            job.pin(cores, cores)
        for plain, floor, ours, results in rounds:
            results["plain"] = {"step": statistics.median(times[plain])}
            for arm, job in ("floor", floor), ("limit", ours):
                results[arm]["rest"] = statistics.median(step / other for step, other in zip(times[job], times[plain]))

    def trace_fully(self, job):
        """Returns by how much the attach lengthens a step."""
        job.steps(BRACKET)
        steps = self.steps_through_attach(job, *FULL_TRACE, "--name", f"full-{job.pid}") + job.steps(TIMED)
        self.ctl("stop", f"full-{job.pid}")
        self.await_state(job.process, "dormant")
        return max(steps) - statistics.median(steps)

    def collect_without_limit(self, job, plain):
        def timed():
            self.ctl("start", *CONTINUOUS, "--pid", job.pid)
            job.steps(WARM_UP)
            return self.time_steps("continuous", job, job.workload, TIMED)[0]

        ratio = beside(plain, timed)
        self.confirm("continuous", job)
        self.await_state(job.process, "dormant")
        return ratio

    def start_torch_profiler(self, job, plain):
        usual, began = statistics.median(job.steps(BRACKET)), time.monotonic()
        job.run("torch.profiler", 0)
        return {"attach": time.monotonic() - began - usual, "collecting": beside(plain, lambda: job.steps(TIMED))}

    def measure_period(self, seconds, plain, floor, ours, results):
        """A job has only one first period, so the one that is timed follows another attach."""
        results["continuous"] = {"attach": self.trace_fully(ours)}
        results["floor"] = self.switch_floor(floor, plain)
        results["limit"] = self.follow_period(ours, seconds)

    def measure_without_limit(self, plain, floor, ours, results):
        self.finish_captures()
        results["continuous"]["collecting"] = self.collect_without_limit(ours, plain)
        # It is never stopped, so it gets the floor's process last.
        if floor.workload not in WITHOUT_TORCH:
            results["torch.profiler"] = self.start_torch_profiler(floor, plain)

    def run_workload(self, workload, options, out):
        rounds = [self.start_round(workload) for _ in range(options.rounds)]
        jobs = [job for each in rounds for job in each[:3]]
        with concurrent.futures.ThreadPoolExecutor(len(jobs)) as pool:
            list(pool.map(lambda job: job.run(workload, 0, START_LIMIT), jobs))
            if sound := survivors(rounds, functools.partial(self.measure_period, options.cycle)):
                self.compare_at_rest(sound, options.rest)
                survivors(sound, self.measure_without_limit)
            list(pool.map(self._reap, (job.process for job in jobs)))
        self.finish_captures()
        for each in rounds:
            name = os.urandom(4).hex()
            for arm, result in each.results.items():
                print(json.dumps({"round": name, "arm": arm, "workload": workload, **result}), file=out, flush=True)
