"""A run outlasts its daemon, and its profile tells how much of the run it holds."""

import signal
import time

import tap
from product import wait_for
from service import Service
from simulated import PLAIN, SET_UP, SimulatedTest

BEFORE, AFTER = "[gpu:kernel:before]", "[gpu:kernel:after]"


class Restarts(Service, SimulatedTest):
    def begin(self, *options):
        """A run whose three launches the daemon has received."""
        run = self.waiting_run(options, *SET_UP, "launch - before count=3")
        self.assertEqual(self.dump().total("executions"), 3)
        (self.directory / "gpu.pb.gz").unlink()
        return run

    def end(self, run):
        """Two more launches, once the job collects again. Returns the runs of each kernel."""
        wait_for(lambda: [process["state"] for process in self.status()["processes"]] == ["collecting"], self.status)
        self.tell(run, "launch - after count=2")
        return self.kernels(self.release(run))

    def kernels(self, run, name="gpu.pb.gz"):
        return {sample.stack[-1]: sample.executions for sample in self.read_profile(run, name)}

    def states(self):
        return [capture["state"] for capture in self.status()["captures"]]

    def assertLacks(self, since, until):
        """The profile spans the whole run, and does not claim to hold this part."""
        health = self.health("./gpu.pb.gz")
        span = health["span"]
        self.assertIn("run_cut_short", [anomaly["cause"] for anomaly in health["anomalies"]])
        self.assertTrue(span["since_ns"] <= since < until <= span["until_ns"], span)
        self.assertLessEqual(span["held_ns"], span["until_ns"] - span["since_ns"] - (until - since))
        self.assertRegex(health["summary"], r"holds \d\d?\.\d%")

    def be_away(self, **options):
        since = time.time_ns()
        time.sleep(0.3)
        until = time.time_ns()
        self.serve(**options)
        return since, until

    def test_a_run_goes_on_with_what_was_saved(self):
        self.serve("[retention]\nslice-time = 50ms\n")
        for end in lambda: self.stop_daemon(self.daemon), self.kill:
            run = self.begin()
            self.await_saved()
            end()
            gap = self.be_away()
            self.assertEqual(self.end(run), {BEFORE: 3, AFTER: 2})
            self.assertLacks(*gap)
            self.assertCounters("./gpu.pb.gz", processes=1)
        self.assertEqual(self.states(), ["stopped"] * 2)

    def test_a_part_of_a_run_never_passes_for_all_of_it(self):
        self.serve()
        run = self.begin()
        self.restart()
        self.tell(run, "launch - after count=5")
        last_work = time.time_ns()
        self.release(run)
        health = self.health("run-1")
        self.assertGreaterEqual(health["span"]["until_ns"], last_work, health["summary"])
        self.assertLess(health["span"]["held_ns"], health["span"]["until_ns"] - health["span"]["since_ns"])
        self.assertIn("run_cut_short", self.causes("run-1"))

    def test_without_a_state_directory_all_the_time_before_is_missing(self):
        self.serve(durable=False)
        run = self.begin("--name", "mine")
        since = time.time_ns()
        time.sleep(0.3)
        self.stop_daemon(self.daemon)
        _, until = self.be_away(durable=False)
        self.assertEqual(self.end(run), {AFTER: 2})
        self.assertLacks(since, until)
        self.assertEqual(self.health("./gpu.pb.gz")["capture"], "mine")

    def test_a_client_that_comes_back_late_reopens_its_capture(self):
        self.serve()
        run = self.begin()
        self.suspend(run)
        self.restart()
        wait_for(lambda: self.states() == ["stopped"], "the daemon to give the client up")
        self.assertIn("run_cut_short", self.causes())
        since = time.time_ns()
        self.stop_daemon(self.daemon)
        _, until = self.be_away()
        run.send_signal(signal.SIGCONT)
        wait_for(lambda: self.states() == ["running"], "the client's return")
        self.assertEqual(self.end(run), {BEFORE: 3, AFTER: 2})
        self.assertLacks(since, until)

    def test_a_job_that_ends_while_the_daemon_is_away(self):
        self.serve()
        run = self.begin()
        self.stop_daemon(self.daemon)
        self.assertIn("pcsampctl dump run-1 gets what it has kept", self.release(run).err)
        self.serve()
        self.assertEqual(self.dump("run-1").total("executions"), 3)
        self.assertIn("run_cut_short", self.causes("run-1"))

    def test_a_delay_is_not_cut_short(self):
        self.serve()
        run = self.waiting_run(["--delay", "1h"], *SET_UP)
        self.restart()
        wait_for(lambda: self.states() == ["stopped", "waiting"], self.states)
        self.tell(run, PLAIN)
        self.assertEqual(self.kernels(self.release(run)), {})

    def test_a_profile_that_is_complete_stays(self):
        self.serve(durable=False)
        run = self.waiting_run(["--duration", "100ms"])
        self.assertIn("the capture has ended", run.stderr.readline())
        written = (self.directory / "gpu.pb.gz").read_bytes()
        self.stop_daemon(self.daemon)
        self.serve(durable=False)
        self.assertIn("stays as it was written", self.release(run).err)
        self.assertEqual((self.directory / "gpu.pb.gz").read_bytes(), written)

    def test_the_recording_keeps_what_came_before(self):
        self.serve()
        run = self.begin("--record", "job.recording")
        self.restart()
        self.assertEqual(self.end(run), {BEFORE: 3, AFTER: 2})
        self.assertIn("the recording ends here", run.err)
        self.assertEqual(self.kernels(self.ctl("replay", "job.recording")), {BEFORE: 3})
        self.assertIn("not_flushed", self.causes())


if __name__ == "__main__":
    tap.main()
