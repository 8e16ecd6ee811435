"""Under --max-overhead 1, a job loses at most 1% of a cycle, and its kernels have a full trace's shares."""

import signal
import time

import tap
from hardware import TIDYING, HardwareTest, distance_in_points, endless, fresh_cycle, kernel_shares, mean_step, python_job, report
from product import CONTINUOUS, FULL_TRACE, wait_for
from real_programs import CHOSEN, suspended_programs

CYCLE, ALLOWANCE = 300, 3
WINDOW = 1.5


class Limit(HardwareTest):
    def setUp(self):
        super().setUp()
        self.start_daemon()

    def watch_period(self, job, windows):
        """Returns the job's answers and the counters after each window, and whether the period is over."""
        answers, counters = [], []
        self.ctl("start", *CONTINUOUS, "--max-overhead", "1", "--pid", job.pid)
        self.await_state(job, "collecting")
        while len(answers) < windows and self.process(job)["state"] != "resting":
            time.sleep(WINDOW)
            answers.append(self.ask(job))
            counters.append(self.counters())
        return answers, counters, self.process(job)["state"] == "resting"

    def distance_from_a_full_trace(self, job, shares):
        self.ctl("start", *FULL_TRACE, "--pid", job.pid)
        wait_for(lambda: self.counters()["executions_received"], "records")
        time.sleep(1.5)
        self.ctl("stop")
        return distance_in_points(shares, kernel_shares(self.dump()))

    def check(self, name, job, windows):
        """A period that outlasts the windows is taken to go on as in the last, until the library would end it."""
        before = self.pace(job, 1)
        answers, counters, over = self.watch_period(job, windows)
        self.ctl("stop")
        self.await_state(job, "dormant")
        time.sleep(TIDYING)
        answers.append(self.ask(job))
        charged, limited = self.counters()["overhead_ns"] / 1e9, kernel_shares(self.dump())
        after = self.pace(job, 1)
        losses = [(answer["total"] - answer["steps"] * mean_step(before, after)) / 1000 for answer in answers]
        paused, estimated = ((counters[-1][name] - counters[-2][name]) / 1e9 for name in ("pause_ns", "overhead_ns"))
        later = 0 if over else (losses[-2] - paused) * min(CYCLE / WINDOW, max(0, ALLOWANCE - charged) / (estimated - paused))
        ratio = CYCLE / (CYCLE - sum(losses) - later)
        off = self.distance_from_a_full_trace(job, limited)
        report(
            f"{name}: {ratio:.4f}; lost {sum(losses):.2f} s in {len(counters)} windows, and {later:.2f} s later; charged {charged:.2f} s; "
            f"in the last, lost {losses[-2] - paused:.3f} s and estimated {estimated - paused:.3f}; "
            f"steps of {mean_step(before):.3f} ms before and {mean_step(after):.3f} after; shares within {off:.2f} points"
        )
        self.assertLessEqual(ratio, 1.01)
        self.assertLess(off, 2)

    def test_small_workloads_keep_within_a_limit(self):
        for shape in ("paced", 0), ("paced", 28), ("paced", 1000, 20), ("graph-replays", 7):
            job = self.waiting_job(endless(), *shape, env={"CUBIN": endless("-cubin")})
            with self.subTest(shape):
                self.check(shape, job, 8 if shape[1] < 10 else 3)
            self.release(job)

    def test_python_workloads_keep_within_a_limit(self):
        for workload in "triton", "torch-gpu", "torch-launch":
            job = self.waiting_job(*python_job("torch_workload.py", "triton"), workload, "serve")
            with self.subTest(workload):
                self.check(workload, job, 4)
            self.release(job)

    def test_a_whole_cycle_of_tiny_kernels(self):
        """A short one leaves less room for the pauses."""
        signal.alarm(0)
        job = self.graph_job(7)
        before = self.pace(job, 3)
        cycle, remaining = fresh_cycle(100)
        ends = time.monotonic() + remaining / 1000
        self.ctl("start", *CONTINUOUS, "--max-overhead", "1", "--duty", f"{cycle - 1000}ms/{cycle}ms", "--pid", job.pid)
        time.sleep(ends - 0.5 - time.monotonic())
        self.ctl("stop")
        self.await_state(job, "dormant")
        during, counters, limited = self.ask(job), self.counters(), kernel_shares(self.dump())
        after = self.pace(job, 3)
        ratio, off = mean_step(during) / mean_step(before, after), self.distance_from_a_full_trace(job, limited)
        report(
            f"a whole cycle: {ratio:.4f}; attached for {counters['attached_ns'] / 1e9:.1f} s and charged {counters['overhead_ns'] / 1e9:.2f} s; "
            f"steps of {mean_step(before):.3f} ms before and {mean_step(after):.3f} after; shares within {off:.2f} points"
        )
        self.release(job)
        self.assertLessEqual(ratio, 1.01)
        self.assertLess(off, 2)

    def test_real_programs_keep_within_a_limit(self):
        signal.alarm(0)
        for name, job in suspended_programs(self, CHOSEN).items():
            job.send_signal(signal.SIGCONT)
            with self.subTest(name):
                self.check(name, job, 3)
            self.release(job)


if __name__ == "__main__":
    tap.main()
