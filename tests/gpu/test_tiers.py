"""The tier's rules hold with the real driver."""

import re

import tap
from hardware import HardwareTest, report, shapes
from product import ACKNOWLEDGE, CONTINUOUS, SERIALIZED, TIER


class Tiers(HardwareTest):
    def test_a_graph_ends_the_bursts(self):
        # Launches queue up ahead of the GPU, so the first burst is still open at the graph.
        options = [*SERIALIZED, "--burst-percent", "100", "--burst-ms", "10000"]
        profile = self.profile(options, shapes(), "graph", 1500, 1000)
        report(profile.summary)
        self.assertOneAnomaly(profile, "graph launch")
        self.assertCountsEveryRun(profile)
        self.assertIn("in 1 burst;", profile.summary)
        self.assertEqual(profile.values("gpu_graph_refused"), {"true"})
        self.assertEqual(profile.with_pc().values("gpu_pc_attrib"), {"exact"})
        # A graph's kernels take 100 us, and those in a burst's 1 ms margin are marked too.
        self.assertGreater(profile.where(gpu_serialized="false").total("executions"), 9980)

    def assertRunsWithTheTierOff(self, options, value, reason):
        profile = self.profile(options, "env", f"{TIER}={value}", shapes(), "steady", 1000, 10)
        self.assertOneAnomaly(profile, reason)
        self.assertCountsEveryRun(profile)
        self.assertEqual(profile.values("gpu_pc_sampling"), {"off"})
        self.assertEqual(profile.total("samples"), 0)

    def test_the_jobs_off_wins(self):
        self.assertRunsWithTheTierOff(CONTINUOUS, "off", "says continuous, but .* says off")

    def test_refused_values_leave_the_job_running(self):
        self.assertRunsWithTheTierOff(CONTINUOUS, "continuous,serialized", "two tiers.*COLLECTION_MODE")
        self.assertRunsWithTheTierOff([], "fast", "no tier.*COLLECTION_MODE")
        self.assertRunsWithTheTierOff([], "serialized", ACKNOWLEDGE)

    def test_settled_before_the_first_context(self):
        command = "env", f"{TIER}=continuous", "PCSAMP_LOG=stderr", shapes(), "first"
        profile = self.profile([], *command)
        steps = re.findall("collecting: continuous|no context yet|sampling GPU", profile.err)
        self.assertEqual(steps, ["collecting: continuous", "no context yet", "sampling GPU"])
        self.assertHealthy(profile)
        self.assertEqual(profile.with_pc().values("gpu_pc_attrib"), {"kernel"})


if __name__ == "__main__":
    tap.main()
