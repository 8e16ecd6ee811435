"""Jobs that are already running: what they keep, what they share, and what they survive."""

import concurrent.futures
import itertools
import pathlib
import signal
import statistics
import subprocess
import time

import tap
from cycling import resident_mib
from hardware import BEYOND_THE_LOCK, JOBS, HardwareTest, endless, hottest_line, planted, python_job, report, shapes
from product import CONTINUOUS, FULL_TRACE, NO_TRACE, PCSAMPCTL, PCSAMPD, SERIALIZED, wait_for


def background_cpu_ms(job):
    tasks = pathlib.Path(f"/proc/{job.pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks if task.name != str(job.pid)) / 1e6


class Running(HardwareTest):
    def setUp(self):
        super().setUp()
        self.start_daemon("--lease-time", "1s")

    def profile_briefly(self, job):
        self.ctl("start", *CONTINUOUS, "--pid", job.pid)
        time.sleep(0.5)
        self.ctl("stop")
        self.assertHealthy(self.dump())
        return self.await_state(job, "dormant")

    def timed(self, *command):
        start = time.monotonic()
        self.ctl(*command)
        return time.monotonic() - start

    def test_doctor_follows_a_command_to_the_real_driver(self):
        out = self.ctl("doctor", "--", endless(), "one-stream").out
        report(out)
        self.assertRegex(out, "ok +CUPTI +it loads")

    def test_doctor(self):
        out = self.ctl("doctor").out
        report(out)
        self.assertRegex(out, r"(?m)^ok +CUPTI +/.*libcupti")

    def test_a_late_attach_finds_the_hot_line(self):
        job = self.waiting_job(endless(), "paced", 100)
        self.profile_briefly(job)
        profile = self.dump()
        report(profile.summary)
        self.assertEqual(hottest_line(profile), planted(JOBS / "work.cuh")["work"])
        self.release(job)

    def test_after_any_captures_graphs_from_before_have_lines_and_their_own_stacks(self):
        for first in (), NO_TRACE:
            job = self.graph_job(1000)
            for options in first, CONTINUOUS:
                self.ctl("start", *options)
                time.sleep(0.5)
                self.ctl("stop")
                self.await_state(job, "dormant")
            self.release(job)
            self.assertHealthy(profile := self.dump())
            self.assertEqual(hottest_line(profile), planted(JOBS / "work.cuh")["work"])
            self.assertEqual({sample.stack[-2] for sample in profile}, {"[gpu:launch]"})
            self.assertLess(self.counters()["samples_non_user"], 0.05 * self.counters()["samples_taken"])

    def test_two_jobs_of_graphs_take_turns(self):
        jobs = [self.graph_job(200) for _ in range(2)]
        self.ctl("start", *CONTINUOUS)
        wait_for(lambda: self.counters()["lease_turns"] >= 5, "turns")
        self.ctl("stop")
        for job in jobs:
            self.await_state(job, "dormant")
            self.pace(job, 0.1)
            self.release(job)
        self.assertHealthy(profile := self.dump())
        self.assertEqual(profile.by("pid", "gpu_src_status").keys(), {(str(job.pid), "resolved") for job in jobs})

    def test_graphs_survive_a_sampler_that_is_held_outside(self):
        self.outlast(PCSAMPCTL, "run", *CONTINUOUS)

    def test_graphs_survive_a_sampler_that_only_the_probe_finds_taken(self):
        self.outlast(*BEYOND_THE_LOCK, PCSAMPCTL, "run", *FULL_TRACE)

    def trace_beside_the_holder(self, job):
        self.ctl("start", *CONTINUOUS)
        wait_for(lambda: "sampler_busy" in self.causes(), "the anomaly")
        self.pace(job, 0.3)
        self.assertNotIn("cupti_failed", self.causes())
        self.assertGreater(self.counters()["executions_received"], 0)

    def outlast(self, *run):
        outside = self.hold_outside(*run)
        job = self.graph_job(200)
        self.trace_beside_the_holder(job)
        self.ctl("stop")
        self.await_state(job, "dormant")
        # CUPTI has been finalized now.
        self.trace_beside_the_holder(job)
        self.release(outside)
        wait_for(lambda: self.counters()["samples_resolved"], "samples once the holder has gone")
        self.ctl("stop")
        self.await_state(job, "dormant")
        self.profile_briefly(job)
        self.release(job)

    def test_two_runs_that_begin_together_do_not_collide(self):
        command = PCSAMPCTL, "run", *CONTINUOUS, "-o"
        runs = [self.spawn(*command, name, endless(), "one-stream", stdin=subprocess.PIPE, env={"PCSAMP_SOCKET": ""}) for name in "ab"]
        self.assertEqual([run.stdout.readline() for run in runs], ["ready\n"] * 2)
        time.sleep(2)
        for run in runs:
            self.release(run)
        profiles = [self.read_profile(run, name) for run, name in zip(runs, "ab")]
        self.assertTrue(any(profile.total("samples") for profile in profiles))
        for profile in profiles:
            self.assertNotIn("restart the job", profile.err)
            self.assertGreater(profile.total("executions"), 0)

    def test_a_sampler_that_is_taken_just_after_the_probe(self):
        """A job trusts its own last sampler's word for a second."""
        other = {"PCSAMP_SOCKET": self.directory / "other"}
        daemon = self.spawn(PCSAMPD, env=other)
        self.addCleanup(self.stop_daemon, daemon)
        wait_for(other["PCSAMP_SOCKET"].exists, "the other daemon")
        outside = self.waiting_job(*BEYOND_THE_LOCK, endless(), "one-stream", env=other)

        def take_the_sampler():
            self.ctl("start", *FULL_TRACE, env=other)
            wait_for(lambda: self.counters(env=other)["samples_received"], "the other's samples")

        # Its first attach would take too long.
        take_the_sampler()
        self.ctl("stop", env=other)
        for options in CONTINUOUS, SERIALIZED:
            job = self.waiting_job(endless(), "one-stream")
            self.ctl("start", *options)
            wait_for(lambda: self.counters()["samples_received"], "samples")
            self.ctl("stop")
            take_the_sampler()
            self.ctl("start", *options)
            wait_for(lambda: "cupti_failed" in self.causes(), "the collision")
            self.assertIn("restart the job", self.ctl("stop").err)
            self.pace(job, 0.2)
            self.release(job)
            self.ctl("stop", env=other)
        self.release(outside)

    def test_without_the_gate(self):
        self.ctl("start", *CONTINUOUS)
        job = self.graph_job(1000, env={"LD_PRELOAD": ""})
        time.sleep(0.3)
        self.ctl("stop")
        self.assertHealthy(profile := self.dump())
        self.assertEqual(hottest_line(profile), planted(JOBS / "work.cuh")["work"])
        self.assertIn("CUPTI stays initialized", self.await_state(job, "dormant")["note"])
        self.assertIn("LD_PRELOAD", self.ctl("start").err)
        self.pace(job, 0.1)
        self.release(job)

    def test_kernels_keep_their_names_across_unloads(self):
        cubins = {"CUBIN": shapes("-cubin"), "OTHER_CUBIN": shapes("-cubin", "-Dwork=toil")}
        for in_graphs in 0, 1:
            profile = self.profile(FULL_TRACE, shapes(), "reload", 90, in_graphs, env=cubins)
            self.assertHealthy(profile)
            counts = [profile.of_kernel(name).total("executions") for name in ("work", "toil")]
            self.assertEqual(counts, [60 << in_graphs, 30 << in_graphs])
            self.assertAlmostEqual(profile.of_kernel("toil").total("samples") / profile.total("samples"), 1 / 3, delta=0.05)

    def pairs_on_one_core(self, count, *command, env=()):
        """Returns suspended jobs that are injected, and as many plain ones."""
        with concurrent.futures.ThreadPoolExecutor(2 * count) as pool:
            everyone = list(pool.map(lambda start: self.on_one_core(start(*command, stdin=subprocess.PIPE, env=env)), [self.spawn, self.injected] * count))
        return everyone[1::2], everyone[::2]

    def compare_speeds(self, pairs, seconds, turn, *command, env=()):
        """Plain jobs and dormant ones take turns on one core, and again after a capture of each."""
        jobs, plain = self.pairs_on_one_core(pairs, *command, env=env)
        grown = statistics.median(map(resident_mib, jobs)) - statistics.median(map(resident_mib, plain))
        ratios = {"dormant": self.speed_ratio(jobs, plain, seconds, turn)}
        for job in jobs:
            job.send_signal(signal.SIGCONT)
            self.ctl("start", *CONTINUOUS, "--pid", job.pid)
            wait_for(lambda: self.counters()["samples_taken"], "samples")
            self.ctl("stop")
            self.assertEqual(self.await_state(job, "dormant")["note"], "")
            self.suspend(job)
        self.settle(jobs + plain)
        ratios["after a stop"] = self.speed_ratio(jobs, plain, seconds, turn)
        for job in jobs + plain:
            job.send_signal(signal.SIGCONT)
            self.release(job)
        report(f"{grown:.2f} MiB larger when dormant")
        self.assertLess(grown * 2**20, 2e6)
        for when, (ratio, error) in ratios.items():
            report(f"{when}: {ratio:.4f} of plain, with a standard error of {error:.4f}")
            with self.subTest(when):
                self.assertLess(ratio, 1.01)

    def test_speed_of_launches_when_dormant_and_after_a_stop(self):
        """A step takes up to 4 ms, and the first after a suspension is slower. Processes differ by 1%."""
        self.compare_speeds(20, 14, lambda job: self.best_step(job, 0.012), endless(), "paced", 0)

    def test_speed_of_graphs_when_dormant_and_after_a_stop(self):
        self.compare_speeds(8, 7, self.best_step, endless(), "graph-replays", 0, env={"CUBIN": endless("-cubin")})

    def test_speed_through_the_gate_and_around_it(self):
        job = self.waiting_job(endless(), "both-ways")
        report(f"nanoseconds: {(times := self.ask(job))}")
        self.release(job)
        self.assertLess(times["gated_launch"], 1.01 * times["launch"])

    def test_torch_profiler_after_a_stop_and_then_as_the_holder(self):
        jobs, plain = self.pairs_on_one_core(3, *python_job("torch_endless.py", "torch"))
        for job in jobs:
            job.send_signal(signal.SIGCONT)
            note = self.profile_briefly(job)["note"]
            self.suspend(job)
        self.settle(jobs + plain)
        ratio, error = self.speed_ratio(jobs, plain, 4, self.best_step)
        for each in jobs + plain:
            each.send_signal(signal.SIGCONT)
        for other in jobs[:-1] + plain:
            self.release(other)
        events = self.ask(job, "profile")["events"]
        started = self.ctl("start", *CONTINUOUS)
        report(f"after a stop: {ratio:.4f} of plain, with a standard error of {error:.4f}; {events:.0f} GPU events; {note}\n{started.err}")
        self.assertGreater(events, 10)
        self.assertRegex(self.ctl("health").out, "another tool holds CUPTI.*torch.profiler")
        self.assertGreater(self.ask(job, "profile")["events"], 10)
        self.release(job)
        self.assertLess(ratio, 1.03)

    def test_torch_profiler_while_dormant(self):
        job = self.waiting_job(*python_job("torch_endless.py", "torch"))
        self.assertGreater(self.ask(job, "profile")["events"], 10)
        self.ctl("start", *CONTINUOUS)
        self.assertRegex(self.ctl("stop").err, "another tool holds CUPTI.*torch.profiler")
        self.assertGreater(self.ask(job, "profile")["events"], 10)
        self.release(job)

    def test_two_jobs_take_turns_and_a_kill_hands_the_lease_on(self):
        jobs = {job.pid: job for job in (self.waiting_job(endless(), "paced", 50) for _ in range(2))}
        self.ctl("start", *CONTINUOUS)
        time.sleep(5)
        profile = self.dump()
        report("\n".join([self.ctl("status").out, *(c for c in profile.comments if "coverage" in c)]))
        self.assertHealthy(profile)
        self.assertEqual(set(profile.by("pid")), set(map(str, jobs)))
        self.assertGreaterEqual(self.counters()["lease_turns"], 4)
        self.ctl("stop")

        self.stop_daemon(self.daemon)
        self.start_daemon()
        for job in jobs.values():
            self.await_state(job, "dormant")
        self.ctl("start", *CONTINUOUS)
        wait_for(lambda: any(lease["waiting"] for lease in self.status()["leases"]), "a contender")
        jobs.pop(self.holders()[0]).kill()
        start = time.monotonic()
        [(pid, survivor)] = jobs.items()
        wait_for(lambda: str(pid) in self.dump().by("pid"), "the survivor's samples")
        report(f"the survivor had samples {time.monotonic() - start:.2f} s after the kill")
        self.assertEqual(set(self.causes()) - {"no_samples"}, {"not_flushed"})
        self.release(survivor)

    def test_ten_million_graph_kernels(self):
        self.ctl("start", *FULL_TRACE)
        job = self.waiting_job(endless(), "graph-flood")
        readings = [{**self.ask(job), "cpu": background_cpu_ms(job)} for _ in range(10)]
        self.release(job)
        cpu = [round(after["cpu"] - before["cpu"]) for before, after in itertools.pairwise(readings)]
        report(f"milliseconds of CPU in other threads for each million: {cpu}")
        self.assertLess(statistics.median(cpu[-3:]), 1.5 * statistics.median(cpu[:3]))
        for name in "resident", "gpu":
            mib = [round(reading[name] / 1024) for reading in readings]
            report(f"{name} MiB after each million: {mib}")
            self.assertLessEqual(mib[-1] - mib[1], 8)
        self.assertCounters(executions_attributed=10_000_000)

    def test_a_daemon_frozen_for_30_s(self):
        self.ctl("start", *FULL_TRACE)
        job = self.waiting_job(endless(), "paced", 8)
        before = self.pace(job, 2)
        self.suspend(self.daemon)
        frozen = [self.pace(job, 10) for _ in range(3)]
        self.daemon.send_signal(signal.SIGCONT)
        time.sleep(1)
        self.release(job)
        counters = self.counters()
        report(f"before: {before}; frozen: {frozen}; {job.out.strip()}; {self.causes()}")
        self.assertEqual(set(self.causes()), {"queue_executions", "queue_samples", "spans_dropped"})
        self.assertEqual(counters["executions_attributed"] + counters["queue_executions"], int(job.out.split()[-1]))
        self.assertLess(max(part["mean"] for part in frozen), 1.02 * before["mean"])
        self.assertLess(frozen[-1]["resident"] - before["resident"], 48 * 1024)

    def test_stop_and_dump_when_idle_suspended_or_in_a_long_kernel(self):
        idle = self.waiting_job(endless(), "on-demand", 10)
        self.ctl("start", *CONTINUOUS, "--pid", idle.pid)
        self.ask(idle)
        seconds = {"idle": (self.timed("dump"), self.timed("stop"))}
        self.assertHealthy(profile := self.dump())
        self.assertEqual(profile.total("executions"), 51)
        self.await_state(idle, "dormant")

        self.ctl("start", *CONTINUOUS, "--pid", idle.pid)
        self.ask(idle)
        self.suspend(idle)
        seconds["suspended"] = self.timed("dump"), self.timed("stop")
        self.assertIn("not_flushed", self.causes())
        idle.send_signal(signal.SIGCONT)
        self.release(idle)

        busy = self.waiting_job(endless(), "on-demand", 10_000_000)
        self.ctl("start", *CONTINUOUS, "--pid", busy.pid)
        self.ask(busy)
        seconds["in a 10 s kernel"] = self.timed("dump"), self.timed("stop")
        self.assertOneAnomaly(profile := self.dump(), "work has .* traced.* samples for at least")
        self.assertEqual(profile.total("executions"), 50)
        self.assertEqual(self.process(busy)["state"], "detaching")
        self.release(busy)
        report("; ".join(f"{name}: dump {dump:.2f} s, stop {stop:.2f} s" for name, (dump, stop) in seconds.items()))
        self.assertLess(max(map(max, seconds.values())), 2)

    def test_a_stream_capture_that_began_before_the_attach_and_makes_no_call(self):
        job = self.waiting_job(endless(), "paused-capture")
        self.ctl("start", *NO_TRACE)
        wait_for(lambda: "stream capture" in self.process(job)["note"], "the note")
        print(file=job.stdin, flush=True)
        wait_for(lambda: self.counters()["samples_received"], "samples")
        self.ctl("stop")
        self.await_state(job, "dormant")
        self.release(job)

    def test_an_overflow_heals(self):
        job = self.waiting_job(endless(), "paced", 100)
        self.ctl("start", *FULL_TRACE, "--period-log2", "6")
        wait_for(lambda: self.counters()["hardware_buffer_full"] >= 2, "overflows")
        time.sleep(3)
        before = self.counters()
        time.sleep(1)
        profile = self.dump()
        report("\n".join([*(c for c in profile.comments if c.startswith("gpu:")), *profile.anomalies]))
        self.assertGreater(profile.total("samples"), before["samples_received"])
        self.ctl("stop")
        self.release(job)

    def test_a_restarted_daemon_learns_the_holder(self):
        job = self.waiting_job(endless(), "paced", 100)
        self.ctl("start", *CONTINUOUS)
        wait_for(lambda: self.counters()["samples_received"], "samples")
        self.suspend(job)
        self.daemon.kill()
        self.daemon.wait()
        self.start_daemon()
        self.ctl("start", *CONTINUOUS)
        job.send_signal(signal.SIGCONT)
        wait_for(lambda: self.counters()["samples_resolved"], "resolved samples")
        self.assertEqual(self.holders(), [job.pid])
        self.assertLessEqual(set(self.causes()), {"reconnects", "disconnected_executions", "disconnected_samples"})
        self.release(job)

    def test_duty(self):
        job = self.waiting_job(endless(), "paced", 100)
        self.ctl("start", *CONTINUOUS, "--duty", "500ms/2s", "--duration", "6s")
        wait_for(lambda: not self.health()["running"], "the capture's end")
        self.assertHealthy(profile := self.dump())
        report(profile.summary)
        counters = self.counters()
        self.assertAlmostEqual(counters["attached_ns"] / counters["selected_ns"], 0.25, delta=0.1)
        self.release(job)


if __name__ == "__main__":
    tap.main()
