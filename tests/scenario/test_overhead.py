"""--max-overhead, in the library and in the daemon. tests/unit/test_overhead.c has its arithmetic."""

import math
import shutil
import time

import tap
from product import CONTINUOUS, NO_TRACE, ROOT, headroom, wait_for
from service import ServiceTest
from simulated import NO_GATE, PLAIN, RIGGED, SET_UP, SimulatedTest
from wire import TIMES, Producer

CYCLE = 300
# At a multiple of this, a job has paid for any period of a test.
AGES = 1024 * CYCLE
BUSY = f"thread {PLAIN} count=forever ns=10000 gap_us=20"


class Library(SimulatedTest):
    def setUp(self):
        super().setUp()
        self.start_daemon()
        self.log = self.directory / "log"
        self.job = self.waiting_job(*SET_UP, f"step-clock {AGES - int(time.time()) % AGES}", env={**RIGGED, "PCSAMP_LOG": self.log})

    def test_a_busy_job_rests_until_a_later_cycle(self):
        for options in CONTINUOUS, NO_TRACE:
            [detaches] = self.calls(self.job, "Finalize")
            self.start(self.job, *options, "--max-overhead", "0.05")
            self.tell(self.job, BUSY)
            self.await_calls(self.job, "Finalize", detaches + 1)
            self.await_state(self.job, "resting")
            self.tell(self.job, "join", "launch - unseen", f"step-clock {AGES}")
            self.await_state(self.job, "collecting")
            self.ctl("stop")
            self.await_state(self.job, "dormant")
            profile, counters = self.dump(), self.counters()
            self.assertEqual((profile.anomalies, profile.of_kernel("unseen")), ([], []))
            self.assertGreater(profile.total("samples"), 0)
            self.assertGreater(counters["overhead_ns"], counters["pause_ns"])
            self.assertEqual(counters["limited_ns"], counters["selected_ns"])
        self.release(self.job)

    def test_a_job_that_launches_all_the_time_leaves_half_for_the_time_between_periods(self):
        self.tell(self.job, f"thread {PLAIN} count=forever ns=1000")
        self.start(self.job, *NO_TRACE, "--max-overhead", "0.04")
        self.await_state(self.job, "resting")
        self.assertEqual(headroom(self.log), 0.0002)
        cycles = 2 ** math.ceil(math.log2(self.counters()["overhead_ns"] / 1e9 / (0.0004 * CYCLE)))
        self.tell(self.job, "join", f"step-clock {3 * cycles * CYCLE}")
        before = self.counters()
        wait_for(lambda: self.counters()["selected_ns"] > before["selected_ns"] + 1_100_000_000, "a decision")
        self.assertEqual(self.calls(self.job, "Subscribe_v2"), [1])
        self.tell(self.job, f"step-clock {cycles * CYCLE}")
        self.await_state(self.job, "collecting")
        self.release(self.job)

    def test_a_cheap_job_stays_attached_from_cycle_to_cycle(self):
        self.start(self.job, "--max-overhead", "50")
        for _ in range(2):
            before = self.counters()["attached_ns"]
            self.tell(self.job, PLAIN, f"step-clock {CYCLE}")
            wait_for(lambda: self.counters()["attached_ns"] > before + 600_000_000, "a decision")
        self.assertEqual(self.calls(self.job, "Subscribe_v2", "Finalize"), [1, 0])
        self.release(self.job)

    def test_a_job_that_cannot_be_detached_is_collected_and_named(self):
        self.start(self.job, "--max-overhead", "0.01")
        self.tell(self.job, "launch - resident unfinished stream=9", BUSY)
        wait_for(lambda: "overhead_unmet" in self.causes(), "the anomaly")
        self.await_state(self.job, "collecting")
        self.tell(self.job, "join", "launch - later", "sync")
        profile = self.dump()
        self.assertEqual(profile.of_kernel("later").total("executions"), 1)
        self.assertRegex(" ".join(profile.anomalies), "collected beyond the limit.*max-overhead to none")
        self.release(self.job)

    def test_a_job_that_cannot_be_attached_is_named(self):
        self.tell(self.job, "launch - resident unfinished stream=9", BUSY)
        self.ctl("start", "--max-overhead", "0.01")
        wait_for(lambda: "overhead_unmet" in self.causes(), "the anomaly")
        self.assertRegex(" ".join(self.dump().anomalies), "did not come to rest for an attach")
        self.tell(self.job, "join", "sync")
        self.release(self.job)

    def test_a_job_without_the_gate_is_told_how_to_stay_attached(self):
        self.release(self.job)
        self.ctl("start", "--max-overhead", "0.01")
        job = self.waiting_job(*SET_UP, BUSY, env={**RIGGED, **NO_GATE})
        self.await_state(job, "resting")
        self.tell(job, "join", f"step-clock {2 * AGES - int(time.time()) % AGES}")
        wait_for(lambda: "attach_declined" in self.causes(), "the anomaly")
        self.assertRegex(" ".join(self.dump().anomalies), "without the gate.*max-overhead of none")
        self.release(job)

    def test_keeping_a_module_counts_in_full(self):
        self.release(self.job)
        self.ctl("start", *NO_TRACE, "--max-overhead", "50")
        job = self.waiting_job(*SET_UP, env={"SIM_FIRST_CHECKSUM_MS": 300})

        def slowdown():
            counters = self.counters()
            return counters["overhead_ns"] - counters["pause_ns"]

        wait_for(lambda: slowdown() >= 300_000_000, lambda: f"all of the checksum's time, not {slowdown()} ns")
        self.release(job)

    def test_without_a_limit_nothing_is_estimated(self):
        self.start(self.job, "--max-overhead", "None")
        self.tell(self.job, f"{PLAIN} count=100")
        self.ctl("stop")
        self.assertEqual([self.counters()[name] for name in ("limited_ns", "overhead_ns")], [0, 0])
        self.assertNotIn("overhead", self.dump().summary)
        self.release(self.job)


