"""The serialized tier, with the real library."""

import tap
from product import SERIALIZED, wait_for
from simulated import LAUNCHERS, PLAIN, SET_UP, SimulatedTest

MANY_BURSTS = (*SERIALIZED, "--burst-ms", "5", "--burst-percent", "50")


class Bursts(SimulatedTest):
    def assertClean(self, profile):
        self.assertMatchesLedger(profile)
        self.assertEqual(len(profile.warnings), 4)
        self.assertNotIn("unknown", profile.values("gpu_serialized"))
        self.assertEqual(profile.with_pc().by("gpu_pc_attrib", "gpu_serialized").keys(), {("exact", "true")})
        marked = profile.where(gpu_serialized="true").total("executions")
        self.assertGreaterEqual(marked, self.ledger()["serialized"])

    def test_a_clean_run_under_four_threads(self):
        run = self.waiting_run(MANY_BURSTS, *SET_UP, *LAUNCHERS, "sleep 1200")
        self.await_calls(run, "PCSamplingStop", 5)
        profile = self.read_profile(self.release(run))
        self.assertClean(profile)
        self.assertEqual(profile.values("gpu_serialized"), {"true", "false"})
        self.assertIn("in bursts: durations are inflated", profile.err)
        self.assertEqual(profile.err.splitlines()[-5:], [profile.summary, *profile.warnings])

    def test_each_launch_keeps_its_own_time_across_the_wrap_of_ids(self):
        launches = [f"launch m k_plain ns={100 + i} samples={i * 16:#x}:wait:{20 - i}" for i in range(12)]
        env = {"SIM_FIRST_CORRELATION": str(2**32 - 6)}
        profile = self.simulate_in_a_burst(*launches, env=env)
        self.assertClean(profile)
        self.assertEqual(profile.with_pc().by("gpu_pc", value="ns"), {hex(i * 16): 100 + i for i in range(12)})

    def test_a_burst_with_more_records_than_cuptis_buffer_stays_exact(self):
        busy = f"{PLAIN},0x0:wait:1 count=5000"
        self.assertClean(self.simulate_in_a_burst(busy))

    def test_a_burst_closes_in_an_idle_job(self):
        self.start_daemon()
        self.ctl("start", *SERIALIZED)
        job = self.waiting_job(*SET_UP, PLAIN)
        self.await_calls(job, "PCSamplingStop")
        self.assertEqual(self.calls(job, "PCSamplingStop"), [1])
        self.assertIn("tier: serialized, traced, a sample every 2^14 cycles, bursts of 50 ms for at most 5% of the time", self.dump().comments)
        self.release(job)

    def test_a_burst_is_charged_at_its_real_length(self):
        self.start_daemon()
        self.ctl("start", *SERIALIZED, "--burst-ms", "1", "--burst-percent", "5")
        job = self.waiting_job(*SET_UP)

        def stretch_a_burst():
            """A thread that wakes late misses so short a burst."""
            self.tell(job, f"{PLAIN} ns=2000000000")
            return self.ledger_of(job)["serialized"]

        # A 1 ms burst that a kernel stretches to 2 s has used up the duty of the next 38 s.
        wait_for(stretch_a_burst, "a kernel inside a burst")
        starts = self.calls(job, "PCSamplingStart")
        self.tell(job, f"{PLAIN} count=100 gap_us=10000")
        self.assertEqual(self.calls(job, "PCSamplingStart"), starts)
        self.release(job)

    def test_a_burst_closes_among_long_kernels_of_several_threads(self):
        threads = [command for _ in range(3) for command in (f"thread {PLAIN} count=4 ns=900000000", "sleep 300")]
        profile = self.simulate_in_a_burst(*threads, options=(*SERIALIZED, "--burst-ms", "500"))
        self.assertClean(profile)
        self.assertLess(self.ledger()["serialized"], 12)

    def test_a_graph_ends_the_bursts_before_it_runs(self):
        graph = "graph m _Z8k_staticPi count=3 samples=0x0:wait:1"
        later = "launch - later count=30 gap_us=10000"
        profile = self.simulate_in_a_burst(PLAIN, graph, later)
        self.assertOneAnomaly(profile, "first CUDA graph launch.*-t continuous")
        serialized = {k["name"]: k["serialized"] for k in self.ledger()["kernels"] if k["name"] != "first"}
        self.assertEqual(serialized, {"k_plain": 1, "_Z8k_staticPi": 0, "later": 0})
        self.assertEqual(self.ledger()["calls"]["cuptiPCSamplingStart"], 1)
        self.assertEqual(profile.total("samples"), 8)
        self.assertEqual(profile.values("gpu_graph_refused"), {"true"})
        self.assertEqual(profile.values("gpu_pc_sampling"), {"serialized"})

    def test_a_job_of_graphs_alone_has_no_burst(self):
        self.start_daemon()
        profile = self.simulate(*SET_UP, "graph m k_plain count=3 replays=5", options=SERIALIZED)
        self.assertEqual(profile.by("gpu_serialized", value="executions"), {"false": 15})
        self.assertCounters(graph_refused=1, bursts=0)


if __name__ == "__main__":
    tap.main()
