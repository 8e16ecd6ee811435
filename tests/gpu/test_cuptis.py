"""Each release of CUPTI does what the manual's table says of it, and harms no job."""

import os
import pathlib
import time

import tap
from cycling import UNSERIALIZED, CyclingTest
from hardware import BEYOND_THE_LOCK, JOBS, endless, hotspots, hottest_line, planted, report
from product import CONTINUOUS, FULL_TRACE, NO_TRACE, PCSAMPCTL, wait_for

ONLY_TRACES, ONE_AT_A_TIME = "12.4", "12.6"


class Cuptis(CyclingTest):
    def each_release(self):
        if "PCSAMP_GPU_CUPTIS" not in os.environ:
            self.skipTest("PCSAMP_GPU_CUPTIS names no archive of tests/gpu/fetch-cuptis")
        self.execute("tar", "-xJf", pathlib.Path(os.environ["PCSAMP_GPU_CUPTIS"]).resolve())
        libraries = sorted(self.directory.glob("*/libcupti.so.*"))
        self.assertTrue(libraries)
        for library in libraries:
            report(f"CUPTI {library.parent.name}")
            yield library.parent.name, {"PCSAMP_CUPTI": library}

    def test_cuptis_trace_and_sample_or_say_why_not(self):
        for release, env in self.each_release():
            for options in (), CONTINUOUS, NO_TRACE:
                with self.subTest(release=release, options=options):
                    profile = self.profile(options, hotspots(), env=env)
                    report(profile.summary)
                    refused = release == ONLY_TRACES and options != () or release == ONE_AT_A_TIME and options == CONTINUOUS
                    self.assertEqual(set(self.causes()), {"sampler_failed", "no_samples"} if refused else set())
                    self.assertEqual(profile.total("executions") > 0, options != NO_TRACE)
                    self.assertEqual(profile.total("samples") > 0, options != () and not refused)
                    self.assertEqual(self.counters()["sampled_ns"] > 0, options != () and not refused)

    def test_cuptis_attach_again_and_again(self):
        for release, env in self.each_release():
            tiers = {ONLY_TRACES: [()], ONE_AT_A_TIME: [NO_TRACE, ()]}.get(release, UNSERIALIZED)
            with self.subTest(release=release):
                job = self.waiting_job(endless(), "threads", env=env)
                profile = self.cycle(job, 50, tiers)
                self.release(job)
                if release != ONLY_TRACES:
                    file, line = planted(JOBS / "work.cuh")["work"]
                    untraced = release == ONE_AT_A_TIME or "true" in profile.values("gpu_pc_untraced")
                    # Untraced, the warps of these short kernels mostly wait at the head of that line's loop.
                    self.assertEqual(hottest_line(profile), (file, str(int(line) - untraced)))

    def test_cuptis_sample_in_a_first_attach_without_a_trace(self):
        for release, env in self.each_release():
            if release != ONLY_TRACES:
                with self.subTest(release=release):
                    job = self.waiting_job(endless(), "paced", 11, env=env)
                    self.ctl("start", *NO_TRACE, "--pid", job.pid)
                    self.await_state(job, "collecting")
                    time.sleep(1)
                    self.ctl("stop")
                    self.release(job)
                    report((profile := self.dump()).summary)
                    self.assertHealthy(profile)
                    self.assertLess(self.counters()["samples_non_user"], 0.05 * self.counters()["samples_taken"])

    def test_cuptis_find_a_taken_sampler_in_each_attach(self):
        for release, env in self.each_release():
            if release != ONLY_TRACES:
                outside = self.hold_outside(*BEYOND_THE_LOCK, PCSAMPCTL, "run", *FULL_TRACE)
                job = self.waiting_job(endless(), "paced", 11, env=env)
                for _ in range(2):
                    self.ctl("start", *NO_TRACE, "--pid", job.pid)
                    wait_for(lambda: "sampler_busy" in self.causes(), "the anomaly")
                    self.ctl("stop")
                    self.await_state(job, "dormant")
                    self.assertNotIn("cupti_failed", self.causes())
                self.release(outside)
                self.one_cycle(job, NO_TRACE)
                self.release(job)
                self.assertLess(self.counters()["samples_non_user"], 0.05 * self.counters()["samples_taken"])

    def test_cuptis_pause_the_trace_and_go_on(self):
        for release, env in self.each_release():
            for shape in [] if release in (ONLY_TRACES, ONE_AT_A_TIME) else [("threads",), ("graph-replays", 50)]:
                with self.subTest(release=release, shape=shape):
                    job = self.waiting_job(endless(), *shape, env={**env, "CUBIN": endless("-cubin")})
                    self.ctl("start", *CONTINUOUS, "--pid", job.pid)
                    self.pace(job, 2)
                    before = self.counters()
                    self.pace(job, 0.3)
                    self.ctl("stop")
                    self.release(job)
                    self.assertHealthy(profile := self.dump())
                    report(profile.summary)
                    self.assertEqual(profile.of_kernel("work").with_pc().values("gpu_pc_untraced"), {"true"})
                    for counter in "executions_attributed", "samples_superseded":
                        self.assertGreater(self.counters()[counter], before[counter])

    def test_cuptis_end_a_pause_for_a_new_kernel(self):
        for release, env in self.each_release():
            for graphs in [] if release in (ONLY_TRACES, ONE_AT_A_TIME) else [0, 3]:
                self.interrupt_a_pause(graphs, env)

    def test_cuptis_leave_a_job_with_graphs_running(self):
        for release, env in self.each_release():
            with self.subTest(release=release):
                self.ctl("start")
                job = self.graph_job(100, env)
                self.pace(job)
                self.ctl("stop")
                self.assertEqual(self.await_state(job, "dormant")["note"] != "", release == ONLY_TRACES)
                self.assertGreater(self.counters()["executions_attributed"], 0)
                self.pace(job)
                self.release(job)


if __name__ == "__main__":
    tap.main()
