"""Programs made of other people's code run as they do alone, and give samples and lines."""

import math
import os
import signal
import subprocess
import time

import tap
from cycling import UNSERIALIZED, CyclingTest
from hardware import HardwareTest, program, report
from pprof import Samples
from product import CONTINUOUS, PCSAMPCTL

LLAMA_RUNS = int(os.environ.get("PCSAMP_GPU_LLAMA_RUNS", 10))
# The command, and whether any of its kernels was built with line information.
PROGRAMS = {
    "llama-eager": (("llama.py", "transformers", "eager"), False),
    "llama-compiled": (("llama.py", "transformers", "default"), True),
    "llama-graphs": (("llama.py", "transformers", "reduce-overhead"), True),
    "generate": (("generate.py", "transformers"), False),
    "decode": (("decode.py", "transformers"), True),
    "convnet": (("convnet.py", "timm"), False),
    "flax": (("flax_attention.py", "flax"), False),
    "cupy": (("cupy_filter.py", "cupy"), True),
    "numba": (("numba_paths.py", "numba"), True),
}
CHOSEN = [name for name in PROGRAMS if name in os.environ.get("PCSAMP_GPU_PROGRAMS", " ".join(PROGRAMS)).split()]


def command_of(name, manner):
    return program(*PROGRAMS[name][0], manner)


def results_of(process):
    return [float(word) for word in process.out.split("results")[1].split()]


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
    def check_run(self, name, run, path, expected):
        profile = self.read_profile(self.finish(run), path)
        self.keep(profile, name)
        for found, plain in zip(results_of(run), expected, strict=True):
            # Two plain runs of Llama differ in the fifth digit.
            self.assertTrue(math.isclose(found, plain, rel_tol=2e-4), (found, plain))
        return self.assertHasSamplesAndLines(profile, name)

    def test_run_gives_the_plain_results(self):
        signal.alarm(0)
        plain = {name: self.spawn(*command_of(name, "run")) for name in CHOSEN}
        expected = {name: results_of(self.finish(process)) for name, process in plain.items()}
        # Up to four import their modules, while one has the GPU.
        wanted = [name for name in CHOSEN for _ in range(LLAMA_RUNS if "llama" in name else 1)]
        started = []
        for number, name in enumerate(wanted):
            while len(started) < min(number + 5, len(wanted)):
                command = command_of(wanted[len(started)], "run")
                started.append(self.spawn(PCSAMPCTL, "run", *CONTINUOUS, "-o", len(started), "--", *command, env={"GPU_TURN": self.directory / "turn"}))
            with self.subTest(name, number=number):
                report(f"{name}: {self.check_run(name, started[number], str(number), expected[name])}")


class Served(Lines, CyclingTest):
    def best_steps(self, job):
        return [self.pace(job, 0.4)["best"] for _ in range(3)]

    def cycle_and_compare(self, name, job):
        before = self.best_steps(job)
        self.cycle(job, 16 if name == "convnet" else 80, UNSERIALIZED)
        self.ctl("start", *CONTINUOUS, "--pid", job.pid)
        self.pace(job, 1)
        self.ctl("stop")
        time.sleep(1)
        after = self.best_steps(job)
        report(f"best steps: {' '.join(f'{ms:.3f}' for ms in before)} ms before, {' '.join(f'{ms:.3f}' for ms in after)} ms after")
        report(self.assertHasSamplesAndLines(self.dump(), name))
        if PROGRAMS[name][0][1] in ("transformers", "timm"):
            self.assertGreater(self.ask(job, "profile")["events"], 10)
        self.release(job)
        self.assertLess(min(after), 1.01 * max(before))

    def test_late_attaches_leave_results_and_speed_as_they_were(self):
        signal.alarm(0)
        jobs = {name: self.injected(*command_of(name, "serve"), stdin=subprocess.PIPE) for name in CHOSEN}
        ready = [job.stdout.readline() == "ready\n" and not self.suspend(job) for job in jobs.values()]
        for is_ready, (name, job) in zip(ready, jobs.items()):
            with self.subTest(name):
                report(name)
                self.assertTrue(is_ready, is_ready or job.stderr.read())
                job.send_signal(signal.SIGCONT)
                try:
                    self.cycle_and_compare(name, job)
                finally:
                    job.kill()
                    self.spawn(PCSAMPCTL, "stop").wait()


if __name__ == "__main__":
    tap.main()
