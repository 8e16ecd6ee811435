"""What the hardware tests share."""

import collections
import contextlib
import importlib.util
import os
import pathlib
import re
import shutil
import signal
import statistics
import subprocess
import sys
import time
import unittest

from pprof import Samples
from product import PATIENCE, ROOT, ProductTest

JOBS = ROOT / "tests/gpu/jobs"
HOTSPOTS = ROOT / "examples/hotspots"
# The seconds after a first detach in which the library makes huge pages.
TIDYING = 1
# There a job stands for DCGM, which takes no lock of ours.
BEYOND_THE_LOCK = "unshare", "--net"


def built(name, command):
    """Builds it once for all suites; `command` takes the output's path."""
    path = pathlib.Path(os.environ["PCSAMP_GPU_JOBS"]) / name
    if not path.exists():
        subprocess.run(command(path), check=True)
    return path


def hotspots(*options):
    return built(
        "hotspots" + re.sub(r"\W", "", "".join(options))[-40:],
        lambda path: [HOTSPOTS / "build", path, "-arch=native", *options],
    )


def compiled(name, options=()):
    nvcc = [os.environ["NVCC"], "-std=c++17", "-arch=native", "-lineinfo", JOBS / f"{name}.cu"]
    return built(name + "".join(options), lambda path: [*nvcc, *(options or ["-lcuda"]), "-o", path])


def shapes(*options):
    return compiled("shapes", options)


def endless(*options):
    return compiled("endless", options)


def callers():
    return compiled("callers")


def python_job(name, module):
    if not importlib.util.find_spec(module):
        raise unittest.SkipTest(f"{module} is not installed")
    return sys.executable, "-X", "faulthandler", JOBS / name


def program(name, module, *arguments):
    """One of the programs that are made of other people's code."""
    return *python_job(ROOT / "tests/gpu/programs" / name, module), *arguments


def planted(*sources):
    """The file and line of each kernel's "hot:" mark."""
    return {
        mark[1]: (source.name, str(number))
        for source in sources
        for number, line in enumerate(source.read_text().splitlines(), 1)
        if (mark := re.search(r" hot: (\w+)$", line))
    }


def by_kernel(profile):
    kernels = {}
    for sample in profile:
        if sample.stack[-1].startswith("[gpu:kernel"):
            kernels.setdefault(sample.stack[-1], Samples()).append(sample)
    return kernels


def kernel_shares(profile):
    times = collections.Counter({kernel: samples.total() for kernel, samples in by_kernel(profile).items()})
    return collections.Counter({kernel: 100 * ns / times.total() for kernel, ns in times.items()})


def distance_in_points(shares, reference):
    """The largest among the reference's ten hottest kernels."""
    return max(abs(shares[kernel] - share) for kernel, share in reference.most_common(10))


def hottest_line(samples):
    return samples.by("gpu_src_file", "gpu_src_line").most_common(1)[0][0]


def mean_step(*answers):
    return sum(answer["total"] for answer in answers) / sum(answer["steps"] for answer in answers)


def fresh_cycle(seconds):
    """Cycles follow the wall clock. This one has about that length, and has just begun near a whole second, as the default's do.

    Returns its length and what is left of it, in milliseconds.
    """
    now = int(time.time() * 1000)
    fresh = (cycle for cycle in range(int(seconds * 980), int(seconds * 1020)) if now % cycle < 1500)
    cycle = min(fresh, key=lambda cycle: (now % cycle - now) % 1000)
    return cycle, cycle - now % cycle


def report(text):
    for line in str(text).splitlines():
        print(f"# {line}", flush=True)


def _hung(*_):
    raise TimeoutError("the watchdog ended this test")


