"""One sampler per GPU. The simulator takes the trace from a job that enables one that is held."""

import os
import signal
import socket
import time

import tap
from product import CONTINUOUS, NO_TRACE, SERIALIZED, wait_for
from simulated import PLAIN, RIGGED, SET_UP, SHORT, SimulatedTest
from wire import cubin

BUSY = f"thread {PLAIN} count=forever gap_us=2000"


class Leases(SimulatedTest):
    def begin(self, *daemon, options=CONTINUOUS):
        self.start_daemon(*daemon)
        self.ctl("start", *options)

    def await_holder(self, job):
        wait_for(lambda: self.holders() == [job.pid], "the lease")

    def await_samples(self, *jobs):
        wait_for(lambda: {str(job.pid) for job in jobs} <= set(self.dump().by("pid")), "samples")

    def test_three_jobs_take_turns_and_all_are_traced_throughout(self):
        self.environment["SIM_LEDGER"] += "%p"
        self.begin("--lease-time", "500 ms")
        jobs = [self.waiting_job(*SET_UP, BUSY) for _ in range(3)]
        wait_for(lambda: self.counters()["lease_turns"] >= 7, "two rounds")
        self.await_samples(*jobs)
        for job in jobs:
            self.release(job)
        profile, counters = self.dump(), self.counters()
        self.assertEqual(profile.anomalies, [])
        for job in jobs:
            (self.directory / f"ledger{job.pid}").rename(self.directory / "ledger")
            own, ledger = profile.where(pid=str(job.pid)), self.ledger()
            self.assertEqual([own.total("executions"), own.total("samples")], [ledger["executions"], ledger["samples"]["generated"]])
            self.assertLess(own.total("samples"), 8 * own.total("executions"))
            self.assertRegex("".join(profile.comments), rf"coverage: sim-job\[{job.pid}\] .* sampled for \d\d?\.\d% of .*not scaled up")
        self.assertGreater(counters["lease_waits"], 0)
        self.assertTrue(0 < counters["sampled_ns"] < counters["attached_ns"] <= counters["selected_ns"], counters)

    def test_a_job_that_attaches_late_and_has_to_wait_is_sampled_later(self):
        self.start_daemon("--lease-time", "500ms")
        jobs = [self.waiting_job(*SET_UP, BUSY) for _ in range(2)]
        self.ctl("start", *NO_TRACE)
        self.await_samples(*jobs)
        self.assertEqual(set(self.dump().by("gpu_src_status")), {"resolved"})

    def test_serialized_jobs_take_turns_too(self):
        self.begin("--lease-time", "500ms", options=(*SERIALIZED, "--burst-percent", "50"))
        jobs = [self.waiting_job(*SET_UP, BUSY) for _ in range(2)]
        self.await_samples(*jobs)
        self.ctl("stop")
        self.assertEqual(self.causes(), {})

    def test_a_job_that_never_had_its_turn_is_told_who_holds_it(self):
        self.begin("--lease-time", "1h")
        holder = self.waiting_job(*SET_UP, PLAIN, BUSY)
        waiter = self.waiting_job(*SET_UP, PLAIN)
        wait_for(lambda: self.counters()["lease_waits"], "the wait")
        self.assertRegex(self.ctl("status").out, rf"GPU-[0-9a-f]{{8}}(-[0-9a-f]{{4}}){{3}}-2d6770752d30 +sim-job\[{holder.pid}\] .* sim-job\[{waiter.pid}\]")
        self.assertEqual(self.causes(), {"lease_denied": 1, "no_samples": 1})
        self.assertRegex(self.dump().anomalies[0], rf"sim-job\[{waiter.pid}\].*sim-job\[{holder.pid}\] holds it")
        self.assertEqual(self.dump().where(pid=str(waiter.pid)).total("executions"), 1)
        self.launch_until_sampled(self.waiting_job("context 1", SET_UP[1]))

    def test_the_lease_moves_on_when_its_holder_idles_exits_or_is_killed(self):
        self.begin("--lease-time", "1h")
        holder = self.waiting_job(*SET_UP, PLAIN, BUSY)
        for end in lambda job: self.tell(job, "join"), self.release, lambda job: job.kill():
            self.await_holder(holder)
            waiter = self.waiting_job(*SET_UP, BUSY)
            wait_for(lambda: self.status()["leases"][0]["waiting"], "a contender")
            end(holder)
            self.await_samples(waiter)
            holder = waiter
        self.assertEqual(self.causes(), {"not_flushed": 1})

    def test_an_idle_job_asks_again_when_it_launches(self):
        self.begin("--lease-time", "1h")
        first = self.waiting_job(*SET_UP, PLAIN)
        second = self.waiting_job(*SET_UP, PLAIN)
        self.await_holder(second)
        self.assertEqual(self.status()["leases"][0]["waiting"], [])
        self.tell(first, BUSY)
        self.await_holder(first)

    def test_each_gpu_goes_back_on_its_own(self):
        self.begin("--lease-time", "1h")
        both = self.waiting_job(*SET_UP, PLAIN, "context 1", f"load n {cubin('basic')}", BUSY.replace(" m ", " n "))
        other = self.waiting_job(*SET_UP, BUSY)
        wait_for(lambda: self.holders() == [other.pid, both.pid], "a GPU each")

    def test_a_suspended_holder_keeps_the_hardware(self):
        self.begin("--lease-time", "500ms")
        holder = self.waiting_job(*SET_UP, PLAIN, BUSY)
        self.suspend(holder)
        waiter = self.waiting_job(*SET_UP, BUSY)
        wait_for(lambda: self.status()["leases"][0]["yielding"], "the end of its turn")
        self.assertEqual(self.holders(), [holder.pid])
        holder.send_signal(signal.SIGCONT)
        self.await_samples(waiter)

    def test_a_restarted_daemon_learns_who_holds_it(self):
        self.begin("--lease-time", "1h")
        holder = self.waiting_job(*SET_UP, PLAIN, "capture-begin")
        self.daemon.kill()
        self.daemon.wait()
        self.start_daemon()
        self.await_holder(holder)
        waiter = self.waiting_job(*SET_UP, BUSY)
        self.ctl("start", *CONTINUOUS, "--pid", waiter.pid)
        wait_for(lambda: self.status()["leases"][0]["waiting"], "a contender")
        self.tell(holder, "capture-end")
        self.await_samples(waiter)
        self.assertEqual(self.causes(), {})

    def test_jobs_with_one_duty_share_their_periods(self):
        self.begin("--lease-time", "500ms", options=(*CONTINUOUS, "--duty", "400ms/1s"))
        self.await_samples(*(self.waiting_job(*SET_UP, BUSY) for _ in range(2)))

    def start_another_daemon(self):
        self.socket += "2"
        self.start_daemon()

    def hold_outside(self):
        """As DCGM does, without the lock: its GPU has another UUID, but the same sampler."""
        self.begin()
        holder = self.waiting_job(*SET_UP, PLAIN, env={"SIM_STATE_DIR": f"{self.directory}/."})
        self.launch_until_sampled(holder)
        self.start_another_daemon()
        return holder

    def test_jobs_of_two_daemons_do_not_collide_though_both_find_the_sampler_free(self):
        blind = {"SIM_FAIL": "cuptiPmSamplingGetCounterAvailability:999"}
        self.begin()
        holder = self.waiting_job(*SET_UP, BUSY, env=blind)
        self.await_samples(holder)
        self.start_another_daemon()
        self.ctl("start", *CONTINUOUS)
        job = self.waiting_job(*SET_UP, BUSY, env=blind)
        wait_for(lambda: "sampler_busy" in self.causes(), "the anomaly")
        self.assertEqual(self.calls(job, "PmSamplingGetCounterAvailability", "PCSamplingEnable"), [0, 0])
        self.launch_until_sampled(self.waiting_job("context 1", SET_UP[1]))
        holder.kill()
        self.await_samples(job)

    def test_a_gpu_that_another_daemon_has_does_not_hold_up_a_job_that_samples_a_second(self):
        self.begin()
        self.launch_until_sampled(self.waiting_job(*SET_UP))
        self.start_another_daemon()
        self.ctl("start", *CONTINUOUS)
        job = self.waiting_job("context 1", SET_UP[1], env=RIGGED)
        self.launch_until_sampled(job)
        self.tell(job, "context 0", f"load n {cubin('basic')}", "graph n k_plain")
        wait_for(lambda: "sampler_busy" in self.causes(), "the anomaly")
        attaches, turns = self.calls(job, "Subscribe_v2"), self.counters()["lease_turns"]
        wait_for(lambda: self.tell(job, "graph n k_plain") or self.counters()["lease_turns"] > turns + 3, "more tries")
        self.assertEqual(self.calls(job, "Subscribe_v2"), attaches)

    def test_a_job_keeps_its_sampler_from_other_daemons_while_it_is_attached_anew(self):
        self.begin()
        holder = self.waiting_job(*SET_UP, f"thread graph {SHORT} count=3 replays=forever", env={"SIM_CONTROL_MS": 200})
        self.await_calls(holder, "PCSamplingEnable")
        lock = "\0pcsamp-sampler-" + self.status()["leases"][0]["gpu"].removeprefix("GPU-").replace("-", "")

        def has_switched():
            with socket.socket(socket.AF_UNIX) as rival, self.assertRaisesRegex(OSError, "in use"):
                rival.bind(lock)
            return self.calls(holder, "PCSamplingEnable")[0] > 1

        wait_for(has_switched, "a pause of the trace")
        holder.kill()

    def test_a_forked_child_does_not_keep_the_sampler(self):
        self.begin()
        first = self.waiting_job(*SET_UP)
        self.launch_until_sampled(first)
        self.say(first, "fork-stay")
        self.addCleanup(os.killpg, first.pid, signal.SIGKILL)
        self.ctl("stop")
        self.await_state(first, "dormant")
        self.start_another_daemon()
        self.ctl("start", *CONTINUOUS)
        self.await_samples(self.waiting_job(*SET_UP, BUSY))
        self.assertEqual(self.causes(), {})

    def test_a_job_is_traced_beside_a_sampler_that_is_held_outside_and_sampled_after_it(self):
        holder = self.hold_outside()
        job = self.waiting_job(*SET_UP, BUSY)
        self.ctl("start", *CONTINUOUS)
        wait_for(lambda: self.counters()["executions_received"] > 50, "executions")
        self.assertEqual((self.causes(), self.calls(job, "PCSamplingEnable")), ({"sampler_busy": 1, "no_samples": 1}, [0]))
        self.release(holder)
        self.await_samples(job)

    def attach_twice_beside_a_holder(self, options, env=()):
        holder = self.hold_outside()
        job = self.waiting_job(*SET_UP, BUSY, env=env)
        for attaches in 1, 2:
            self.start(job, *options)
            wait_for(lambda: "sampler_busy" in self.causes(), "the anomaly")
            self.ctl("stop")
            self.await_state(job, "dormant")
            self.assertEqual(self.calls(job, "Finalize", "PCSamplingEnable"), [attaches, 0])
        self.release(holder)
        self.ctl("start", *options)
        self.await_samples(job)

    def test_a_later_attach_finds_a_sampler_that_is_held_outside_too(self):
        self.attach_twice_beside_a_holder(CONTINUOUS)

    def test_cupti_12_6_finds_a_sampler_that_is_held_outside(self):
        self.attach_twice_beside_a_holder(NO_TRACE, {"SIM_CUPTI_VERSION": "24"})

    def test_a_sampler_that_was_taken_must_be_found_free_twice(self):
        holder = self.hold_outside()
        job = self.waiting_job(*SET_UP, BUSY)
        self.ctl("start", *CONTINUOUS)
        wait_for(lambda: "sampler_busy" in self.causes(), "the anomaly")
        [probes] = self.calls(job, "PmSamplingGetCounterAvailability")
        self.release(holder)
        self.await_samples(job)
        self.assertGreaterEqual(self.calls(job, "PmSamplingGetCounterAvailability")[0], 3 * probes)

    def test_a_collision_that_the_probe_misses_ends_profiling_and_not_the_job(self):
        self.hold_outside()
        for options in CONTINUOUS, SERIALIZED:
            job = self.waiting_job(*SET_UP, BUSY, env={"SIM_FAIL": "cuptiPmSamplingGetCounterAvailability:999"})
            self.ctl("start", *options)
            self.await_calls(job, "Finalize")
            self.assertLessEqual({"sampler_busy", "cupti_failed"}, set(self.causes()))
            self.ctl("stop")
            self.ctl("start")
            wait_for(lambda: self.causes() == {"attach_declined": 1}, "the refusal")
            self.assertIn("restart the job", self.ctl("stop").err)
            self.release(job)

    def test_jobs_that_attach_together_do_not_take_each_other_for_outsiders(self):
        self.start_daemon("--lease-time", "500ms")
        jobs = [self.waiting_job(*SET_UP, BUSY, env={"SIM_CONTROL_MS": 20 * n}) for n in (1, 2, 3)]
        self.ctl("start", *CONTINUOUS)
        self.await_samples(*jobs)
        self.assertEqual(self.causes(), {})

    def test_a_turn_that_ran_out_between_two_captures_blocks_nobody(self):
        self.start_daemon("--lease-time", "500ms")
        jobs = [self.waiting_job(*SET_UP, BUSY) for _ in range(2)]
        for _ in range(3):
            self.ctl("start", *CONTINUOUS)
            self.await_samples(*jobs)
            self.ctl("stop")
            time.sleep(0.6)

    def test_a_holder_that_could_not_use_its_turn_passes_it_on(self):
        self.start_daemon("--lease-time", "500ms")
        self.ctl("start", *CONTINUOUS)
        first = self.waiting_job(*SET_UP, PLAIN, BUSY)
        self.suspend(first)
        stuck = self.waiting_job(*SET_UP, PLAIN + " unfinished")
        first.kill()
        self.await_holder(stuck)
        self.await_samples(self.waiting_job(*SET_UP, BUSY))


if __name__ == "__main__":
    tap.main()
