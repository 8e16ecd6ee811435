"""--alternate, in the library and in the daemon. tests/unit/test_alternation.c has its schedule."""

import shutil
import time

import tap
from product import CONTINUOUS, NO_TRACE, ROOT, wait_for
from service import ServiceTest
from simulated import NO_GATE, RIGGED, SET_UP, SimulatedTest
from wire import SAMPLES, TIMES, Producer, cubin

ALTERNATE = (*CONTINUOUS, "--alternate")
SHORT = "m k_plain ns=900000 samples=0x80:wait:540,0x0:not_selected:360 prologue=1"


class Library(SimulatedTest):
    def setUp(self):
        super().setUp()
        self.start_daemon()

    def await_switches(self, job, count):
        self.await_calls(job, "Subscribe_v2", 1 + count)

    def finish_capture(self, job):
        self.tell(job, "join")
        self.ctl("stop")
        self.await_state(job, "dormant")
        self.release(job)
        return self.dump()

    def test_a_short_kernel_gets_its_untraced_lines(self):
        for command in f"launch {SHORT} count=forever", f"graph {SHORT} count=3 replays=forever":
            job = self.waiting_job(*SET_UP, f"thread {command}")
            self.start(job, *ALTERNATE)
            self.await_switches(job, 2)
            profile, counters = self.finish_capture(job), self.counters()
            self.assertEqual((profile.anomalies, profile.caveats()), ([], {}))
            self.assertEqual(profile.with_pc().values("gpu_pc_untraced"), {"true"})
            self.assertEqual(profile.total("ns"), 900_000 * profile.total("executions"))
            self.assertAlmostEqual(profile.where(gpu_pc="0x0").total("ns") / profile.total("ns"), 0.4, places=6)
            self.assertEqual(counters["samples_superseded"] * 360, counters["samples_non_user"] * 540)
            self.assertRegex(profile.summary, r"traced, without those of .* in which the trace paused; .* superseded;")

    def test_the_trace_stays_on_without_the_option_without_skew_and_where_a_switch_would_cost_data(self):
        cases = [
            (CONTINUOUS, SHORT, (), {}),
            (ALTERNATE, SHORT.removesuffix(" prologue=1"), (), {}),
            (ALTERNATE, SHORT, (), NO_GATE),
            (ALTERNATE, SHORT, (), {"PCSAMP_MAX_ATTACHES": 2}),
            (ALTERNATE, SHORT, ("graph m k_inline loop",), {}),
            (ALTERNATE, SHORT, [f"load {twin} {cubin('twin-' + twin)}" for twin in "ab"] + ["launch a k_twin", "launch b k_twin"], {}),
        ]
        for options, kernel, before, env in cases:
            with self.subTest(options=options, kernel=kernel, before=before, env=env):
                self.ctl("start", *options)
                job = self.waiting_job(*SET_UP, *before, f"thread launch {kernel} count=forever", env=env)
                wait_for(lambda: self.counters()["samples_taken"] > 400_000, "enough work for a pause")
                self.release(job)
                self.ctl("stop")
                self.assertCounters(untraced_ns=0, samples_superseded=0, executions_attributed=self.ledger()["executions"])
                self.assertEqual(self.dump().caveats().get("k_plain"), "lines-skewed" if (options, kernel) == (ALTERNATE, SHORT) else None)

    def test_a_capture_or_a_job_ends_in_a_pause(self):
        for ending in "stop", "exit":
            job = self.waiting_job(*SET_UP)
            self.start(job, *ALTERNATE)
            self.ask_for_sampler(job)
            self.tell(job, f"launch {SHORT} count=130")
            self.await_switches(job, 1)
            self.tell(job, f"launch {SHORT} count=5")
            if ending == "exit":
                self.release(job)
            self.ctl("stop")
            self.assertEqual(self.dump().anomalies, [])
            self.assertGreater(self.counters()["untraced_ns"], 0)
            if ending == "stop":
                self.start(job, *CONTINUOUS)
                self.tell(job, f"launch {SHORT}")
                self.assertEqual(self.finish_capture(job).total("executions"), 1)

    def test_a_kernel_that_never_ends_puts_the_pause_off(self):
        job = self.waiting_job(*SET_UP)
        self.start(job, *ALTERNATE)
        self.ask_for_sampler(job)
        self.tell(job, "launch - resident unfinished stream=9", f"thread launch {SHORT} count=forever")
        self.await_note(job, "GPU is idle")
        self.assertCounters(untraced_ns=0)
        self.tell(job, "launch - last releases")
        self.await_switches(job, 1)
        self.finish_capture(job)

    def test_a_pause_that_cannot_end_is_named_and_sampled_from_period_to_period(self):
        job = self.waiting_job(*SET_UP, env=RIGGED)
        self.start(job, *ALTERNATE)
        self.ask_for_sampler(job)
        self.tell(job, f"launch {SHORT} count=130")
        self.await_switches(job, 1)
        self.tell(job, "launch - resident unfinished stream=9", f"thread launch {SHORT} count=forever")
        wait_for(lambda: "attach_declined" in self.causes(), "the anomaly")
        self.assertRegex(" ".join(self.dump().anomalies), "its trace stays paused, as it waits for a moment when the GPU is idle")
        self.ctl("stop")
        self.start(job, *ALTERNATE)
        self.await_data(ALTERNATE)
        self.assertEqual(self.dump().with_pc().values("gpu_pc_untraced"), {"true"})
        self.tell(job, "launch - last releases")
        self.await_data(())
        self.finish_capture(job)

    def test_periods_share_one_schedule(self):
        job = self.waiting_job(*SET_UP, f"step-clock {3600 - int(time.time()) % 3600}", env=RIGGED)
        self.start(job, *ALTERNATE, "--duty", "30m/1h")
        wait_for(lambda: self.tell(job, f"launch {SHORT} count=40") or self.calls(job, "Subscribe_v2") == [3], "a whole pause")
        self.tell(job, "step-clock 1800")
        self.await_state(job, "resting")
        self.tell(job, "step-clock 1800")
        self.await_state(job, "collecting")
        self.ask_for_sampler(job)
        before = self.counters()["samples_taken"]
        self.tell(job, f"launch {SHORT} count=200")
        wait_for(lambda: self.counters()["samples_taken"] >= before + 180_000, "enough work for a first pause")
        self.tell(job, "sleep 250")
        self.assertEqual(self.calls(job, "Subscribe_v2"), [4])
        self.finish_capture(job)

    def test_a_trace_that_cannot_go_on_is_named(self):
        job = self.waiting_job(*SET_UP)
        self.start(job, *ALTERNATE)
        self.ask_for_sampler(job)
        self.tell(job, f"launch {SHORT} count=130")
        self.await_switches(job, 1)
        self.tell(job, "graph m k_plain device-launch", f"thread launch {SHORT} count=forever")
        wait_for(lambda: "attach_declined" in self.causes(), "the anomaly")
        self.assertRegex(" ".join(self.finish_capture(job).anomalies), "its trace stays paused, as it has CUDA graphs for launching from the device")


