"""Pauses of the trace, in the library and in the daemon. tests/unit/test_alternation.c has their schedule."""

import shutil
import time

import tap
from product import CONTINUOUS, FULL_TRACE, NO_TRACE, ROOT, wait_for
from service import ServiceTest, at
from simulated import NO_GATE, RIGGED, SET_UP, SHORT, SimulatedTest
from wire import SAMPLES, STALLED, TIMES, Producer, cubin

OTHER = SHORT.replace("k_plain", "_Z8k_staticPi")


class Library(SimulatedTest):
    def setUp(self):
        super().setUp()
        self.start_daemon()

    def switches(self, job):
        """Each starts the sampler, as an attach does."""
        return self.calls(job, "PCSamplingStart")[0] - 1

    def await_switches(self, job, count):
        self.await_calls(job, "PCSamplingStart", 1 + count)

    def repeat_until_a_switch(self, job, kernel=SHORT):
        before = self.switches(job)
        wait_for(lambda: self.tell(job, f"launch {kernel} count=20") or self.switches(job) > before, "a switch")

    def paused_job(self, options=CONTINUOUS, env=()):
        """It has had too few samples in the pause to end it. Pauses start again at multiples of 1024 s, and one has just passed."""
        job = self.waiting_job(*SET_UP, f"step-clock {1024 - int(time.time()) % 1024}", env={**RIGGED, **dict(env)})
        self.start(job, *options)
        self.ask_for_sampler(job)
        self.repeat_until_a_switch(job)
        return job

    def finish_capture(self, job):
        self.tell(job, "join")
        self.ctl("stop")
        self.await_state(job, "dormant")
        self.release(job)
        return self.dump()

    def test_a_short_kernel_gets_its_untraced_lines(self):
        for command in f"launch {SHORT} count=forever", f"graph {SHORT} count=3 replays=forever":
            job = self.waiting_job(*SET_UP, f"thread {command}", env={"SIM_DECODE_MS": 80})
            self.start(job, *CONTINUOUS)
            self.await_switches(job, 2)
            profile, counters = self.finish_capture(job), self.counters()
            self.assertEqual((profile.anomalies, profile.caveats()), ([], {}))
            self.assertEqual(profile.with_pc().values("gpu_pc_untraced"), {"true"})
            self.assertEqual(profile.total("ns"), 900_000 * profile.total("executions"))
            self.assertAlmostEqual(profile.where(gpu_pc="0x0").total("ns") / profile.total("ns"), 0.4, places=6)
            self.assertEqual(counters["samples_superseded"] * 360, counters["samples_non_user"] * 540)
            self.assertRegex(profile.summary, r"traced, without those of .* in which the trace paused; .* superseded;")

    def test_a_pause_has_the_full_hardware_buffer(self):
        """A quarter of it starts sooner, but overflows in a job that is frozen for a second."""
        self.finish_capture(self.paused_job())
        self.assertEqual(self.ledger()["hardware_buffer_bytes"], 32 << 20)

    def test_the_trace_stays_on_by_request_without_skewed_lines_and_where_a_switch_would_cost_data(self):
        twins = [f"load {twin} {cubin('twin-' + twin)}" for twin in "ab"] + ["launch a k_twin", "launch b k_twin"]
        cases = [
            (FULL_TRACE, SHORT, (), {}, None),
            (CONTINUOUS, SHORT.removesuffix(" prologue=1"), (), {}, None),
            (CONTINUOUS, SHORT.replace("ns=900000", "ns=1000000"), (), {}, None),
            (CONTINUOUS, SHORT.replace("m ", "bare "), [f"load bare {cubin('basic-plain')}"], {}, None),
            (CONTINUOUS, SHORT, (), NO_GATE, "lines-skewed"),
            (CONTINUOUS, SHORT, (), {"PCSAMP_MAX_ATTACHES": 2}, "lines-skewed"),
            (CONTINUOUS, SHORT, (), {"SIM_FREE_MIB": 200}, "lines-skewed"),
            (CONTINUOUS, SHORT, ("graph m k_inline loop",), {}, "lines-skewed"),
            (CONTINUOUS, SHORT, twins, {}, "lines-skewed"),
        ]
        for options, kernel, before, env, caveat in cases:
            with self.subTest(options=options, kernel=kernel, before=before, env=env):
                self.ctl("start", *options)
                job = self.waiting_job(*SET_UP, *before, f"thread launch {kernel} count=forever", env=env)
                wait_for(lambda: self.counters()["samples_taken"] > 700_000, "enough work for a pause")
                self.release(job)
                self.ctl("stop")
                self.assertCounters(untraced_ns=0, samples_superseded=0, executions_attributed=self.ledger()["executions"])
                self.assertEqual(self.dump().caveats().get("k_plain"), caveat)

    def test_a_job_that_has_queued_all_its_work_is_counted_exactly(self):
        self.simulate(*SET_UP, f"launch {SHORT} count=50 instant", "sleep 700", f"launch {OTHER} count=50 instant")
        self.assertCounters(untraced_ns=0, executions_attributed=100)

    def test_a_new_kernel_or_graph_ends_the_pause_before_it_runs(self):
        for command in "launch m k_inline count=3", "graph m k_inline count=3", "graph m k_inline loop count=3":
            job = self.paused_job()
            self.tell(job, command)
            self.assertEqual(self.finish_capture(job).of_kernel("k_inline").total("executions"), 3)

    def test_what_ends_a_pause_at_once_has_its_time_and_samples_from_its_first_run(self):
        for kind in "launch", "graph":
            job = self.paused_job()
            self.tell(job, f"{kind} {OTHER}")
            profile = self.finish_capture(job)
            self.assertEqual([profile.anomalies, *map(profile.of_kernel("k_static").total, ("executions", "samples"))], [[], 1, 540])

    def test_only_the_beginning_of_a_pause_initializes_cupti_anew(self):
        job = self.paused_job()
        self.assertEqual(self.calls(job, "Subscribe_v2", "Finalize"), [2, 1])
        self.repeat_until_a_switch(job)
        self.assertEqual(self.calls(job, "Subscribe_v2", "Finalize"), [2, 1])
        self.assertEqual(self.finish_capture(job).anomalies, [])

    def test_a_graph_that_is_built_in_a_pause_becomes_older_than_the_attach(self):
        job = self.paused_job()
        self.tell(job, "launch - first unfinished stream=9", "graph m k_inline", "launch - last releases")
        self.await_switches(job, 2)
        self.assertEqual(self.calls(job, "Subscribe_v2"), [3])
        self.tell(job, "graph m k_inline")
        self.assertEqual(self.finish_capture(job).of_kernel("k_inline").total("executions"), 1)

    def test_a_graph_that_is_captured_or_built_for_the_device_ends_the_pause_first(self):
        for commands in ("capture-begin", "launch m k_inline", "capture-end"), ("graph m k_inline device-launch",):
            job = self.paused_job()
            self.tell(job, *commands)
            self.assertEqual(self.switches(job), 2)
            self.finish_capture(job)

    def test_a_slow_switch_still_gets_its_sampler(self):
        job = self.waiting_job(*SET_UP, f"thread launch {SHORT} count=forever", env={"SIM_CONTROL_MS": 550})
        self.start(job, *CONTINUOUS)
        wait_for(lambda: self.counters()["samples_superseded"], "untraced samples")
        self.assertLessEqual(self.switches(job), 2)
        job.kill()

    def test_each_phase_of_a_job_has_one_pause(self):
        job = self.paused_job()
        self.repeat_until_a_switch(job)
        before = self.counters()["samples_taken"]
        wait_for(lambda: self.tell(job, f"launch {SHORT} count=100") or self.counters()["samples_taken"] > before + 700_000, "enough work for a pause")
        self.assertEqual(self.switches(job), 2)
        for _ in range(2):
            self.repeat_until_a_switch(job, OTHER)
        profile = self.finish_capture(job)
        self.assertEqual((profile.anomalies, profile.caveats(), profile.with_pc().values("gpu_pc_untraced")), ([], {}, {"true"}))

    def test_a_capture_or_a_job_ends_in_a_pause(self):
        for ending in "stop", "exit":
            job = self.paused_job()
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
        self.start(job, *CONTINUOUS)
        self.ask_for_sampler(job)
        self.tell(job, "launch - resident unfinished stream=9", f"thread launch {SHORT} count=forever")
        self.await_note(job, "GPU is idle")
        self.assertCounters(untraced_ns=0)
        self.tell(job, "launch - last releases")
        self.await_switches(job, 1)
        self.finish_capture(job)

    def test_a_pause_that_cannot_end_is_named_and_sampled_from_period_to_period(self):
        job = self.paused_job()
        self.tell(job, "launch - first unfinished stream=9", f"thread launch {SHORT} count=forever")
        wait_for(lambda: "attach_declined" in self.causes(), "the anomaly")
        self.assertRegex(" ".join(self.dump().anomalies), "its trace stays paused, as it waits for a moment when the GPU is idle")
        self.ctl("stop")
        self.start(job, *CONTINUOUS)
        self.await_data(CONTINUOUS)
        self.assertEqual(self.dump().with_pc().values("gpu_pc_untraced"), {"true"})
        self.tell(job, "launch - last releases")
        self.await_data(())
        self.finish_capture(job)

    def test_periods_share_their_untraced_samples_until_those_are_old(self):
        # The periods are the first halves of 256 s.
        job = self.paused_job(options=(*CONTINUOUS, "--duty", "128s/256s"))
        self.repeat_until_a_switch(job)
        self.tell(job, "step-clock 128")
        self.await_state(job, "resting")
        self.tell(job, "step-clock 128")
        self.await_state(job, "collecting")
        self.ask_for_sampler(job)
        before = self.counters()["samples_taken"]
        wait_for(lambda: self.tell(job, f"launch {SHORT} count=100") or self.counters()["samples_taken"] > before + 700_000, "enough work for a pause")
        self.assertEqual(self.calls(job, "Subscribe_v2", "PCSamplingStart"), [3, 4])
        self.tell(job, "step-clock 768")
        self.repeat_until_a_switch(job)
        self.finish_capture(job)

    def test_a_trace_that_cannot_go_on_is_named(self):
        job = self.paused_job()
        self.tell(job, "route around", "event", f"thread launch {SHORT} count=forever")
        wait_for(lambda: "attach_declined" in self.causes(), "the anomaly")
        self.assertRegex(" ".join(self.finish_capture(job).anomalies), "its trace stays paused, as it calls cuEventRecord around the gate")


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

    def send_kernels(self, producer, kernels, first=0):
        for number, (name, (runs, ns, *samples)) in enumerate(kernels.items(), first):
            for run in range(runs):
                producer.execution(name, ns, start=1 + (10 * number + run) * 1_000_000)
            for sampler, counts in zip((0, 4096), samples):
                # A module's checksum changes with an attach.
                function = producer.function(name, checksum=1 + sampler)
                for pc, count in zip((0x10, 0x20), counts):
                    producer.sample(function, pc, count, sampler=sampler)
        producer.send(SAMPLES, 0, 12_000, 12_000, 0, 5, [])

    def send_capture(self, kernels):
        self.ctl("start", "--name", "both", *CONTINUOUS)
        producer = Producer(self, minor=10)
        producer.sampler(0)
        producer.sampler(4096, untraced=True)
        self.send_kernels(producer, kernels)
        producer.send(TIMES, 100_000_000, 100_000_000, 100_000_000, 0, 0, 0, 0, 40_000_000)
        return producer

    def assertChosen(self):
        profile, superseded = self.dump("both"), 0
        for name, (runs, ns, *samples) in self.KERNELS.items():
            untraced = name in ("short", "changed", "late", "only")
            found = profile.of_kernel(name).with_pc()
            self.assertEqual(([found.by("gpu_pc")[pc] for pc in ("0x10", "0x20")], found.total("ns")), (list(samples[untraced]), runs * ns), name)
            self.assertEqual(found.values("gpu_pc_untraced"), {"true" if untraced else None})
            superseded += sum(samples[not untraced])
        self.assertEqual(profile.caveats(), {"rare": "lines-skewed", "only": "time-missing"})
        self.assertCounters("both", samples_superseded=superseded, untraced_ns=40_000_000, unbalanced=0)
        self.assertRegex(" ".join(profile.anomalies), "only has 0 ns traced, and samples for at least 20.0 ms while the trace paused")
        self.assertRegex(self.ctl("diff", profile.path, profile.path).out, "warning: the trace paused.*--full-trace")
        self.assertIn("the trace paused for 40.0 ms", self.ctl("top", self.dump("both", "--layout", "fleet").path).out)
        shown = self.ctl("top", self.dump("both").path).out
        self.assertRegex(shown, r"(?s)the trace paused for 40.0 ms.*by samples from those pauses.*46.9 ms of 60.0 ms.*rare \[lines may be skewed]")

    def test_each_kernel_keeps_one_kind_of_samples_also_after_a_restart(self):
        self.serve()
        self.send_capture(self.KERNELS).goodbye()
        self.assertChosen()
        self.restart()
        self.assertChosen()
        self.assertTrue(Producer(self, minor=10, pid=4_500_001).alternates)

    def test_untraced_samples_of_other_work_are_not_used(self):
        self.serve()
        self.send_capture({"unlike": (10, 900_000, (6000, 0), (200, 800))}).goodbye()
        profile = self.dump("both")
        self.assertEqual((profile.by("gpu_pc"), profile.caveats()), ({"0x10": 6000}, {"unlike": "lines-skewed"}))

    def test_warps_that_wait_for_their_turn_are_no_other_work(self):
        """As on an H100: tracing took 0.12 of a kernel's samples, and its warps no longer starved at its start."""
        self.serve()
        producer = self.send_capture({name: (10, 900_000, (0, 7900), (0, 1400)) for name in ("not_selected", "barrier")})
        producer.sampler(4097, untraced=True, names=[STALLED + "not_selected", STALLED + "barrier"])
        for metric, name in enumerate(("not_selected", "barrier")):
            producer.sample(producer.function(name, checksum=4097), 0x10, 1560, metric, sampler=4097)
        producer.goodbye()
        profile = self.dump("both")
        self.assertEqual([profile.of_kernel(name).by("gpu_pc") for name in ("not_selected", "barrier")], [{"0x10": 1560, "0x20": 1400}, {"0x20": 7900}])
        self.assertEqual(profile.caveats(), {"barrier": "lines-skewed"})

    def test_a_span_without_a_pause_spreads_its_samples_as_an_earlier_one_did(self):
        self.serve()
        producer = self.send_capture({name: (10, 900_000, (6000, 0), untraced) for name, untraced in (("short", (600, 400)), ("unlike", (0, 1000)))})
        since = at(self.health("both")["span"]["until_ns"])
        self.send_kernels(producer, {name: (10, 800_000, (5000, 0), (0, 0)) for name in ("short", "unlike", "new")}, first=10)
        producer.goodbye()
        profile = self.dump("both", "--since", since)
        self.assertEqual(profile.caveats(), {"short": "lines-earlier", "unlike": "lines-skewed", "new": "lines-skewed"})
        self.assertEqual([profile.of_kernel("short").by("gpu_pc", value=value) for value in ("samples", "ns")], [{"0x10": 3000, "0x20": 2000}, {"0x10": 4_800_000, "0x20": 3_200_000}])
        self.assertEqual((profile.total("samples"), profile.total("executions")), (15_000, 30))
        self.assertCounters("both", "--since", since, samples_superseded=0, unbalanced=0)
        self.assertIn("short [lines from earlier]", self.ctl("top", self.dump("both", "--since", since, "--layout", "fleet").path).out)

    def test_a_stored_state_opens(self):
        shutil.copytree(ROOT / "tests/scenario/fixtures/state-1-alternate", self.state)
        self.serve()
        self.assertChosen()

    def test_an_older_library_is_not_said_to_alternate(self):
        self.serve("[capture always]\ntier = continuous")
        self.assertEqual([Producer(self, minor=minor, pid=4_500_000 + minor).alternates for minor in (9, 10)], [False, True])

    def test_a_standing_capture_may_trace_in_full(self):
        self.serve("[capture always]\ntier = continuous\nfull-trace = yes")
        self.assertFalse(Producer(self, minor=10).alternates)

    def test_a_capture_is_told_that_another_traces_in_full(self):
        self.serve()
        self.ctl("start", *FULL_TRACE)
        Producer(self, minor=10)
        self.ctl("start", "--name", "second", *CONTINUOUS)
        self.assertRegex(" ".join(self.dump("second").anomalies), r"other settings \(continuous, traced, .*, with --full-trace\)")

    def test_a_full_trace_contradicts_none(self):
        self.serve()
        self.assertIn("--no-trace contradicts --full-trace", self.ctl("start", *NO_TRACE, "--full-trace", status=2).err)


if __name__ == "__main__":
    tap.main()
