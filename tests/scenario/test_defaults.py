"""With default settings nothing is lost without a word, and nothing succeeds with nothing done."""

import os
import pathlib
import re
import subprocess

import tap
from product import CONTINUOUS, PCSAMPCTL, wait_for
from pprof import Profile
from service import ServiceTest, at
from simulated import PLAIN, SET_UP, SIM_JOB, SimulatedTest

BUSY = f"thread {PLAIN} count=forever gap_us=2000"


class Runs(SimulatedTest):
    def setUp(self):
        super().setUp()
        self.start_daemon()

    def executions(self, pattern="gpu*.pb.gz"):
        return {path.name: Profile(path).total("executions") for path in self.directory.glob(pattern)}

    def test_an_empty_profile_never_replaces_one_with_data(self):
        self.simulate(*SET_UP, PLAIN)
        failed = self.ctl("run", "false", status=1)
        self.assertEqual(self.executions(), {"gpu.pb.gz": 1})
        self.assertIn("still holds the earlier profile", failed.err)
        for _ in range(2):
            self.ctl("run", "true")
            self.assertEqual(self.executions(), {"gpu.pb.gz": 0, "gpu-previous.pb.gz": 1})

    def test_each_rank_has_its_own_file(self):
        for rank in range(2):
            self.ctl("run", SIM_JOB, *SET_UP, f"{PLAIN} count={rank + 1}", env={"SLURM_PROCID": rank, "SLURM_STEP_NUM_TASKS": 2})
        self.ctl("run", SIM_JOB, *SET_UP, f"{PLAIN} count=3", env={"SLURM_PROCID": 0, "SLURM_NTASKS": 2})
        self.assertEqual(self.executions(), {"gpu-0.pb.gz": 1, "gpu-1.pb.gz": 2, "gpu.pb.gz": 3})

    def test_runs_that_name_one_file_all_keep_their_profiles(self):
        command = PCSAMPCTL, "run", "-o", "one.pb.gz", SIM_JOB, *SET_UP
        runs = [self.spawn(*command, f"{PLAIN} count={count}", "say ready", "-", stdin=subprocess.PIPE) for count in (1, 2, 3, 4)]
        for run in runs:
            self.assertEqual(run.stdout.readline(), "ready\n")
        for run in runs:
            run.stdin.close()
        moved = sum("another program has written" in self.finish(run).err for run in runs)
        self.assertEqual((sorted(self.executions("one*.pb.gz").values()), moved), ([1, 2, 3, 4], 3))

    def recorded(self):
        """The executions in each recording."""
        return {
            path.name: self.read_profile(self.ctl("replay", path, "-o", "replayed"), "replayed").total("executions")
            for path in self.directory.glob("*.recording")
        }

    def test_ranks_that_name_one_recording_all_keep_theirs(self):
        options = "--record", "one.recording", "-o", "%r.pb.gz"
        runs = [self.waiting_run(options, *SET_UP, f"{PLAIN} count={rank + 1}", env={"RANK": rank}) for rank in range(3)]
        for run in runs:
            run.stdin.close()
        moved = sum("so this recording goes to" in self.finish(run).err for run in runs)
        self.assertEqual((sorted(self.recorded().values()), moved), ([1, 2, 3], 2))

    def test_an_empty_recording_never_replaces_one_with_data(self):
        record = "run", "--record", "job.recording"
        self.ctl(*record, SIM_JOB, *SET_UP, PLAIN)
        failed = self.ctl(*record, "false", status=1)
        self.assertEqual(self.recorded(), {"job.recording": 1})
        self.assertIn("still holds the earlier recording", failed.err)
        for _ in range(2):
            self.ctl(*record, SIM_JOB, *SET_UP)
            self.assertEqual(self.recorded(), {"job.recording": 0, "job-previous.recording": 1})
        self.assertEqual(list(self.directory.glob(".pcsamp-*")), [])

    def test_a_private_file_stays_private(self):
        path = self.directory / "gpu.pb.gz"
        self.ctl("run", "true", umask=0o022)
        self.assertEqual(path.stat().st_mode & 0o777, 0o644)
        path.chmod(0o600)
        self.ctl("run", "true", umask=0o022)
        self.assertEqual(path.stat().st_mode & 0o777, 0o600)

    def test_a_profile_that_is_saved_in_the_shared_directory_is_private(self):
        (self.directory / "gone").mkdir()
        run = self.ctl("run", "-o", "gone/gpu.pb.gz", "rmdir", "gone", umask=0o022)
        path = pathlib.Path(re.search("saved the profile as (.*) instead", run.err)[1])
        self.addCleanup(path.unlink)
        self.assertEqual((path.stat().st_mode & 0o777, Profile(path)), (0o600, []))

    def test_a_reserved_tag_is_refused_before_the_job_runs(self):
        for tag in "host=a", "GPU_stall=b":
            self.assertIn("is reserved", self.ctl("run", "--tag", tag, "touch", "ran", status=2).err)
        self.assertFalse((self.directory / "ran").exists())

    def test_the_health_of_a_file(self):
        run = self.simulate(*SET_UP, f"{PLAIN} dropped=3")
        self.stop_daemon(self.daemon)
        report = self.ctl("health", "gpu.pb.gz", "--check", status=3).out
        self.assertRegex(report, "^health: run-1: see hardware_dropped below; tier continuous")
        self.assertIn(report.splitlines()[0] + "\nanomaly: samples dropped", run.err)
        self.assertRegex(report, r"\nanomaly: samples dropped by the hardware: 3 \(sim-job")
        self.assertEqual(self.counters("./gpu.pb.gz")["hardware_dropped"], 3)
        self.assertIn("cannot read absent.pb.gz", self.ctl("health", "absent.pb.gz", status=1).err)


