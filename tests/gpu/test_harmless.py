"""Awkward jobs end as they would alone, and what is lost is said."""

import signal
import subprocess
import time

import tap
from hardware import HardwareTest, report, shapes
from product import CONTINUOUS, NO_TRACE, PCSAMPCTL, SERIALIZED

TIERS = {"continuous": CONTINUOUS, "no-trace": NO_TRACE, "serialized": SERIALIZED}


class Harmless(HardwareTest):
    def logging_job(self, *arguments):
        return self.waiting_job(shapes(), *arguments, env={"PCSAMP_LOG": "stderr"})

    def test_without_a_daemon(self):
        job = self.finish(self.injected(shapes(), "steady", 100, 10, env={"PCSAMP_SOCKET": self.socket}))
        self.assertEqual(job.err, "")

    def test_device_reset_and_fork(self):
        for mode in "reset", "fork":
            for options in CONTINUOUS, SERIALIZED:
                with self.subTest(mode=mode, options=options):
                    profile = self.profile(options, shapes(), mode)
                    self.assertHealthy(profile)
                    self.assertCountsEveryRun(profile)

    def test_second_context_leaves_the_first_sampled(self):
        profile = self.profile(CONTINUOUS, shapes(), "two-contexts")
        report(profile.summary)
        self.assertOneAnomaly(profile, "further context")
        self.assertEqual(profile.total("executions"), 300)
        self.assertGreater(profile.total("samples"), 150000)

    def test_exit_with_kernels_queued(self):
        profile = self.profile(CONTINUOUS, shapes(), "no-sync", 1000, 200)
        self.assertHealthy(profile)
        self.assertEqual(profile.total("executions"), 220)

    def test_exit_inside_a_long_kernel(self):
        job = shapes()
        for name, options in TIERS.items():
            with self.subTest(name):
                start = time.monotonic()
                profile = self.profile(options, job, "no-sync", 15_000_000, 1)
                report(f"{name}: ended {time.monotonic() - start:.1f} s after its start, in a 15 s kernel")
                if name == "continuous":
                    self.assertOneAnomaly(profile, "had not finished.*: 1 ")
                    self.assertEqual(profile.total("executions"), 20)

    def test_the_driver_shows_a_kernel_that_gives_no_samples(self):
        options = *TIERS["no-trace"], "--period-log2", "31"
        for microseconds, busy in (15_000_000, True), (1, False):
            profile = self.profile(options, shapes(), "no-sync", microseconds, 1, env={"PCSAMP_LOG": "stderr"})
            self.assertEqual("the sampler stays on" in profile.err, busy, profile.err)

    def test_stop_under_four_launching_threads(self):
        self.start_daemon()
        for name, options in TIERS.items():
            for microseconds, queued in (20, 50), (1000, 200):
                with self.subTest(name, queued=queued):
                    self.ctl("start", *options)
                    job = self.logging_job("threads", microseconds, queued)
                    time.sleep(0.3)
                    self.assertHealthy(self.dump())
                    self.ctl("stop")
                    self.assertHealthy(self.dump())
                    self.await_log(job, "collection has ended")
                    self.release(job)

    def test_stop_during_a_stream_capture(self):
        self.start_daemon()
        self.ctl("start", *CONTINUOUS)
        job = self.logging_job("capturing")
        self.ctl("stop")
        self.assertHealthy(self.dump())
        print(file=job.stdin, flush=True)
        self.await_log(job, "collection has ended")
        self.release(job)

    def test_daemon_killed(self):
        daemon = self.start_daemon()
        self.ctl("start", *CONTINUOUS)
        job = self.logging_job("threads", 100, 20)
        daemon.kill()
        daemon.wait()
        self.await_log(job, "collection has ended")
        self.release(job)

    def test_sigterm_keeps_the_profile(self):
        run = self.spawn(PCSAMPCTL, "run", *CONTINUOUS, shapes(), "threads", 1000, 50, stdin=subprocess.PIPE)
        self.assertEqual(run.stdout.readline(), "ready\n")
        time.sleep(1)
        run.terminate()
        run.wait()
        profile = self.read_profile(self.finish(run, 128 + signal.SIGTERM))
        report(profile.summary)
        self.assertOneAnomaly(profile, "did not flush")
        self.assertGreater(profile.total("executions"), 500)

    def test_a_sampler_held_outside_the_daemon(self):
        first = self.spawn(PCSAMPCTL, "run", *CONTINUOUS, "-o", "first", shapes(), "threads", 1000, 5, stdin=subprocess.PIPE)
        self.assertEqual(first.stdout.readline(), "ready\n")
        second = self.profile(CONTINUOUS, shapes(), "steady", 1000, 10)
        self.release(first)
        report("\n".join([second.summary, *second.anomalies]))
        self.assertRegex("".join(second.anomalies), "in use outside this daemon")
        self.assertHealthy(self.read_profile(first, "first"))


if __name__ == "__main__":
    tap.main()
