"""Attaching and detaching, over and over, harms no job. Each job checks its own results."""

import collections
import math
import random
import re
import signal
import time

import tap
from cycling import SCALE, STALL_MS_MAX, UNSERIALIZED, CyclingTest
from hardware import endless, report
from product import CONTINUOUS, NO_TRACE, wait_for


class Cycles(CyclingTest):
    def cycle_and_release(self, job, *arguments, **options):
        profile = self.cycle(job, *arguments, **options)
        self.release(job)
        return profile

    def test_cycles_one_thread(self):
        self.cycle_and_release(self.waiting_job(endless(), "one-stream"), 60)

    def test_cycles_four_threads(self):
        self.cycle_and_release(self.waiting_job(endless(), "threads"), 160)

    def count_and_stop_flat_out(self, job):
        self.ctl("start", "--pid", job.pid)
        self.await_state(job, "collecting")
        self.ask(job)
        counters = self.counters()
        self.ask(job)
        self.ctl("stop")
        self.await_state(job, "dormant")
        self.ask(job)
        return counters["executions_received"], counters["transfers"]

    def test_cycles_flat_out_count_every_run(self):
        for transfers in 0, 1:
            with self.subTest(transfers=transfers):
                job = self.waiting_job(endless(), "flat-out", transfers)
                seen = [self.count_and_stop_flat_out(job) for _ in range(math.ceil(150 * SCALE))]
                self.release(job)
                report(f"{len(seen)} cycles; executions and transfers: {collections.Counter(seen)}")
                self.assertEqual(set(seen), {(100, 16)})

    def test_cycles_modules(self):
        self.cycle_and_release(self.waiting_job(endless(), "modules", env={"CUBIN": endless("-cubin")}), 320)

    def test_cycles_captures_alone(self):
        self.cycle_and_release(self.waiting_job(endless(), "captures-alone"), 160, UNSERIALIZED)

    def test_cycles_captures_beside_launches(self):
        self.cycle_and_release(self.waiting_job(endless(), "captures-beside-launches"), 160, UNSERIALIZED)

    def test_cycles_graphs(self):
        profile = self.cycle_and_release(self.graph_job(100), 160, UNSERIALIZED)
        self.assertEqual(set(profile.by("gpu_src_status")), {"resolved"})

    def test_cycles_graphs_that_the_device_launches(self):
        for first in CONTINUOUS, NO_TRACE:
            self.ctl("start", *first)
            job = self.waiting_job(endless(), "device-graphs")
            for options, cause in (CONTINUOUS, "device_graphs"), (NO_TRACE, "attach_declined"), (None, "attach_declined"):
                self.pace(job, 0.1)
                self.ctl("stop")
                self.await_state(job, "dormant")
                self.assertEqual(set(self.causes()) - {"no_samples"}, {cause})
                if options:
                    self.ctl("start", *options)
            self.release(job)

    def test_cycles_kernels_that_wait_for_each_other(self):
        for tiers, env in (UNSERIALIZED, {}), (UNSERIALIZED[::-1], {}), (UNSERIALIZED, {"CUDA_DEVICE_MAX_CONNECTIONS": 2}):
            self.cycle_and_release(self.waiting_job(endless(), "mutual", env=env), 100, tiers)

    def test_cycles_that_each_probe_the_sampler(self):
        """A job trusts its last sampler's word for a second, which the other jobs' turns outlast."""
        jobs = {}
        for shape in "modules", "captures-alone", "captures-beside-launches", "mutual":
            jobs[shape] = self.waiting_job(endless(), shape, env={"CUBIN": endless("-cubin")})
            self.suspend(jobs[shape])
        steps, count = [], math.ceil(5 * SCALE)
        for shape, job in list(jobs.items()) * count:
            job.send_signal(signal.SIGCONT)
            self.ask(job, "r")
            self.pace(job, 0.05)
            _, entry, answers = self.one_cycle(job, CONTINUOUS)
            steps += [(answer["worst"], shape, when, entry["longest_pause_ns"] / 1e6) for answer, when in zip(answers, ("an attach", "a detach"))]
            self.assertEqual(self.anomalies_other_than(), [])
            self.suspend(job)
        for job in jobs.values():
            job.send_signal(signal.SIGCONT)
            self.release(job)
        longest, shape, when, paused = max(steps)
        report(f"{len(jobs) * count} cycles; the longest step took {longest:.0f} ms, in {when} of {shape}, whose longest pause was {paused:.0f} ms")
        self.assertLess(longest, STALL_MS_MAX)

    def test_cycles_device_resets(self):
        # A step that follows a reset creates the context anew.
        self.cycle_and_release(self.waiting_job(endless(), "resets"), 10, stall_ms_max=math.inf)

    def test_cycles_a_queue_that_never_drains(self):
        # The job's thread is held for the queue's length, while the GPU works on.
        self.cycle_and_release(self.waiting_job(endless(), "deep-queue", 400), 3, [CONTINUOUS, ()], stall_ms_max=400 + STALL_MS_MAX)

    def test_cycles_exit_during_a_capture(self):
        chance, count = random.Random(0), math.ceil(60 * SCALE)
        for number in range(count):
            job = self.waiting_job(endless(), "brief", chance.randrange(300))
            print(file=job.stdin, flush=True)
            self.ctl("start", *UNSERIALIZED[number % 3], "--pid", job.pid)
            time.sleep(chance.random() / 5)
            self.ctl("stop")
            self.assertEqual(self.release(job).err, "")
        report(f"{count} cycles")

    def test_a_resident_kernel_puts_an_attach_and_a_detach_off(self):
        job = self.waiting_job(endless(), "resident", 2000)
        stalls = []
        for command, waiting, reached in (("start", *CONTINUOUS), "attaching", "collecting"), (("stop",), "detaching", "dormant"):
            stalls.append(self.ask(job)["worst"])
            self.ctl(*command)
            wait_for(lambda: "GPU is idle" in self.process(job)["note"], "the note")
            self.assertEqual(self.process(job)["state"], waiting)
            if waiting == "attaching":
                wait_for(lambda: re.search(r"work was launched \d+ times", self.ctl("health").out), "the short kernels")
            self.await_state(job, reached)
            time.sleep(0.3)
        stalls.append(self.ask(job)["worst"])
        self.release(job)
        report(f"longest step before, in the attach and in the detach: {stalls} ms")
        self.assertLess(max(stalls[1:]), STALL_MS_MAX)
        self.assertGreater(self.dump().of_kernel("work").total("samples"), 0)

    def test_a_new_kernel_as_the_trace_pauses(self):
        for graphs in range(4):
            self.interrupt_a_pause(graphs)

    def test_a_stop_as_the_trace_pauses(self):
        for graphs in range(2):
            job = self.paused_job(graphs)
            self.ctl("stop")
            self.assertEqual(self.await_state(job, "dormant")["note"], "")
            self.assertGreater(self.counters()["untraced_ns"], 0)
            self.pace(job, 0.1)
            self.release(job)


if __name__ == "__main__":
    tap.main()
