"""What goes wrong in CUPTI reaches the health report, and whatever still works goes on."""

import shutil
import signal

import tap
from product import CONTINUOUS, NO_TRACE, wait_for
from simulated import GRAPH, PLAIN, RIGGED, SET_UP, SHORT, SIM_CUPTI, SimulatedTest


class Troubles(SimulatedTest):
    def setUp(self):
        super().setUp()
        self.start_daemon()

    def assertUnsampled(self, cause, text, *before, traced=(1,), **env):
        profile = self.simulate(*before, *SET_UP, PLAIN, env=env)
        self.assertEqual(self.causes(), {cause: 1, "no_samples": 1})
        self.assertRegex(profile.anomalies[0], rf"sim-job\[\d+\].*{text}")
        self.assertIn(profile.total("executions"), traced)

    def copy_of_cupti(self):
        copy = self.directory / "wheel"
        copy.mkdir()
        for name in SIM_CUPTI.name, "libnvperf_host.so":
            shutil.copy(SIM_CUPTI.parent / name, copy)
        return copy

    def test_the_jobs_own_cupti_is_preferred(self):
        own = self.copy_of_cupti() / SIM_CUPTI.name
        del self.environment["PCSAMP_CUPTI"]
        self.assertMatchesLedger(self.simulate(f"dlopen {own}", *SET_UP, PLAIN))
        self.assertEqual(self.ledger()["cupti_loaded"], [str(own)])

    def test_a_foreign_nvperf_is_refused(self):
        foreign = self.copy_of_cupti() / "libnvperf_host.so"
        self.assertUnsampled("sampler_failed", "does not belong to", f"dlopen {foreign}")

    def test_versions(self):
        self.assertMatchesLedger(self.simulate(*SET_UP, PLAIN, env={"SIM_CUPTI_VERSION": "26"}))
        for version in "21", "140000":
            self.assertUnsampled("cupti_missing", f"version {version}", traced=(0,), SIM_CUPTI_VERSION=version)

    def test_12_6_samples_or_traces(self):
        self.assertUnsampled("sampler_failed", "cannot sample while it traces.*--no-trace", SIM_CUPTI_VERSION="24")
        self.assertEqual(self.ledger()["calls"]["cuptiPCSamplingEnable"], 0)
        job = self.waiting_job(*SET_UP, env={"SIM_CUPTI_VERSION": "24"})
        for options, executions, samples in (NO_TRACE, 0, 8), (CONTINUOUS, 1, 0), ((), 1, 0), (NO_TRACE, 0, 8):
            self.start(job, *options)
            if samples:
                self.ask_for_sampler(job)
            self.tell(job, PLAIN)
            self.ctl("stop")
            self.await_state(job, "dormant")
            profile = self.dump()
            self.assertEqual((profile.total("executions"), profile.total("samples")), (executions, samples))
            self.assertEqual("sampler_failed" in self.causes(), options == CONTINUOUS)
        self.assertEqual(self.calls(job, "Finalize"), [4])
        self.release(job)

    def test_before_13_0_update_1_finalizing_alone_ends_the_trace(self):
        for env, disables in ({"SIM_CUPTI_VERSION": "130001"}, 4), ({}, 0), ({"SIM_FAIL": "cuptiFinalize:999"}, 4):
            job = self.waiting_job(*SET_UP, env={"SIM_CUPTI_VERSION": "130000", **env})
            self.start(job)
            self.tell(job, PLAIN)
            self.ctl("stop")
            self.await_state(job, "dormant")
            self.assertEqual((self.calls(job, "ActivityDisable", "Finalize"), self.dump().total("executions")), ([disables, 1], 1))
            self.release(job)

    def test_before_13_0_update_1_only_records_that_are_awaited_or_overdue_are_flushed(self):
        """The rigged library waits long for a buffer. An attach flushes once."""
        self.ctl("start", *CONTINUOUS)
        job = self.waiting_job(*SET_UP, f"{PLAIN} count=5", env={"SIM_CUPTI_VERSION": "130000", **RIGGED})
        self.await_calls(job, "PCSamplingGetData", self.calls(job, "PCSamplingGetData")[0] + 4)
        self.assertEqual(self.calls(job, "ActivityFlushAll"), [1])
        self.assertEqual((self.dump().total("executions"), self.calls(job, "ActivityFlushAll")), (5, [2]))
        self.release(job)

        job = self.waiting_job(*SET_UP, PLAIN, env={"SIM_CUPTI_VERSION": "130000"})
        self.await_calls(job, "ActivityFlushAll", 2)
        self.release(job)
        self.assertEqual(self.dump().total("executions"), 6)

    def test_12_8_samples_after_a_late_attach_and_after_one_that_was_called_off(self):
        # A new daemon grants no lease at first, and without one there is no probe before the attach.
        self.simulate(*SET_UP, PLAIN)
        for options, called_off in (CONTINUOUS, False), (NO_TRACE, False), (CONTINUOUS, True):
            job = self.waiting_job(*SET_UP, f"{PLAIN} unfinished", env={"SIM_CUPTI_VERSION": "26"})
            if called_off:
                self.ctl("start", *NO_TRACE)
                self.await_note(job, "GPU is idle")
                self.ctl("stop")
            self.tell(job, "sync")
            self.start(job, *options)
            self.ask_for_sampler(job)
            self.tell(job, PLAIN)
            self.ctl("stop")
            self.assertEqual(self.dump().total("samples"), 8)
            self.release(job)

    def test_12_8_before_its_update_is_told_by_its_refusal(self):
        self.assertUnsampled("sampler_failed", "Update 1.*--no-trace", SIM_CUPTI_VERSION="26", SIM_FAIL="cuptiPCSamplingEnable:14")

    def test_12_4_only_traces(self):
        self.assertUnsampled("sampler_failed", "older than CUDA 12.6.*-t off", SIM_CUPTI_VERSION="22")
        self.simulate(*SET_UP, PLAIN, options=NO_TRACE, env={"SIM_CUPTI_VERSION": "22"})
        self.assertEqual(self.ledger()["calls"]["cuptiPCSamplingEnable"], 0)

    def test_12_4_is_not_finalized_or_attached_once_the_job_has_graphs(self):
        job = self.waiting_job(*SET_UP, env={"SIM_CUPTI_VERSION": "22"})
        for command, executions, note in (PLAIN, 1, "^$"), (GRAPH, 3, "stays initialized.*12.4"):
            self.start(job)
            self.tell(job, command)
            self.ctl("stop")
            self.assertRegex(self.await_state(job, "dormant")["note"], note)
            self.assertEqual((self.dump().total("executions"), self.calls(job, "Finalize")), (executions, [1]))
        self.ctl("start")
        self.await_note(job, "could not attach")
        self.assertRegex(self.dump().anomalies[0], "graphs.*12.4.*before the job")
        self.release(job)

    def test_cupti_held(self):
        self.assertUnsampled("cupti_held", "sim-other-tool", "subscribe", traced=(0,))

    def test_counters_denied(self):
        self.assertUnsampled("sampler_denied", "NVreg_Restrict", SIM_FAIL="cuptiPCSamplingEnable:35")
        self.assertUnsampled("sampler_denied", "no stall reasons", SIM_NO_STALL_REASONS="1")

    def test_mig(self):
        self.assertUnsampled("sampler_denied", "MIG instance.*whole GPU", SIM_MIG="1")

    def test_one_attribute_refused(self):
        self.assertUnsampled("sampler_failed", "attribute 4", SIM_REFUSE_ATTRIBUTE="4")

    def test_tracing_fails_and_sampling_goes_on(self):
        profile = self.simulate(*SET_UP, PLAIN, env={"SIM_FAIL": "cuptiActivityEnable:27"})
        self.assertEqual(self.causes(), {"cupti_failed": 1})
        self.assertEqual((profile.total("samples"), profile.total()), (8, 0))

    def sample_once(self, failures):
        job = self.waiting_job(*SET_UP, env={"SIM_FAIL": failures})
        self.start(job, *CONTINUOUS)
        self.launch_until_sampled(job)
        self.ctl("stop")
        self.await_state(job, "dormant")
        return job

    def test_a_sampler_that_stops_at_the_second_try_is_used_again(self):
        job = self.sample_once("cuptiPCSamplingStop:1:1")
        self.assertEqual((self.causes(), self.calls(job, "PCSamplingStop")), ({"sampler_failed": 1}, [2]))
        self.start(job, *CONTINUOUS)
        self.launch_until_sampled(job)

    def test_a_sampler_that_stays_on_ends_profiling_and_not_the_job(self):
        for failures in "cuptiPCSamplingStop:1", "cuptiPCSamplingDisable:1", "cuptiPCSamplingDisable:999":
            job = self.sample_once(failures)
            self.assertEqual(self.causes(), {"sampler_failed": 1, "cupti_failed": 1})
            self.assertRegex(self.dump().anomalies[0], "could not be switched off.*other processes")
            self.ctl("start")
            wait_for(lambda: self.causes() == {"attach_declined": 1}, "the refusal")
            self.assertRegex(self.ctl("stop").err, "could not be switched off.*restart the job")
            self.release(job)

    def test_a_sampler_that_stays_on_as_the_trace_switches_gets_no_second_beside_it(self):
        job = self.waiting_job(*SET_UP, f"thread launch {SHORT} count=forever", env={"SIM_FAIL": "cuptiPCSamplingStop:1,cuptiPCSamplingDisable:1"})
        self.ctl("start", *CONTINUOUS)
        self.await_note(job, "could not attach")
        self.assertEqual(self.calls(job, "Subscribe_v2", "PCSamplingEnable", "Finalize"), [1, 1, 1])
        self.assertGreater(self.dump().total("samples"), 0)
        self.tell(job, "join")
        self.release(job)

    def test_a_fatal_error(self):
        self.assertUnsampled("cupti_failed", "a simulated failure", "init", "fatal-error", traced=(0,))

    def test_a_sampler_held_outside_the_daemon(self):
        self.ctl("start", *CONTINUOUS)
        holder = self.waiting_job(*SET_UP)
        self.launch_until_sampled(holder)
        self.socket += "2"
        self.start_daemon()
        self.assertUnsampled("sampler_busy", "GPU 0")
        self.release(holder)

    def test_a_process_that_does_not_sample_keeps_no_lease(self):
        for commands, env in (["destroy"], {}), ([], {"SIM_FAIL": "cuptiPCSamplingEnable:35"}):
            self.ctl("start", *CONTINUOUS)
            idle = self.waiting_job(*SET_UP, PLAIN, *commands, env=env)
            wait_for(lambda: not self.holders(), "the lease's return")
            self.assertMatchesLedger(self.simulate(*SET_UP, PLAIN))
            self.release(idle)

    def test_a_further_context_on_one_gpu(self):
        profile = self.simulate(*SET_UP, PLAIN, "context 0", "launch - other samples=0x0:wait:1", "use 0", PLAIN)
        self.assertEqual(self.causes(), {"context_unsampled": 1})
        self.assertEqual((profile.total("executions"), profile.total("samples")), (3, 16))

    def test_each_loss_is_counted(self):
        losses = {
            "hardware_dropped": (6, f"{PLAIN} count=2 dropped=3"),
            "hardware_buffer_full": (1, "sleep 1", "overflow"),
            "activity_dropped": (2, "drop-records 2", f"{PLAIN} count=5"),
            "bad_timestamps": (2, f"{PLAIN} timestamps=zero", f"{PLAIN} timestamps=reversed"),
            "unfinished": (1, f"{PLAIN} unfinished"),
        }
        for cause, (count, *commands) in losses.items():
            with self.subTest(cause):
                self.simulate(*SET_UP, PLAIN, *commands)
                causes = self.causes()
                causes.pop("no_samples", None)  # an overflow may come before the first read
                self.assertEqual(causes, {cause: count})

    def test_non_user_samples_point_to_no_trace_above_5_percent(self):
        few = self.simulate(*SET_UP, "launch m k_plain samples=0x0:wait:95 nonuser=5")
        self.assertNotIn("non-user", few.summary)
        many = self.simulate(*SET_UP, "launch m k_plain samples=0x0:wait:94 nonuser=6")
        self.assertRegex(many.summary, r"6.0% non-user \(.*--no-trace.*0 anomalies")
        self.assertCounters(samples_non_user=6, samples_taken=100)

    def test_a_job_that_does_not_flush(self):
        self.simulate(*SET_UP, PLAIN, "exec /bin/true", options=[])
        self.assertEqual(self.causes(), {"not_flushed": 1})

        self.ctl("start")
        job = self.waiting_job(*SET_UP, PLAIN)
        self.suspend(job)
        self.assertEqual(self.causes(), {"not_flushed": 1})
        job.send_signal(signal.SIGCONT)
        self.release(job)
        self.assertMatchesLedger(self.dump())


if __name__ == "__main__":
    tap.main()
