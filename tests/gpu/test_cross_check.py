"""Work that CUPTI records badly is measured where it can be, and otherwise named and marked."""

import time

import tap
from hardware import HardwareTest, compiled, endless, report
from product import CONTINUOUS, NO_TRACE


def hard_to_trace(*options):
    return compiled("hard_to_trace", options)


class CrossCheck(HardwareTest):
    def setUp(self):
        super().setUp()
        self.start_daemon()

    def assertFound(self, profile, causes, caveats):
        report("\n".join(profile.anomalies))
        self.assertEqual((set(self.causes()), profile.caveats()), (causes, caveats))

    def capture(self, job, options, seconds=0.3):
        self.ctl("start", *options, "--pid", job.pid)
        self.await_state(job, "collecting")
        time.sleep(seconds)
        self.ctl("stop")
        self.await_state(job, "dormant")
        return self.dump()

    def test_kernels_that_a_kernel_launches(self):
        job = hard_to_trace("-DCHILDREN", "-rdc=true", "-lcudadevrt")
        profile = self.profile(CONTINUOUS, job, "children")
        # The parent is so brief that it may have no sample to be skewed.
        parent = {"parent": "lines-skewed"} if profile.of_kernel("parent").total("samples") else {}
        self.assertFound(profile, {"time_missing"}, {"inner": "time-missing", "work": "lines-skewed", **parent})
        self.assertCountsEveryRun(profile)
        self.assertAlmostEqual(profile.of_kernel("inner").total("samples") / profile.total("samples"), 0.8, delta=0.03)
        self.assertRegex(self.profile(NO_TRACE, job, "children").summary, r"[78]\d\.\d% non-user \(-rdc")

    def test_a_loop_in_a_graph(self):
        profile = self.profile(CONTINUOUS, hard_to_trace(), "loop")
        self.assertFound(profile, {"samples_missing"}, {"inner": "samples-missing"})
        self.assertEqual(profile.of_kernel("inner").total("executions"), 500)
        self.assertHealthy(profile := self.profile(NO_TRACE, hard_to_trace(), "loop"))
        self.assertAlmostEqual(profile.of_kernel("inner").total() / profile.total(), 500 / 540, delta=0.03)

    def test_a_loop_from_before_the_attach(self):
        job = self.waiting_job(hard_to_trace(), "loops", 0)
        self.assertFound(self.capture(job, ()), {"time_missing"}, {"inner": "time-missing", "again": "time-missing"})
        self.assertHealthy(profile := self.capture(job, NO_TRACE))
        self.assertGreater(profile.of_kernel("inner").by("gpu_src_status")["resolved"], 0.95 * profile.total("samples"))
        self.release(job)

    def test_loops_that_are_built_anew(self):
        job = self.waiting_job(hard_to_trace(), "loops", 1)
        for _ in range(2):
            profile = self.capture(job, CONTINUOUS)
            report("\n".join(profile.anomalies))
            self.assertGreater(profile.of_kernel("inner").total(), 0.95 * profile.total())
            self.assertIn("samples_missing", self.causes())
        self.release(job)

    def test_a_kernel_from_a_nodes_update_has_lines(self):
        job = self.waiting_job(hard_to_trace(), "updated-node", env={"CUBIN": endless("-cubin")})
        self.assertHealthy(profile := self.capture(job, CONTINUOUS))
        self.assertEqual(set(profile.by("gpu_src_status")), {"resolved"})
        self.release(job)

    def test_a_kernel_that_outlasts_the_capture(self):
        job = self.waiting_job(endless(), "resident", 3000)
        self.ctl("start", *CONTINUOUS)
        self.await_state(job, "collecting")
        self.pace(job, 1)
        self.assertRegex(self.ctl("stop").err, r"linger.* had been going for up to 1\.\d+ s")
        self.assertGreater(self.dump().of_kernel("work").total("executions"), 1000)
        self.release(job)

    def test_a_dependent_launch(self):
        for as_graph in 0, 1:
            profile = self.profile(CONTINUOUS, hard_to_trace(), "dependent", as_graph)
            self.assertFound(profile, set(), {"follower": "early-start"})
            leader, follower = profile.of_kernel("leader"), profile.of_kernel("follower")
            self.assertEqual((leader.total("executions"), follower.total("executions")), (200, 200))
            self.assertAlmostEqual(follower.total() / leader.total(), 0.1, delta=0.02)

    def test_branches_of_a_graph_are_no_dependent_launches(self):
        self.assertFound(self.profile((), hard_to_trace(), "branches"), set(), {})
        self.assertCounters(early_start_ns=0, executions_attributed=800)

    def test_a_fault(self):
        for stores, code in (0, 710), (1, 700):
            profile = self.profile(CONTINUOUS, hard_to_trace(), "fault", stores, status=3)
            self.assertIn(f"error {code}", profile.out)
            self.assertOneAnomaly(profile, f"a kernel failed.*CUDA error {code}.*culprit")
            self.assertGreater(profile.of_kernel("work").total("samples"), 100_000)

    def test_an_immediate_exit(self):
        self.assertHealthy(profile := self.profile(CONTINUOUS, hard_to_trace(), "immediate-exit"))
        self.assertCountsEveryRun(profile)


if __name__ == "__main__":
    tap.main()