class Daemon(ServiceTest):
    # A kernel's runs and their time, and its traced and its untraced samples at two offsets. A sample stands for 1 us.
    KERNELS = {
        "short": (10, 900_000, (6000, 0), (600, 400)),
        "rare": (10, 900_000, (6000, 0), (600, 399)),
        "changed": (10, 900_000, (6000, 0), (500, 500)),
        "whole": (10, 900_000, (8800, 0), (990, 10)),
        "long": (10, 1_000_000, (6000, 0), (6500, 500)),
        "late": (1, 900_000, (10, 0), (0, 11)),
        "only": (0, 0, (0, 0), (0, 20_000)),
    }

    def send_capture(self):
        self.ctl("start", "--name", "both", *ALTERNATE)
        producer = Producer(self, minor=10)
        producer.sampler(0)
        producer.sampler(4096, untraced=True)
        for number, (name, (runs, ns, *samples)) in enumerate(self.KERNELS.items()):
            for run in range(runs):
                producer.execution(name, ns, start=1 + (10 * number + run) * 1_000_000)
            for sampler, counts in zip((0, 4096), samples):
                # A module's checksum changes with an attach.
                function = producer.function(name, checksum=1 + sampler)
                for pc, count in zip((0x10, 0x20), counts):
                    producer.sample(function, pc, count, sampler=sampler)
        producer.send(SAMPLES, 0, 12_000, 12_000, 0, 5, [])
        producer.send(TIMES, 100_000_000, 100_000_000, 100_000_000, 0, 0, 0, 0, 40_000_000)
        producer.goodbye()

    def assertChosen(self):
        profile, superseded = self.dump("both"), 0
        for name, (runs, ns, *samples) in self.KERNELS.items():
            untraced = name in ("short", "late", "only")
            found = profile.of_kernel(name).with_pc()
            self.assertEqual(([found.by("gpu_pc")[pc] for pc in ("0x10", "0x20")], found.total("ns")), (list(samples[untraced]), runs * ns), name)
            self.assertEqual(found.values("gpu_pc_untraced"), {"true" if untraced else None})
            superseded += sum(samples[not untraced])
        self.assertEqual(profile.caveats(), {"rare": "lines-skewed", "changed": "lines-skewed", "only": "time-missing"})
        self.assertCounters("both", samples_superseded=superseded, untraced_ns=40_000_000, unbalanced=0)
        self.assertRegex(" ".join(profile.anomalies), "only has 0 ns traced, and samples for at least 20.0 ms while --alternate paused the trace")
        self.assertIn("the trace paused for 40.0 ms", self.ctl("top", self.dump("both", "--layout", "fleet").path).out)
        shown = self.ctl("top", self.dump("both").path).out
        self.assertRegex(shown, r"(?s)traced with --alternate.*the trace paused for 40.0 ms.*by samples from those pauses.*46.9 ms of 60.0 ms.*rare \[lines may be skewed]")

    def test_each_kernel_keeps_one_kind_of_samples_also_after_a_restart(self):
        self.serve()
        self.send_capture()
        self.assertChosen()
        self.restart()
        self.assertChosen()
        self.assertTrue(Producer(self, minor=10, pid=4_500_001).alternates)

    def test_a_stored_state_opens(self):
        shutil.copytree(ROOT / "tests/scenario/fixtures/state-1-alternate", self.state)
        self.serve()
        self.assertChosen()

    def test_an_older_library_is_not_said_to_alternate(self):
        self.serve("[capture always]\ntier = continuous\nalternate = yes")
        self.assertEqual([Producer(self, minor=minor, pid=4_500_000 + minor).alternates for minor in (9, 10)], [False, True])

    def test_it_needs_a_continuous_trace(self):
        self.serve()
        for options in (), NO_TRACE:
            self.assertIn("--alternate needs -t continuous without --no-trace", self.ctl("start", *options, "--alternate", status=2).err)


if __name__ == "__main__":
    tap.main()
