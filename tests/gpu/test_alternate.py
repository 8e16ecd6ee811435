"""By default, short kernels have the lines that they have without a trace."""

import itertools
import signal
import statistics
import time

import tap
from hardware import HardwareTest, by_kernel, endless, report, shapes
from pprof import Samples
from product import CONTINUOUS, FULL_TRACE, NO_TRACE, wait_for
from real_programs import CHOSEN, PROGRAMS, suspended_programs

# With fewer, chance alone moves the shares by more than the bound.
SAMPLES_MIN = 4000
# Of a kernel whose lines vary. With 8, chance alone exceeds the bound one time in ten.
RUNS = 24


def distance(one, other):
    """The total variation distance between two kernels' shares by line."""
    a, b = (samples.by("gpu_src_file", "gpu_src_line") for samples in (one, other))
    return sum(abs(a[line] / a.total() - b[line] / b.total()) for line in a | b) / 2


class Alternate(HardwareTest):
    def capture(self, job, options, seconds):
        self.ctl("start", *options, "--pid", job.pid)
        wait_for(lambda: self.counters()["samples_received"], "samples")
        time.sleep(seconds)
        self.ctl("stop")
        self.await_state(job, "dormant")
        self.assertHealthy(profile := self.dump())
        return profile

    def compare(self, name, reference, full, profile):
        """Returns the distances of the kernels with lines that take 10 us to 1 ms, and have 1% of the samples."""
        self.keep(profile, f"lines-{name}")
        untraced, traced, found = map(by_kernel, (reference, full, profile))
        distances = []
        report(f"{name}: {profile.summary}")
        for kernel, samples in traced.items():
            microseconds = samples.total("ns") / max(samples.total("executions"), 1) / 1000
            if samples.by("gpu_src_status")["resolved"] >= max(SAMPLES_MIN, full.total("samples") / 100) and 10 <= microseconds <= 1000:
                distances.append(distance(found[kernel], untraced[kernel]))
                report(f"  {kernel[12:60]}, {microseconds:.0f} us: {distances[-1]:.4f}, and {distance(samples, untraced[kernel]):.4f} under --full-trace")
                if distances[-1] > 0.04:
                    report("\n".join(str(each[kernel].by("gpu_src_line", "gpu_pc_untraced").most_common(8)) for each in (found, untraced)))
        self.assertLess(max(distances, default=0), 0.05)
        return distances

    def compare_captures(self, name, job):
        return self.compare(name, *(self.capture(job, options, seconds) for options, seconds in ((NO_TRACE, 1), (FULL_TRACE, 0.6), (CONTINUOUS, 1.5))))

    def test_short_kernels_have_their_untraced_lines(self):
        self.start_daemon()
        for shape in ("paced", 11), ("paced", 100), ("paced", 400), ("threads",), ("graph-replays", 20):
            job = self.waiting_job(endless(), *shape, env={"CUBIN": endless("-cubin")})
            with self.subTest(shape):
                self.assertTrue(self.compare_captures("-".join(map(str, shape)), job))
            self.release(job)

    def test_each_phase_of_a_run_has_its_time_and_its_untraced_lines(self):
        profiles = [self.profile(options, shapes(), "phases") for options in (NO_TRACE, FULL_TRACE, CONTINUOUS)]
        self.assertHealthy(profiles[-1])
        self.assertEqual(len(self.compare("phases", *profiles)), 3)
        self.assertEqual(sum(sample.executions for sample in profiles[-1] if "phase<3>" in sample.stack[-1]), 3)

    def test_a_kernel_whose_lines_vary_has_its_untraced_ones_over_several_runs(self):
        """Its warps starve each other, so that even two untraced runs can differ by more than the bound."""
        signal.alarm(0)
        runs = [[self.profile(options, shapes(), "one-phase", 12, steps).with_pc() for options, steps in ((NO_TRACE, 32), (CONTINUOUS, 64))] for _ in range(RUNS)]
        untraced, found = zip(*runs)
        pooled = distance(*(Samples(itertools.chain(*kind)) for kind in (untraced, found)))
        alone, beside = (statistics.median(itertools.starmap(distance, pairs)) for pairs in (itertools.combinations(untraced, 2), itertools.product(untraced, found)))
        report(f"{RUNS} runs together: {pooled:.4f}; the median for single runs: {beside:.4f}, and {alone:.4f} between untraced ones")
        self.assertEqual({label for samples in found for label in samples.values("gpu_pc_untraced")}, {"true"})
        self.assertLess(pooled, 0.05)

    def test_real_programs_have_their_untraced_lines(self):
        signal.alarm(0)
        self.start_daemon()
        compared = 0
        for name, job in suspended_programs(self, [name for name in CHOSEN if PROGRAMS[name][1]]).items():
            job.send_signal(signal.SIGCONT)
            with self.subTest(name):
                compared += len(self.compare_captures(name, job))
            self.release(job)
        self.assertGreater(compared, 0)


if __name__ == "__main__":
    tap.main()
