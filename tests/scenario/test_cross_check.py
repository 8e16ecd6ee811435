"""Work that CUPTI records badly: where launches, records and samples disagree, health names the kernel and the views mark it."""

import time

import tap
from product import CONTINUOUS, NO_TRACE, wait_for
from simulated import NO_GATE, SET_UP, SimulatedTest

# At the default period, a kernel that fills the GPU gives about one sample in a microsecond.
ORDINARY = "launch m k_plain count=10 ns=500000 samples=0x80:wait:480"
STEP = "graph m _Z8k_staticPi loop count=25 ns=1000000 instant samples=0x10:wait:960"


class CrossCheck(SimulatedTest):
    def setUp(self):
        super().setUp()
        self.start_daemon()

    def run_job(self, *commands, options=CONTINUOUS, **keywords):
        run = self.waiting_run(options, *SET_UP, "launch - first", **keywords)
        if options:
            self.await_calls(run, "PCSamplingEnable")
        self.tell(run, *commands)
        return self.read_profile(self.release(run))

    def attach(self, job, options=CONTINUOUS):
        self.start(job, *options)
        self.ask_for_sampler(job)

    def test_work_that_agrees_has_no_mark(self):
        profile = self.run_job(ORDINARY, "launch - refused result=1", "capture-begin", "launch - captured", "capture-end", "launch - brief count=5000 nonuser=1")
        self.assertEqual((profile.anomalies, profile.caveats()), ([], {}))
        self.assertNotIn("[time missing]", self.ctl("top", "gpu.pb.gz").out)

    def test_a_kernel_that_the_device_launches(self):
        profile = self.run_job(ORDINARY, "launch m parent count=20 samples=_Z8k_staticPi+0x10:wait:2000")
        self.assertOneAnomaly(profile, r"too low: 1 .*k_static\(int\*\) has 0 ns traced, and samples for at least 40\.1 ms")
        self.assertEqual((self.causes(), profile.caveats()), ({"time_missing": 1}, {"k_static": "time-missing"}))
        self.assertRegex(profile.err, r"k_static\(int\*\) \[time missing]")

        for view in ["top"], ["top", "--by", "line"], ["diff", "gpu.pb.gz"]:
            shown = self.ctl(*view, "gpu.pb.gz").out
            self.assertRegex(shown, r"k_static\(int\*\) \[time missing]")
            self.assertIn("note: [time missing] CUPTI did not time", shown)
            self.assertNotRegex(shown, r"k_plain \[")
        self.assertIn("Busy time is too low", self.ctl("top", "gpu.pb.gz").out)
        self.assertRegex(self.ctl("annotate", "gpu.pb.gz").out, r"== k_static.*\n.*\n *note: CUPTI did not time all")
        self.ctl("merge", "-o", "merged.pb.gz", "gpu.pb.gz")
        self.assertRegex(self.ctl("top", "merged.pb.gz").out, r"k_static\(int\*\) \[time missing]")

    def test_a_loop_in_a_graph_is_timed_but_not_sampled(self):
        profile = self.run_job(ORDINARY, f"{STEP} replays=20")
        step = profile.of_kernel("k_static")
        self.assertEqual((step.total("executions"), step.total()), (500, 500_000_000))
        self.assertOneAnomaly(profile, r"k_static\(int\*\) has 500\.0 ms traced and no sample.*--no-trace")
        self.assertEqual((self.causes(), profile.caveats()), ({"samples_missing": 1}, {"k_static": "samples-missing"}))

    def test_it_is_sampled_without_tracing(self):
        profile = self.run_job(ORDINARY, f"{STEP} replays=20", options=NO_TRACE)
        self.assertEqual((profile.anomalies, profile.of_kernel("k_static").total("samples")), ([], 500 * 960))

    def test_a_loop_from_before_the_attach_has_one_record_for_all_its_passes(self):
        job = self.waiting_job(*SET_UP, STEP)
        self.start(job)
        self.tell(job, f"{STEP} replays=4", f"{STEP} timestamps=reversed")
        self.assertRegex(self.ctl("stop").err, r"k_static\(int\*\) has 4\.00 ms traced, for only one pass of its loop in each of 5 graph launches")
        self.assertEqual((self.causes(), self.dump().caveats()), ({"time_missing": 1}, {"k_static": "time-missing"}))

    def test_loops_that_are_built_anew_have_their_time_in_each_capture(self):
        rebuilt = ["graph-destroy m _Z8k_staticPi", STEP] * 10
        job = self.waiting_job(*SET_UP, STEP)
        for _ in range(2):
            self.attach(job)
            self.tell(job, *rebuilt * 10)
            self.ctl("stop")
            self.await_state(job, "dormant")
            profile = self.dump()
            self.assertEqual((self.causes(), profile.of_kernel("k_static").total()), ({"samples_missing": 1}, 2_500_000_000))

    def test_a_kernel_that_outlasts_the_capture(self):
        job = self.waiting_job(*SET_UP)
        self.start(job)
        self.tell(job, "launch - resident", "launch - resident unfinished", "launch - behind unfinished", "launch - waiting unfinished stream=9", f"{ORDINARY} stream=8")
        time.sleep(1)
        self.assertRegex(self.ctl("stop").err, r"too low: 1 .*resident has 1\.00 us traced, but not a run that had been going for up to \d+\.\d+ s")
        profile = self.dump()
        self.assertEqual((profile.caveats(), profile.of_kernel("k_plain").total("executions")), ({"resident": "time-missing"}, 10))

    def test_a_running_capture_tells_of_it_by_its_samples(self):
        job = self.waiting_job(*SET_UP)
        self.attach(job)
        self.tell(job, "launch m k_plain unfinished samples=0x80:wait:400000")
        self.assertEqual(self.causes(), {})
        self.tell(job, "launch m k_plain unfinished samples=0x80:wait:400000")
        wait_for(lambda: self.causes() == {"time_missing": 1}, "the samples")
        self.tell(job, "sync")

    def test_a_dependent_launch_is_not_charged_for_its_wait(self):
        pair = "launch m k_plain ns=2000000 samples=0x80:wait:1000", "launch m _Z8k_staticPi dependent ns=200000 samples=0x10:barrier:1100"
        profile = self.run_job(*pair * 20)
        producer, consumer = profile.of_kernel("k_plain"), profile.of_kernel("k_static")
        self.assertEqual((profile.anomalies, profile.caveats()), ([], {"k_static": "early-start"}))
        self.assertEqual([producer.total(), producer.total("executions"), consumer.total("executions")], [40_000_000, 20, 20])
        self.assertGreaterEqual(consumer.total(), 4_000_000)
        self.assertCounters(early_start_ns=40_000_000)
        self.assertIn("[starts early]", profile.err)

    def test_a_fault_is_named_with_the_kernels_whose_times_it_took(self):
        for code, words, waits, env in (710, "a failed assertion", ["sync"], {}), (700, "an illegal memory access", [], {}), (700, "an illegal", ["sync"], NO_GATE):
            command = "launch m k_plain count=10 unfinished samples=0x80:wait:1", f"launch - bad releases fault={code}", *waits
            profile = self.run_job(*command, env=env)
            self.assertOneAnomaly(profile, rf"a kernel failed: 1 .*{words}.*\(CUDA error {code}\); k_plain has 0 ns traced, with no time for 10 of 10 launches")
            self.assertEqual((self.causes(), profile.of_kernel("k_plain").total("samples")), ({"device_fault": 1}, 10))

    def test_dropped_records_are_named(self):
        profile = self.run_job(ORDINARY, "drop-records 3", "launch - unlucky count=5", options=())
        self.assertOneAnomaly(profile, r"dropped by CUPTI: 3 .*unlucky has 2\.00 us traced, with no time for 3 of 5 launches")
        self.assertEqual(profile.caveats(), {"unlucky": "time-missing"})

    def test_an_immediate_exit_loses_nothing_and_keeps_its_status(self):
        for env in {}, NO_GATE:
            profile = self.simulate(*SET_UP, "launch - k count=300", "_exit 5", options=(), env=env, status=5)
            self.assertEqual((profile.anomalies, profile.total("executions")), ([], 300))

    def test_no_other_thread_changes_the_status_meanwhile(self):
        self.simulate(*SET_UP, "launch - k unfinished", "thread _exit 5", "sleep 500", "exit 0", options=(), status=5)

    def test_marks_outlast_the_daemon(self):
        self.stop_daemon(self.daemon)
        self.start_daemon("--state-dir", self.directory / "state")
        self.ctl("start", "--name", "kept")
        self.release(self.waiting_job(*SET_UP, "drop-records 1", "launch - unlucky count=2"))
        self.ctl("stop")
        self.stop_daemon(self.daemon)
        self.start_daemon("--state-dir", self.directory / "state")
        self.assertEqual(self.dump("kept").caveats(), {"unlucky": "time-missing"})


if __name__ == "__main__":
    tap.main()