class Daemon(ServiceTest):
    def limit_of(self, **hello):
        producer = Producer(self, **{"minor": 9, **hello})
        producer.goodbye()
        return producer.limit

    def test_a_standing_capture_has_one_percent_unless_it_says_otherwise(self):
        sections = {"plain": "", "duty": "duty = 2s/60s", "none": "max-overhead = none", "both": "duty = 2s/60s\nmax-overhead = 0.25 %"}
        self.serve("".join(f"[capture {name}]\ncomm = {name}\n{keys}\n" for name, keys in sections.items()))
        self.assertEqual([self.limit_of(comm=name) for name in sections], [100, 0, 0, 25])

    def test_an_older_library_is_not_said_to_have_a_limit(self):
        self.serve("[capture always]")
        self.assertEqual(self.limit_of(minor=8), 0)
        self.assertIn("tier: off, traced", self.dump("always").comments)

    def test_values(self):
        self.serve()
        for typed, hundredths in ("1", 100), (" 2.5% ", 250), (".29", 29), ("0.01", 1), ("100", 0):
            self.ctl("start", "--max-overhead", typed)
            self.assertEqual(self.limit_of(), hundredths)
            self.ctl("stop")
        for typed in "0", "-1", "0.001", "101", "0,5", "1%%", "nan", "", "1 s":
            self.assertRegex(self.ctl("start", "--max-overhead", typed, status=2).err, "--max-overhead takes a percentage.*none")

    def test_health_adds_pauses_and_slowdown_and_keeps_them_across_a_restart(self):
        self.serve()
        self.ctl("start", "--name", "limited", "--max-overhead", "0.75")
        producer = Producer(self, minor=9)
        producer.send(TIMES, 100_000, 2000, 0, 2, 100, 60, 550)
        producer.goodbye()
        self.restart()
        self.assertEqual(self.limit_of(pid=4_500_001), 75)
        self.assertLimited()

    def test_a_stored_state_opens(self):
        shutil.copytree(ROOT / "tests/scenario/fixtures/state-1-overhead", self.state)
        self.serve()
        self.assertLimited()

    def assertLimited(self):
        profile = self.dump("limited")
        self.assertCounters("limited", limited_ns=100_000, overhead_ns=650, pause_ns=100)
        self.assertIn("; attached 2.0% of the time; collecting cost an estimated 0.65%", profile.summary)
        self.assertIn("tier: off, traced, collecting's cost limited to 0.75%", profile.comments)


if __name__ == "__main__":
    tap.main()