class Captures(SimulatedTest):
    def setUp(self):
        super().setUp()
        self.start_daemon()

    def test_a_capture_with_no_process_fails_the_check(self):
        self.ctl("start")
        self.assertIn("has no process", self.ctl("health", "--check", status=3).err)
        self.waiting_job(*SET_UP, PLAIN)
        self.ctl("health", "--check")

    def test_an_empty_dump_never_replaces_a_profile_with_data(self):
        self.simulate(*SET_UP, PLAIN)
        self.ctl("start")
        self.ctl("dump")
        self.assertEqual({path.name: Profile(path).total("executions") for path in self.directory.glob("*.gz")}, {"gpu.pb.gz": 0, "gpu-previous.pb.gz": 1})

    def test_health_tells_a_capture_from_a_file_by_what_exists(self):
        for name in "saved", "model.pb":
            self.ctl("run", "-o", name, "true")
        for name in "model.pb", "a.pprof.1":
            self.ctl("start", "--name", name)
        operands = "model.pb", "a.pprof.1", f"{os.geteuid()}/model.pb", "saved", "./model.pb"
        self.assertEqual([self.health(operand)["capture"] for operand in operands], ["model.pb", "a.pprof.1", "model.pb", "run-1", "run-2"])

    def test_a_pid_that_can_never_connect_starts_nothing(self):
        plain, early = (start(SIM_JOB, "say ready", "-", stdin=subprocess.PIPE) for start in (self.spawn, self.injected))
        self.assertEqual([job.stdout.readline() for job in (plain, early)], ["ready\n"] * 2)
        self.assertIn("started without the library", self.ctl("start", "--pid", f"{early.pid},{plain.pid}", status=1).err)
        self.release(plain)
        self.assertIn("there is no process", self.ctl("start", "--pid", plain.pid, status=1).err)
        self.assertEqual(self.status()["captures"], [])
        self.assertIn("waits for it", self.ctl("start", "--pid", early.pid).err)

    def test_a_duty_counts_only_the_jobs_own_time(self):
        self.ctl("start", "--duty", "100ms/1h")
        self.release(self.waiting_job(*SET_UP, "sleep 100"))
        health = self.health()
        self.assertGreater(health["counters"]["selected_ns"], 0)
        self.assertLessEqual(health["counters"]["selected_ns"], health["span"]["until_ns"] - health["span"]["since_ns"])

    def test_turns_at_the_sampler_begin_short(self):
        self.stop_daemon(self.daemon)
        # Its first turn is a thirtieth, and a whole one would outlast the test's patience.
        self.start_daemon("--lease-time", "150s")
        self.ctl("start", *CONTINUOUS)
        jobs = [self.waiting_job(*SET_UP, PLAIN, BUSY) for _ in range(2)]
        wait_for(lambda: self.dump().by("pid").keys() == {str(job.pid) for job in jobs}, "samples of both")


class Service(ServiceTest):
    def test_unnamed_captures_do_not_displace_a_named_one(self):
        self.serve("[limits]\nmax-stopped-captures = 2\n")
        for name in ["kept", None, None, None, None]:
            self.ctl("start", *(["--name", name] if name else []))
            self.ctl("stop")
        wait_for(lambda: self.names() == ["kept", "capture-3", "capture-4"], self.names)

    def names(self):
        return [capture["name"] for capture in self.status()["captures"]]

    def test_names_made_up_for_many_hosts_count_as_none(self):
        self.serve("[limits]\nmax-stopped-captures = 2\n")
        hosts = "--host", f"{self.socket},{self.directory}/./sock"
        self.ctl("start", "--name", "fleet-a")
        self.ctl("stop")
        made_up = []
        for _ in range(4):
            # The two hosts are one daemon, which takes the name once.
            made_up.append(self.ctl("start", *hosts, status=1).out.strip())
            self.ctl("stop")
        wait_for(lambda: self.names() == ["fleet-a", *made_up[2:]], self.names)

    def test_no_number_of_runs_displaces_another_kind_of_capture(self):
        self.serve("[limits]\nmax-stopped-captures = 1\n")
        for options in ["--name", "run-7"], ["--name", "kept"], []:
            self.ctl("start", *options)
            self.ctl("stop")
        self.restart()
        for options in ["--name", "nightly"], ["--name", "nightly"], [], [], []:
            self.ctl("run", *options, "true")
        wait_for(lambda: self.names() == ["run-7", "kept", "capture-1", "nightly.1", "nightly", "run-4"], self.names)

    def test_a_span_comes_from_the_capture_that_has_it(self):
        self.serve("[capture always]\ntier = off\n")
        self.ctl("start", "--name", "old")
        self.ctl("stop")
        stopped = self.health("old")["span"]["until_ns"]
        self.assertEqual([self.health(*span)["capture"] for span in ([], ["--since", at(stopped + 1000000)])], ["old", "always"])
        self.ctl("start", "--name", "new")
        self.assertEqual(self.health("--since", at(self.health()["span"]["until_ns"]))["capture"], "new")


if __name__ == "__main__":
    tap.main()
