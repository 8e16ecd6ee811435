"""Programs made of other people's code run as they do alone, and give samples and lines."""

import concurrent.futures
import functools
import itertools
import math
import os
import pathlib
import re
import signal
import statistics
import subprocess
import time

import tap
from cycling import UNSERIALIZED, CyclingTest
from hardware import HardwareTest, mean_step, report
from pprof import Samples
from product import CONTINUOUS, PCSAMPCTL, wait_for
from real_programs import CHOSEN, PROGRAMS, command_of

LLAMA_RUNS = int(os.environ.get("PCSAMP_GPU_LLAMA_RUNS", 10))
# Two plain processes of a launch-bound program differ by up to 5%, so these have several pairs.
LAUNCH_BOUND = {"generate": 6, "convnet": 6, "llama-eager": 4}
RUNS = [name for name in CHOSEN for _ in range(LLAMA_RUNS if "llama" in name else 1)]


def results_of(output):
    return [float(word) for word in output.split("results")[1].split()]


def small_pages_mib(jobs):
    """The median of the memory whose page tables a fork copies entry by entry."""

    def mib(job):
        kib = dict(re.findall(r"(\w+): +(\d+) kB", pathlib.Path(f"/proc/{job.pid}/smaps_rollup").read_text()))
        return (int(kib["Anonymous"]) - int(kib["AnonHugePages"])) / 1024

    return statistics.median(map(mib, jobs))


class Lines:
    def assertHasSamplesAndLines(self, profile, name):
        self.assertHealthy(profile)
        kernels = Samples(s for s in profile if s.stack[-1].startswith("[gpu:kernel"))
        in_python = Samples(s for s in kernels if any("step" in frame or "main" in frame for frame in s.stack[:-2]))
        statuses = profile.by("gpu_src_status")
        sampled = kernels.with_pc().total() / kernels.total()
        self.assertGreater(sampled, 0.9)
        self.assertGreater(in_python.total(), 0)
        self.assertGreaterEqual(statuses["resolved"], PROGRAMS[name][1])
        return f"{sampled:.1%} of the kernels' time has samples; {dict(statuses)}"


class Whole(Lines, HardwareTest):
    def check_run(self, name, run, path, expected, output=None):
        profile = self.read_profile(self.finish(run), path)
        self.keep(profile, name)
        for found, plain in zip(results_of(output or run.out), expected, strict=True):
            # Two plain runs of Llama differ in the fifth digit.
            self.assertTrue(math.isclose(found, plain, rel_tol=2e-4), (found, plain))
        return self.assertHasSamplesAndLines(profile, name)

    def test_run_gives_the_plain_results(self):
        signal.alarm(0)
        plain = {name: self.spawn(*command_of(name, "run")) for name in CHOSEN}
        expected = {name: results_of(self.finish(process).out) for name, process in plain.items()}
        # Up to four import their modules, while one has the GPU.
        started = []
        for number, name in enumerate(RUNS):
            while len(started) < min(number + 5, len(RUNS)):
                command = command_of(RUNS[len(started)], "run")
                started.append(self.spawn(PCSAMPCTL, "run", *CONTINUOUS, "-o", len(started), "--", *command, env={"GPU_TURN": self.directory / "turn"}))
            with self.subTest(name, number=number):
                report(f"{name}: {self.check_run(name, started[number], str(number), expected[name])}")

    def take_a_turn(self, run, pid):
        wait_for(lambda: self.ask(run) and self.holders() == [pid] and not any(lease["waiting"] for lease in self.status()["leases"]), "its turn")
        end = time.monotonic() + 0.9
        while time.monotonic() < end:
            self.ask(run)

    def test_runs_that_share_the_gpu(self):
        """Eight at a time start and compile together, and then each gets the sampler."""
        signal.alarm(0)
        self.start_daemon("--lease-time", "2s")
        plain = {name: self.spawn(*command_of(name, "run")) for name in CHOSEN}
        expected, groups = {}, math.ceil(len(RUNS) / 8)
        for first in range(groups):
            runs = {
                number: self.spawn(PCSAMPCTL, "run", *CONTINUOUS, "-o", number, "--", *command_of(RUNS[number], "share"), stdin=subprocess.PIPE)
                for number in range(first, len(RUNS), groups)
            }
            outputs = {number: (run.stdout.readline(), run.stdout.readline()) for number, run in runs.items()}
            expected = expected or {name: results_of(self.finish(process).out) for name, process in plain.items()}
            for number, run in runs.items():
                with self.subTest(RUNS[number], number=number):
                    self.assertTrue(outputs[number][1], "it has ended")
                    self.take_a_turn(run, int(outputs[number][1]))
                run.stdin.close()
            for number, run in runs.items():
                with self.subTest(RUNS[number], number=number):
                    name = RUNS[number]
                    report(f"{name}: {self.check_run(name, run, str(number), expected[name], outputs[number][0])}")


