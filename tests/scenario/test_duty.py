"""Captures that follow the clock: --duty, --duration and --delay."""

import time

import tap
from product import CONTINUOUS, SERIALIZED, wait_for
from simulated import PLAIN, RIGGED, SET_UP, SimulatedTest

BUSY = f"thread {PLAIN} count=forever gap_us=2000"
DAY = 86400


class Duty(SimulatedTest):
    def setUp(self):
        super().setUp()
        self.start_daemon()

    def test_periods_follow_the_wall_clock_and_nothing_is_scaled(self):
        now = int(time.time())
        jobs = [self.waiting_job(f"context {gpu}", SET_UP[1], f"step-clock {DAY - now % DAY + 7200}", env=RIGGED) for gpu in (0, 1)]
        self.ctl("start", *CONTINUOUS, "--duty", "1h/24h")
        for job in jobs:
            self.await_state(job, "resting")
        self.assertEqual(self.causes(), {})
        for _ in range(2):
            for job in jobs:
                self.tell(job, "launch - unseen", f"step-clock {DAY - 7200}")
            for job in jobs:
                self.await_state(job, "collecting")
                self.tell(job, "launch - seen count=3")
                self.health()
                self.tell(job, "step-clock 7200")
                self.await_state(job, "resting")
                wait_for(lambda: self.say(job, "subscribe") == 0, "the detach")
                self.tell(job, "unsubscribe")
        self.ctl("stop")
        profile, counters = self.dump(), self.counters()
        self.assertEqual((profile.total("executions"), profile.of_kernel("seen").total()), (12, 12000))
        self.assertIn("tier: continuous, traced, a sample every 2^18 cycles, for 3600000 ms in every 86400000 ms", profile.comments)
        self.assertTrue(0 < counters["attached_ns"] < counters["selected_ns"], counters)

    def test_many_periods_in_each_tier(self):
        for options in CONTINUOUS, SERIALIZED, ():
            self.ctl("start", *options, "--duty", " 0.2 S / 500MS ")
            job = self.waiting_job(*SET_UP, BUSY)
            awaited = "samples_received" if options else "executions_received"
            wait_for(lambda: self.calls(job, "Subscribe_v2")[0] >= 3 and self.counters()[awaited], "three periods")
            self.release(job)
            self.ctl("stop")
            profile, ledger = self.dump(), self.ledger()
            self.assertEqual(profile.anomalies, [])
            self.assertLess(profile.total("executions"), ledger["executions"])
            self.assertEqual(profile.total("samples"), ledger["samples"]["generated"])
            counters = self.counters()
            self.assertIn(f"attached {100 * counters['attached_ns'] / counters['selected_ns']:.1f}%", profile.summary)

    def test_another_duty_is_another_setting(self):
        job = self.waiting_job(*SET_UP)
        self.ctl("start", "--duty", "1s/2s")
        self.assertIn("for 1000 ms in every 2000 ms", self.ctl("start").err)
        self.release(job)

    def test_a_capture_ends_by_itself(self):
        job = self.waiting_job(*SET_UP, BUSY)
        self.ctl("start", *CONTINUOUS, "--duration", "2s")
        wait_for(lambda: self.status()["captures"][0]["state"] == "stopped", "its end")
        self.await_state(job, "dormant")
        self.assertGreaterEqual(self.status()["captures"][0]["duration_ns"], 2 * 10**9)
        self.assertEqual(self.causes(), {})

    def test_run_skips_a_warm_up_and_writes_when_its_time_is_over(self):
        options = *CONTINUOUS, "--delay", "2s", "--duration", "2s", "--record", "stream"
        run = self.waiting_run(options, *SET_UP, "launch - warm")
        early = self.status()["captures"][0]["state"] == "waiting"
        self.tell(run, BUSY)
        self.await_log(run, "the capture has ended and gpu.pb.gz is written")
        wait_for(lambda: self.status()["processes"][0]["state"] == "dormant", "the detach")
        self.tell(run, "launch - late")
        profile = self.read_profile(self.release(run))
        self.assertEqual((profile.anomalies, set(profile.by("gpu_src_status"))), ([], {"resolved"}))
        self.assertEqual(profile.of_kernel("late") + (profile.of_kernel("warm") if early else []), [])
        replayed = self.read_profile(self.ctl("replay", "stream", "-o", "again"), "again")
        self.assertEqual(list(replayed), list(profile))

    def test_a_job_that_ends_within_the_delay(self):
        profile = self.simulate(*SET_UP, PLAIN, options=["--delay", "1h"])
        self.assertEqual(profile, [])
        self.assertIn("shorten --delay", profile.err)


if __name__ == "__main__":
    tap.main()
