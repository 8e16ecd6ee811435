"""Whatever a job did before a capture, and whatever captures came before, its kernels give their own names, samples and lines."""

import itertools
import time

import tap
from product import CONTINUOUS, NO_TRACE, SERIALIZED, wait_for
from simulated import GRAPH, NO_GATE, PLAIN, RIGGED, SET_UP, SIM_JOB, SimulatedTest
from wire import cubin

LONG = f"{PLAIN} ns=50000"
TWIN = "k_twin samples=0x10:wait:5 ns=50000"


class Past(SimulatedTest):
    def setUp(self):
        super().setUp()
        self.start_daemon("--lease-time", "1h")

    def capture(self, job, options, *commands):
        self.start(job, *options)
        if options:
            self.ask_for_sampler(job)
        self.tell(job, *commands)
        self.ctl("stop")
        self.await_state(job, "dormant")

    def test_any_capture_leaves_every_kernel_to_the_next(self):
        job = self.waiting_job(*SET_UP, GRAPH)
        for number, (first, second) in enumerate(itertools.product([(), CONTINUOUS, SERIALIZED], [CONTINUOUS, NO_TRACE])):
            new = f"launch new{number} {TWIN} stream=8"
            self.capture(job, first, LONG, GRAPH)
            self.tell(job, f"load new{number} {cubin('twin-a')}", new, GRAPH)
            self.capture(job, second, LONG, GRAPH, new)
            self.assertEqual((self.causes(), self.dump().by("gpu_src_status")), ({}, {"resolved": 16}))

    def test_a_graph_from_before_the_attach_has_lines_by_every_route(self):
        for route in "linked", "dlsym", "proc-address":
            job = self.waiting_job(f"route {route}", *SET_UP, "capture-begin", "capture-end", GRAPH)
            for options in CONTINUOUS, NO_TRACE:
                self.capture(job, options, GRAPH, f"{GRAPH} api=cuGraphLaunch_ptsz")
                self.assertEqual((self.causes(), self.dump().by("gpu_src_status")), ({}, {"resolved": 6}))
            self.release(job)
            self.assertEqual([self.ledger()["executions"], self.ledger()["calls"]["cuptiFinalize"]], [17, 2])

    def waiting_for_the_lease(self, **env):
        """A job whose graph has run without the sampler, and that has then got it."""
        self.ctl("start", *CONTINUOUS)
        holder = self.waiting_job(*SET_UP, "launch - k", "thread launch - k count=forever gap_us=2000")
        job = self.waiting_job(*SET_UP, f"{GRAPH} ns=50000", env=env)
        self.release(holder)
        self.await_calls(job, "PCSamplingEnable")
        self.tell(job, f"{GRAPH} ns=50000")
        self.ctl("stop")
        return job

    def test_a_graph_that_ran_while_another_process_had_the_sampler(self):
        job = self.waiting_for_the_lease()
        profile = self.dump().where(pid=str(job.pid))
        self.assertEqual((profile.by("gpu_src_status"), profile.total("executions")), ({"resolved": 3}, 6))
        self.assertEqual(profile.under("launch_from_a").total("executions"), 6)
        self.assertCounters(samples_non_user=0)

    def test_it_is_reported_where_cupti_cannot_be_initialized_anew(self):
        for env in NO_GATE, {"PCSAMP_MAX_ATTACHES": 2}:
            job = self.waiting_for_the_lease(**env)
            self.assertRegex(self.ctl("health").out, rf"only non-user samples.*sim-job\[{job.pid}\]")
            self.assertCounters(samples_non_user=3, kernels_hidden=1)
            self.release(job)

    def test_a_kernel_does_not_take_the_name_of_one_that_was_unloaded(self):
        twin = f"load t {cubin('twin-a')}", "launch t k_twin count=2", "unload t"
        later = f"load n {cubin('basic')}", "launch n k_plain count=3", "graph n _Z8k_staticPi count=4"
        for env in [], ["env", "-u", "LD_PRELOAD"]:
            profile = self.profile((), *env, SIM_JOB, "context 0", *twin, *later)
            counts = [profile.of_kernel(name).total("executions") for name in ("k_twin", "k_plain", "k_static")]
            self.assertEqual(counts, [2, 3, 4])

    def test_samples_that_only_the_detach_yields_have_lines(self):
        job = self.waiting_job(*SET_UP, env={"SIM_SAMPLES_LAG": 1, "SIM_CONTROL_MS": 0})
        for _ in range(3):
            self.capture(job, CONTINUOUS, LONG)
            self.assertEqual((self.causes(), self.dump().by("gpu_src_status")), ({}, {"resolved": 8}))

    def test_old_modules_with_one_checksum_are_told_apart_by_their_functions(self):
        original = cubin("twin-a").read_bytes()
        weak = lambda data: [data[i * len(data) // probes] for probes in [2 * (len(data) - 1).bit_length()] for i in range(probes)]
        renamed = original.replace(b"k_twin", b"k_twiN")
        self.assertEqual(weak(renamed), weak(original))
        (self.directory / "renamed.cubin").write_bytes(renamed)
        job = self.waiting_job("context 0", f"load a {cubin('twin-a')}", "load b renamed.cubin")
        self.capture(job, CONTINUOUS, f"launch a {TWIN}", f"launch b {TWIN.replace('twin', 'twiN')}")
        self.assertEqual((self.causes(), self.dump().by("gpu_src_status")), ({}, {"resolved": 10}))

    def test_another_tools_clock_is_not_kept(self):
        self.assertMatchesLedger(profile := self.simulate_in_a_burst(PLAIN, "launch - unsampled", env={"SIM_FOREIGN_CLOCK": 1}))
        self.assertEqual(profile.of_kernel("unsampled").values("gpu_serialized"), {"true"})

    def test_graphs_that_the_device_may_launch_are_reported(self):
        self.simulate(*SET_UP, f"{GRAPH} device-launch")
        self.assertEqual(self.causes(), {"device_graphs": 1})

    def test_a_job_that_has_them_is_not_attached_late(self):
        job = self.waiting_job(*SET_UP, f"{GRAPH} device-launch")
        for options in (), NO_TRACE:
            self.ctl("start", *options)
            wait_for(lambda: "attach_declined" in self.causes(), "the refusal")
            self.tell(job, GRAPH)
            self.assertIn("launching from the device", self.ctl("stop").err)
        self.release(job)

    def test_kernels_in_a_loop_or_from_a_nodes_update_have_lines(self):
        loop, updated = f"graph t {TWIN} loop", "graph m k_plain samples=0x80:wait:1"
        for route in "linked", "proc-address":
            job = self.waiting_job(f"route {route}", *SET_UP, f"load t {cubin('twin-a')}", loop, "graph - old", "graph-update - old m k_plain")
            self.capture(job, NO_TRACE, loop, updated)
            self.assertEqual((self.causes(), self.dump().by("gpu_src_status")), ({}, {"resolved": 6}))
            self.release(job)

    def test_a_stream_capture_ends_with_the_thread_whose_stream_it_is(self):
        job = self.waiting_job(*SET_UP, "thread capture-begin stream=2", "join")
        self.capture(job, CONTINUOUS, LONG)
        self.assertEqual((self.causes(), self.dump().total("samples")), ({}, 8))

    def test_attaches_end_before_they_cost_the_job_its_memory(self):
        for env, attaches, cause in ({"PCSAMP_MAX_ATTACHES": 2}, 2, "attached 2 times"), ({"SIM_FREE_MIB": 33}, 2, "31 MiB free"):
            job = self.waiting_job(*SET_UP, env=env)
            for _ in range(attaches):
                self.capture(job, (), PLAIN)
            self.ctl("start")
            wait_for(lambda: self.causes() == {"attach_declined": 1}, "the refusal")
            self.assertIn(cause, self.ctl("stop").err)
            self.assertEqual(self.calls(job, "Subscribe_v2"), [attaches])
            self.release(job)

    def test_a_duty_grows_rarer_and_says_so(self):
        job = self.waiting_job(*SET_UP, f"thread {PLAIN} count=forever gap_us=2000", env={**RIGGED, "PCSAMP_MAX_ATTACHES": 4})
        # Every 512th period would take the last attach, after which none is skipped.
        self.tell(job, f"step-clock {513 - int(time.time()) % 512}")
        self.ctl("start", "--duty", "100ms/200ms")
        wait_for(lambda: self.counters()["periods_skipped"] >= 3, "skipped periods")
        self.assertEqual(set(self.causes()), {"periods_skipped"})
        self.assertIn(self.calls(job, "Subscribe_v2")[0], (2, 3, 4))


if __name__ == "__main__":
    tap.main()