class HardwareTest(ProductTest):
    def setUp(self):
        super().setUp()
        signal.signal(signal.SIGALRM, _hung)
        signal.alarm(4 * PATIENCE)
        self.addCleanup(signal.alarm, 0)

    @classmethod
    @contextlib.contextmanager
    def outside_a_suite(cls):
        """For a benchmark, which has no watchdog."""
        self = cls()
        self.setUp()
        signal.alarm(0)
        try:
            yield self
        finally:
            self.doCleanups()

    def waiting_job(self, *command, env=()):
        """An injected job that has said "ready", and runs until its input ends."""
        job = self.injected(*command, stdin=subprocess.PIPE, env=env)
        if job.stdout.readline() != "ready\n":
            self.fail(self.finish(job).out)
        return job

    def hold_outside(self, *run):
        """A job that has the sampler, under a `pcsampctl run` with a daemon of its own."""
        job = self.spawn(*run, endless(), "one-stream", stdin=subprocess.PIPE, env={"PCSAMP_SOCKET": ""})
        self.assertEqual(job.stdout.readline(), "ready\n")
        return job

    def suspend_when_ready(self, job):
        if job.stdout.readline() != "ready\n":
            self.fail(job.stderr.read())
        self.suspend(job)

    def on_one_core(self, job):
        """Waits until it is ready, and suspends it. Cores differ in speed, so jobs that are compared share one."""
        self.suspend_when_ready(job)
        for task in os.listdir(f"/proc/{job.pid}/task"):
            name = pathlib.Path(f"/proc/{job.pid}/task/{task}/comm").read_text()
            if int(task) == job.pid or name == "endless\n":
                os.sched_setaffinity(int(task), {max(os.sched_getaffinity(0))})
        return job

    def best_step(self, job, seconds=0.004):
        """A turn of a job that is suspended before and afterwards."""
        job.send_signal(signal.SIGCONT)
        best = self.pace(job, seconds)["best"]
        self.suspend(job)
        return best

    def settle(self, jobs):
        """Lets suspended jobs run while the library tidies up after a capture."""
        for job in jobs:
            job.send_signal(signal.SIGCONT)
        time.sleep(TIDYING)
        for job in jobs:
            self.suspend(job)

    def speed_ratio(self, jobs, plain, seconds, turn):
        """Returns the ratio of the times that `turn` gives for the two kinds, and its standard error.

        A shared host's speed moves by several percent within a tenth of a second. So the jobs
        take many short turns, and each turn is held against its neighbour's. A turn must
        outlast the work that the job before has left on the GPU, and then hold a whole step.
        """
        ratios, end = [[] for _ in jobs], time.monotonic() + seconds
        while time.monotonic() < end or len(ratios[0]) < 4:
            for found, pair in zip(ratios, zip(jobs, plain)):
                times = {job: turn(job) for job in (pair[::-1] if len(found) % 2 else pair)}
                found.append(times[pair[0]] / times[pair[1]])
        # Processes also differ for good, which only several pairs can show.
        samples = list(map(statistics.median, ratios)) if len(jobs) > 1 else ratios[0]
        return statistics.median(samples), statistics.stdev(samples) / len(samples) ** 0.5

    def graph_job(self, microseconds, env=()):
        return self.waiting_job(endless(), "graph-replays", microseconds, env={"CUBIN": endless("-cubin"), **dict(env)})

    def pace(self, job, seconds=0.5):
        self.ask(job)
        time.sleep(seconds)
        return self.ask(job)

    def keep(self, profile, name):
        if folder := os.environ.get("PCSAMP_GPU_KEEP"):
            shutil.copy(profile.path, f"{folder}/{name}.pb.gz")

    def ask(self, job, line=""):
        """Sends a line, and returns the numbers of the answer by their names."""
        print(line, file=job.stdin, flush=True)
        words = job.stdout.readline().split()
        self.assertTrue(words, "the job has ended")
        return dict(zip(words[::2], map(float, words[1::2])))

    def release(self, job):
        job.stdin.close()
        self.assertRegex(self.finish(job).out, r"ran \d+")
        return job

    def assertHealthy(self, profile):
        self.assertEqual(profile.anomalies, [])
        self.assertGreater(profile.total("samples"), 0)

    def assertCountsEveryRun(self, profile):
        ran = sum(map(int, re.findall(r"^ran (\d+)", profile.out, re.M)))
        self.assertGreater(ran, 0)
        self.assertEqual(profile.of_kernel("work").total("executions"), ran)
