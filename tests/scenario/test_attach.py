"""Attaching to a running job, and leaving it again. The simulator aborts on harm."""

import os
import signal

import tap
from product import CONTINUOUS, NO_TRACE, PCSAMPCTL, SERIALIZED, wait_for
from simulated import GRAPH, LAUNCHERS, PLAIN, RIGGED, SET_UP, SIM_JOB, SimulatedTest
from wire import cubin


class Attach(SimulatedTest):
    def setUp(self):
        super().setUp()
        self.start_daemon()

    def cycle(self, job, tiers=(CONTINUOUS, (), SERIALIZED, NO_TRACE)):
        """For a job that keeps launching."""
        for options in tiers:
            self.start(job, *options)
            self.await_data(options)
            self.ctl("stop")
            entry = self.await_state(job, "dormant")
            self.assertEqual(self.causes(), {}, options)
        self.assertEqual(self.release(job).err, "")
        calls = self.ledger()["calls"]
        self.assertEqual((entry["note"], calls["cuptiFinalize"]), ("", calls["cuptiSubscribe_v2"]))

    def test_dormant_means_no_cupti_and_one_thread(self):
        job = self.waiting_job(*SET_UP, PLAIN)
        self.assertEqual(self.process(job)["state"], "dormant")
        names = [open(f"/proc/{job.pid}/task/{task}/comm").read() for task in os.listdir(f"/proc/{job.pid}/task")]
        self.assertEqual([name for name in names if name.startswith("pcsamp")], ["pcsamp-send\n"])
        self.assertEqual(self.say(job, "subscribe"), 0)
        self.assertEqual(self.release(job).err, "")
        self.assertEqual(self.ledger()["cupti_loaded"], [])

    def test_each_capture_has_its_own_tier_and_its_own_data(self):
        job = self.waiting_job(*SET_UP, f"{PLAIN} count=5")
        for number, (tier, options) in enumerate([("continuous", CONTINUOUS), ("off", ()), ("serialized", SERIALIZED)], 1):
            self.start(job, *options)
            if options:
                self.launch_until_sampled(job)
            self.tell(job, f"launch - k{number} count={number}")
            self.assertEqual(self.say(job, "subscribe"), 39)
            self.ctl("stop")
            self.await_state(job, "dormant")
            self.assertEqual(self.say(job, "subscribe"), 0)
            self.tell(job, "unsubscribe", "launch - unseen")
        self.release(job)
        for number, tier in enumerate(["continuous", "off", "serialized"], 1):
            profile = self.dump(f"capture-{number}")
            self.assertEqual((profile.anomalies, profile.values("gpu_pc_sampling")), ([], {tier}))
            others = profile.total("executions") - profile.of_kernel("k_plain").total("executions")
            self.assertEqual((others, profile.of_kernel(f"k{number}").total("executions")), (number, number))
            self.assertEqual(set(profile.by("gpu_src_status")), set() if tier == "off" else {"resolved"})
            self.assertEqual(len([c for c in profile.comments if c.startswith("gpu:")]), tier != "off")

    def test_an_idle_job_is_detached_at_once(self):
        job = self.waiting_job(*SET_UP)
        self.start(job, *CONTINUOUS)
        self.launch_until_sampled(job)
        self.ctl("stop")
        entry = self.await_state(job, "dormant")
        self.assertEqual((entry["note"], self.calls(job, "PCSamplingDisable", "Finalize"), self.holders()), ("", [1, 1], []))
        counters = self.counters()
        self.assertEqual([counters[key] for key in ("pauses", "pause_ns", "longest_pause_ns")], [entry[key] for key in ("pauses", "pause_ns", "longest_pause_ns")])
        self.assertTrue(counters["pauses"] > 0 and 0 < counters["longest_pause_ns"] <= counters["pause_ns"], counters)

    def test_a_call_that_is_under_way_puts_an_attach_off(self):
        job = self.waiting_job(*SET_UP, f"thread {PLAIN} ns=600000000000", "sleep 200")
        self.assertIn("still attaching", self.ctl("start").err)
        self.await_note(job, "a CUDA call to return")
        self.assertRegex(self.ctl("status").out, r"attaching .*\n +waits for a CUDA call to return")
        self.tell(job, f"{PLAIN} count=3")
        self.ctl("stop")
        self.assertEqual((self.await_state(job, "dormant")["note"], self.calls(job, "Subscribe_v2")), ("", [0]))

    def test_a_pause_is_measured_at_its_real_length(self):
        job = self.waiting_job(*SET_UP, *LAUNCHERS, env={"SIM_CONTROL_MS": "400"})
        self.start(job, *CONTINUOUS)
        self.await_data(CONTINUOUS)
        wait_for(lambda: self.counters()["longest_pause_ns"] >= 400_000_000, "the pause of Enable")

    def test_the_launch_that_starts_the_sampler_is_a_pause(self):
        job = self.waiting_job(*SET_UP, env={"SIM_FIRST_LAUNCH_MS": "700"})
        self.start(job, *CONTINUOUS)
        self.launch_until_sampled(job)
        wait_for(lambda: self.counters()["longest_pause_ns"] >= 700_000_000, "the pause of the first launch")

    def test_four_launching_threads(self):
        self.cycle(self.waiting_job(*SET_UP, *LAUNCHERS))

    def test_a_kernel_has_its_cubin_while_another_thread_is_still_copying_that(self):
        job = self.waiting_job(*SET_UP, *LAUNCHERS, env={"SIM_FIRST_CHECKSUM_MS": "1000"})
        self.start(job, *CONTINUOUS)
        self.await_data(CONTINUOUS)
        self.ctl("stop")
        self.await_state(job, "dormant")
        self.assertEqual(set(self.dump().by("gpu_src_status")), {"resolved"})

    def test_tracing_ends_between_the_launches_of_busy_threads(self):
        busy = [f"thread {PLAIN} count=forever ns=5000000 stream={n}" for n in (1, 2)]
        self.cycle(self.waiting_job(*SET_UP, *busy), [(), ()])

    def test_tracing_outlasts_a_long_launch_and_status_says_so(self):
        job = self.waiting_job(*SET_UP)
        self.start(job)
        self.tell(job, f"thread {PLAIN} ns=600000000000", "sleep 200")
        self.ctl("stop")
        self.await_note(job, "a CUDA call to return")
        self.assertEqual(self.process(job)["state"], "detaching")
        self.start(job)
        self.tell(job, f"{PLAIN} count=3")
        self.assertEqual((self.process(job)["note"], self.dump().total("executions")), ("", 3))
        self.ctl("stop")
        self.assertIn("still attaching", self.ctl("start", *NO_TRACE).err)
        self.assertEqual(self.calls(job, "ActivityDisable"), [0])

    def test_an_untraced_capture_begins_once_a_long_launch_has_returned(self):
        job = self.waiting_job(*SET_UP)
        self.start(job)
        self.tell(job, f"thread {PLAIN} ns=1500000000", "sleep 100")
        self.ctl("stop")
        self.start(job, *NO_TRACE)
        self.launch_until_sampled(job)
        self.assertEqual(self.dump().values("gpu_time"), {"sm-estimate"})
        self.assertEqual(self.calls(job, "ActivityDisable"), [4])

    def test_modules_come_and_go_on_two_threads(self):
        churn = [f"thread repeat load {t} {cubin('twin-a')}; launch {t} k_twin samples=0x10:wait:3; unload {t}; sleep 1" for t in "ab"]
        self.cycle(self.waiting_job(*SET_UP, *churn))

    def test_repeated_captures_beside_a_launching_thread(self):
        capturer = f"thread repeat capture-begin stream=9; {PLAIN} stream=9; sleep 5; capture-end stream=9; sync"
        self.cycle(self.waiting_job(*SET_UP, capturer, LAUNCHERS[0]), [CONTINUOUS, NO_TRACE, ()])

    def test_kernels_that_wait_for_each_other(self):
        pair = f"thread repeat {PLAIN} unfinished stream=1; sleep 5; {PLAIN} releases stream=2"
        self.cycle(self.waiting_job(*SET_UP, pair, "sleep 100"), [CONTINUOUS, (), NO_TRACE, CONTINUOUS])

    def test_a_queue_that_takes_longer_to_drain_than_a_first_attempt_lasts(self):
        # Five kernels are queued, and the job adds one as each ends.
        kernel = f"{PLAIN} queued ns=150000000"
        job = self.waiting_job(*SET_UP, f"{kernel} count=5", f"thread {kernel} count=forever gap_us=150000")
        self.start(job)
        self.assertEqual(self.calls(job, "Subscribe_v2"), [1])

    def test_a_resident_kernel_costs_the_job_one_attempt(self):
        visitors = f"thread {PLAIN} count=forever gap_us=1000 stream=2"
        job = self.waiting_job(*SET_UP, f"{PLAIN} unfinished stream=1", visitors, env=RIGGED)
        self.ctl("start", *CONTINUOUS)
        self.await_note(job, "GPU is idle")
        before = self.counters()["pauses"], self.ledger_of(job)["executions"]
        wait_for(lambda: self.ledger_of(job)["executions"] > before[1] + 500, "more visitors")
        self.assertEqual((self.counters()["pauses"], self.causes()), (before[0], {"attach_pending": 1, "no_samples": 1}))
        self.tell(job, "sync")
        self.await_data(CONTINUOUS)
        wait_for(lambda: self.causes() == {}, "a clean report")

    def test_launches_beside_a_resident_kernel_are_counted(self):
        for options, end in (CONTINUOUS, "stop"), (NO_TRACE, "health"), ((), "exit"):
            job = self.waiting_job(*SET_UP, "launch - resident unfinished stream=1")
            self.ctl("start", *options, "--pid", job.pid)
            self.await_note(job, "GPU is idle")
            self.tell(job, "launch - rare stream=2 count=3", "launch - visitor stream=2 count=40")
            self.release(job) if end == "exit" else self.ctl(end)
            self.assertRegex(self.dump().anomalies[0], "waiting to attach.*: visitor was launched 40 times meanwhile, with no time or samples; rare was launched 3 times", end)
            if end != "stop":
                self.ctl("stop")

    def test_a_stream_capture_from_before_the_attach(self):
        endings = "capture-end stream=9", "capture-end stream=9 api=cuStreamEndCapture_ptsz", "stream-destroy 9"
        job = self.waiting_job(*SET_UP)
        for ending in endings:
            self.tell(job, "capture-begin stream=9", "capture-end stream=9 result=908", "capture-end stream=8")
            self.ctl("start", *NO_TRACE)
            self.await_note(job, "stream capture to end")
            self.tell(job, f"{PLAIN} stream=9", ending)
            self.launch_until_sampled(job)
            self.ctl("stop")
            self.await_state(job, "dormant")

    def test_a_stream_capture_lasts_until_its_stream_is_gone(self):
        job = self.waiting_job(*SET_UP, "capture-begin stream=9", env={"SIM_CONTROL_MS": 500})
        self.ctl("start")
        self.await_note(job, "stream capture to end")
        self.tell(job, "stream-destroy 9")
        self.await_state(job, "collecting")
        self.release(job)

    def test_a_stream_capture_ends_with_its_context_and_with_no_other(self):
        for kind in "context", "primary":
            job = self.waiting_job(*SET_UP, f"{kind} 1", "capture-begin", "context 2", "destroy", "primary 3", "destroy")
            self.ctl("start")
            self.await_note(job, "stream capture to end")
            self.tell(job, "use 1", "destroy", "use 0")
            self.await_state(job, "collecting")
            self.ctl("stop")
            self.release(job)

    def test_a_probes_answer_outlasts_the_wait_for_a_deep_queue(self):
        self.ctl("start", *CONTINUOUS)
        holder = self.waiting_job(*SET_UP, PLAIN, LAUNCHERS[0])
        queued = f"{PLAIN} queued ns=100000000"
        job = self.waiting_job(*SET_UP, f"{queued} count=15", f"thread repeat {queued}; sleep 100")
        self.release(holder)
        self.await_calls(job, "PCSamplingEnable")
        # Two calls make a probe, and each attempt has one.
        self.assertLessEqual(self.calls(job, "PmSamplingGetCounterAvailability")[0], 2 * 5)

    def test_a_new_tier_waits_for_the_sampler_of_the_last(self):
        job = self.waiting_job(*SET_UP)
        self.start(job, *NO_TRACE)
        self.launch_until_sampled(job)
        self.tell(job, f"{PLAIN} unfinished")
        self.ctl("stop")
        self.assertIn("still attaching", self.ctl("start", *SERIALIZED).err)
        self.assertEqual(self.process(job)["state"], "attaching")
        self.tell(job, "sync")
        self.await_state(job, "collecting")
        self.launch_until_sampled(job)
        self.assertEqual(self.dump().with_pc().values("gpu_pc_attrib"), {"exact"})

    def test_attaching_inside_a_long_kernel(self):
        job = self.waiting_job(*SET_UP, f"{PLAIN} unfinished")
        self.assertIn("still attaching", self.ctl("start").err)
        self.assertEqual(self.causes(), {"attach_pending": 1})
        self.tell(job, "sync")
        self.await_state(job, "collecting")
        self.tell(job, PLAIN)
        self.assertEqual((self.causes(), self.dump().total("executions")), ({}, 1))

    def test_an_attach_that_came_only_after_the_work_is_reported(self):
        job = self.waiting_job(*SET_UP, f"{PLAIN} unfinished")
        self.ctl("start")
        wait_for(lambda: self.counters()["selected_ns"] > 3e9, "a long wait")
        self.tell(job, "sync")
        self.await_state(job, "collecting")
        self.release(job)
        self.assertEqual(self.causes(), {"attach_pending": 1})

    def test_so_is_one_that_the_exit_overtakes(self):
        job = self.waiting_job(*SET_UP, f"{PLAIN} unfinished", env={"SIM_CONTROL_MS": 100})
        self.ctl("start", *CONTINUOUS)
        wait_for(lambda: self.counters()["selected_ns"] > 1e9, "a long wait")
        self.tell(job, "sync", "sleep 60")
        self.release(job)
        self.assertEqual(self.causes(), {"attach_pending": 1, "no_samples": 1})

    def test_a_suspended_job_is_named_and_its_late_data_goes_nowhere(self):
        job = self.waiting_job(*SET_UP, LAUNCHERS[0])
        self.start(job, *CONTINUOUS)
        self.await_data(CONTINUOUS)
        self.suspend(job)
        self.assertRegex(self.ctl("stop").err, rf"did not flush.*sim-job\[{job.pid}\]")
        self.ctl("start")
        job.send_signal(signal.SIGCONT)
        self.await_data(())
        self.assertEqual((self.causes(), self.dump().total("samples")), ({}, 0))

    def test_a_running_jobs_first_graph_waits_for_the_sampler(self):
        def sampled():
            job = self.waiting_job(*SET_UP)
            self.start(job, *CONTINUOUS)
            self.tell(job, GRAPH)
            self.ctl("stop")
            self.release(job)
            return self.dump().total("samples")

        # The wait has a limit, so one job may miss it. With no wait, all do.
        self.assertEqual(wait_for(sampled, "a first graph with samples"), 3)

    def test_startup_is_another_word_for_on_demand(self):
        self.cycle(self.waiting_job(*SET_UP, *LAUNCHERS, env={"PCSAMP_ATTACH": ' "Startup"\r'}), [CONTINUOUS])

    def test_never(self):
        self.ctl("start", *CONTINUOUS)
        job = self.waiting_job(*SET_UP, PLAIN, env={"PCSAMP_ATTACH": "NEVER"})
        self.assertEqual(self.status()["processes"], [])
        self.release(job)
        self.assertEqual(self.ledger()["cupti_loaded"], [])
        self.assertIn("PCSAMP_ATTACH is never", self.simulate(*SET_UP, env={"PCSAMP_ATTACH": "never"}).err)

    def test_a_misspelt_mode_declines(self):
        job = self.waiting_job(*SET_UP, env={"PCSAMP_ATTACH": "nevr"})
        self.assertRegex(self.ctl("start").err, 'is left out.*"nevr".*on-demand or never')
        self.release(job)
        self.assertEqual((self.causes(), self.ledger()["cupti_loaded"]), ({"attach_declined": 1}, []))

    def test_a_tool_that_came_first_is_named_and_a_later_capture_works(self):
        job = self.waiting_job(*SET_UP)
        self.assertEqual(self.say(job, "subscribe"), 0)
        self.assertRegex(self.ctl("start").err, "is left out.*sim-other-tool")
        self.ctl("stop")
        self.tell(job, PLAIN, "unsubscribe")
        self.start(job)
        self.tell(job, PLAIN)
        self.assertEqual((self.causes(), self.causes("capture-1")), ({}, {"cupti_held": 1}))
        self.assertIn("sim-other-tool", self.ctl("health", "capture-1").out)

    def test_too_little_room_under_a_memory_limit(self):
        def put(path, text):
            (self.directory / path).parent.mkdir(parents=True, exist_ok=True)
            (self.directory / path).write_text(f"{text}\n")

        layouts = [
            ("0::/pod/job", "sys/fs/cgroup/pod", "memory.max", "memory.current", "inactive_file"),
            ("5:cpu:/\n4:blkio,memory:/a/b", "sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_active_file"),
        ]
        put("sys/fs/cgroup/pod/job/memory.max", "max")
        for membership, group, limit, usage, cache in layouts:
            put("proc/self/cgroup", membership)
            put(f"{group}/{limit}", 1000 << 20)
            put(f"{group}/{usage}", 990 << 20)
            for cached, options, declined in (0, (), "10 MiB left"), (190, (), None), (190, CONTINUOUS, "200 MiB left.*448"), (390, CONTINUOUS, "400 MiB left"), (500, CONTINUOUS, None):
                put(f"{group}/memory.stat", f"anon 5\n{cache} {cached << 20}")
                self.ctl("start", *options)
                self.finish(self.injected(SIM_JOB, *SET_UP, PLAIN, env={**RIGGED, "RIG_ROOT": self.directory}))
                self.assertRegex(self.ctl("stop").err, f"declined to attach.*{declined}" if declined else " 0 anomalies")
                self.assertEqual(bool(self.ledger()["cupti_loaded"]), not declined)

    def test_a_stop_that_a_start_overtakes_still_ends_the_capture(self):
        job = self.waiting_job(*SET_UP)
        self.start(job)
        self.tell(job, "launch - earlier count=5")
        self.suspend(job)
        self.ctl("stop")
        self.ctl("start")
        job.send_signal(signal.SIGCONT)
        self.await_state(job, "collecting")
        self.tell(job, "launch - later count=2")
        self.ctl("stop")
        self.assertEqual(self.dump().total("executions"), 2)

    def test_a_job_that_exits_while_it_is_being_stopped_delivers_everything(self):
        self.environment["SIM_CONTROL_MS"] = "300"
        job = self.waiting_job(*SET_UP)
        self.start(job, *CONTINUOUS)
        self.launch_until_sampled(job)
        self.tell(job, "launch - last count=5")
        stop = self.spawn(PCSAMPCTL, "stop")
        wait_for(lambda: self.process(job)["state"] != "collecting", "the order to stop")
        self.release(job)
        self.finish(stop)
        self.assertEqual(self.causes(), {})
        self.assertEqual(self.dump().of_kernel("last").total("executions"), 5)

    def test_time_in_a_kernel_from_before_the_capture_is_not_called_sampled(self):
        job = self.waiting_job(*SET_UP, PLAIN + " unfinished")
        self.ctl("start", *CONTINUOUS)
        self.ctl("stop")
        self.assertGreater(self.counters()["selected_ns"], 0)
        self.assertCounters(attached_ns=0, sampled_ns=0)
        self.release(job)

    def test_a_driver_that_cannot_tell_whether_it_is_idle_declines(self):
        job = self.waiting_job(*SET_UP, PLAIN, env={"SIM_FAIL": "cuCtxRecordEvent:801"})
        self.ctl("start")
        wait_for(lambda: self.causes() == {"attach_declined": 1}, "the refusal")
        self.assertRegex(self.ctl("stop").err, "cannot tell whether the GPU is idle.*before the job")
        self.assertEqual(self.calls(job, "Subscribe_v2"), [0])

    def test_contexts_that_came_and_went_while_dormant(self):
        job = self.waiting_job("primary 1", "destroy", "context 2", "destroy", "primary 3", "launch - k unfinished")
        self.ctl("start")
        self.await_note(job, "GPU is idle")
        self.tell(job, "context 4", "launch - k unfinished", "use 2", "sync", "destroy", "use 3", "sleep 300")
        self.assertEqual(self.process(job)["state"], "attaching")
        self.tell(job, "sync")
        self.await_state(job, "collecting")

    def test_a_library_that_calls_the_driver_while_it_is_loaded(self):
        library = self.compiled("slow.so", """
            #include <unistd.h>
            int cuEventRecord(void *, void *);
            __attribute__((constructor)) static void load(void) { usleep(20000); cuEventRecord(0, 0); }
        """, "-shared", "-fPIC")
        job = self.waiting_job(*SET_UP, LAUNCHERS[0], f"thread repeat event; reload {library}; sleep 1")
        self.cycle(job, [CONTINUOUS, (), NO_TRACE] * 2)

    def test_a_new_job_waits_for_its_sampler_before_it_starts_its_own_clock(self):
        self.ctl("start", *CONTINUOUS)
        job = self.waiting_job(*SET_UP)
        self.assertEqual(self.calls(job, "PCSamplingEnable"), [0])
        self.tell(job, "event")
        wait_for(lambda: self.calls(job, "PCSamplingEnable") == [1], "the sampler")


if __name__ == "__main__":
    tap.main()