class Served(Lines, CyclingTest):
    def whole_epoch(self, job):
        """A turn of the convnet, with the one step that forks its workers. These need cores of their own."""
        os.sched_setaffinity(job.pid, os.sched_getaffinity(0))
        job.send_signal(signal.SIGCONT)
        self.ask(job)
        answers = [self.ask(job) for _ in range(8)]
        self.suspend(job)
        return mean_step(*answers)

    def cycle_and_compare(self, name, jobs, plain):
        seconds, turn = (12, self.best_step) if name in LAUNCH_BOUND else (1, functools.partial(self.best_step, seconds=0.1))
        ratios = {"dormant": self.speed_ratio(jobs, plain, seconds, turn)}
        job = jobs[-1]
        job.send_signal(signal.SIGCONT)
        with self.subTest("cycles"):
            self.cycle(job, 40, UNSERIALIZED, settling=3 if name == "convnet" else 0.2)
        self.suspend(job)
        for each in jobs:
            each.send_signal(signal.SIGCONT)
            self.ctl("start", *CONTINUOUS, "--pid", each.pid)
            self.await_state(each, "collecting")
            self.pace(each, 0.5 if each is job else 0.1)
            self.ctl("stop")
            self.await_state(each, "dormant")
            self.suspend(each)
        self.settle(jobs + plain)
        if name in LAUNCH_BOUND:
            grown = small_pages_mib(jobs) - small_pages_mib(plain)
            report(f"{grown:.0f} MiB more in small pages")
            with self.subTest("memory"):
                self.assertLess(grown, 64)
        ratios["after the captures"] = self.speed_ratio(jobs, plain, seconds, turn)
        if name == "convnet":
            ratios["whole epochs"] = self.speed_ratio(jobs, plain, 24, self.whole_epoch)
        job.send_signal(signal.SIGCONT)
        report("; ".join(f"{when}: {ratio:.4f} of plain, with a standard error of {error:.4f}" for when, (ratio, error) in ratios.items()))
        report(self.assertHasSamplesAndLines(self.dump(), name))
        if name in ("generate", "decode"):
            self.assertGreater(self.ask(job, "profile")["events"], 10)
        self.release(job)
        # These are too noisy to prove the bound, which test_running.py does on empty kernels.
        self.assertLess(max(ratio - 3 * error for ratio, error in ratios.values()), 1.01)

    def test_late_attaches_leave_results_and_speed_as_they_were(self):
        signal.alarm(0)
        # All of them at once need more than an H100's memory.
        for names in filter(None, (CHOSEN[::2], CHOSEN[1::2])):
            self.serve_and_compare(names)

    def serve_and_compare(self, names):
        pairs = {
            name: [[start(*command_of(name, "serve"), stdin=subprocess.PIPE) for _ in range(LAUNCH_BOUND.get(name, 1))] for start in (self.injected, self.spawn)]
            for name in names
        }
        everyone = [job for pair in pairs.values() for job in itertools.chain(*pair)]
        with concurrent.futures.ThreadPoolExecutor(len(everyone)) as pool:
            list(pool.map(self.on_one_core, everyone))
        for name, pair in pairs.items():
            with self.subTest(name):
                report(name)
                try:
                    self.cycle_and_compare(name, *pair)
                except Exception as error:
                    report(error)
                    raise
                finally:
                    for job in itertools.chain(*pair):
                        job.kill()
                        job.wait()
                    self.spawn(PCSAMPCTL, "stop").wait()


if __name__ == "__main__":
    tap.main()
