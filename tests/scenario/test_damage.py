"""Damaged files and a full disk are reported and survived."""

import pathlib
import resource
import shutil
import subprocess

import tap
import xxhash
from product import CONTINUOUS, PCSAMPD, wait_for
from service import ServiceTest
from wire import frame

QUICK = "[retention]\nslice-time = 50ms\n"
HARMS = {
    "flipped": lambda path, data: path.write_bytes(data[: len(data) // 2] + bytes([data[len(data) // 2] ^ 1]) + data[len(data) // 2 + 1 :]),
    "cut": lambda path, data: path.write_bytes(data[:-9]),
    "empty": lambda path, data: path.write_bytes(b""),
}


def envelope(version, kind, number, records):
    head = b"pcsamp-state" + frame(110, version, kind, number)
    return head + records + xxhash.xxh3_64_digest(records, seed=xxhash.xxh3_64_intdigest(head))


class Damage(ServiceTest):
    def two_jobs(self):
        """The first job's files come first of their kinds. It has 450 ns, and the second 7."""
        self.serve()
        self.ctl("start", *CONTINUOUS)
        for work in self.work, lambda job: job.execution("k", 7):
            work(job := self.current())
            job.goodbye()
            self.health()
        self.ctl("stop")
        self.stop_daemon(self.daemon)

    def test_each_kind_of_file_costs_only_its_own_data(self):
        self.two_jobs()
        whole = shutil.move(self.state, self.directory / "whole")
        outcomes = {
            "slice": (7, {"state_damaged", "samples_dropped"}),
            "catalog": (7, {"state_damaged", "samples_dropped"}),
            "process": (7, {"state_damaged"}),
            "cubin": (457, {"samples_no_module"}),
            "capture": (457, {"state_damaged"}),
            "daemon": (457, set()),
        }
        for kind, (total, moved) in outcomes.items():
            for name, harm in {**HARMS, "missing": lambda path, data: path.unlink()}.items():
                if name == "missing" and kind in ("process", "capture", "daemon"):
                    continue
                with self.subTest(f"{kind} {name}"):
                    shutil.copytree(whole, self.state)
                    harm(path := self.files(kind)[0], path.read_bytes())
                    self.serve()
                    self.assertEqual(self.dump().total(), total)
                    counters = self.counters()
                    watched = "state_damaged", "samples_dropped", "samples_no_module", "unbalanced"
                    self.assertEqual({counter for counter in watched if counters[counter]}, moved)
                    if kind not in ("slice", "cubin"):
                        self.assertIn(path.name, self.daemon.said)
                        self.assertIn("state_damaged", self.problems())
                    if name == "cut":
                        self.restart()
                        self.assertEqual((self.counters(), self.problems()), (counters, {}))
                self.stop_daemon(self.daemon)
                shutil.rmtree(self.state)

    def test_a_file_under_anothers_name_or_with_rows_that_refer_to_nothing(self):
        self.two_jobs()
        first, second = self.files("slice")
        second.write_bytes(first.read_bytes())
        first.write_bytes(envelope(1, 5, int(first.stem, 16), frame(123, 15, [999, 0, 2, 0, -1] + [0] * 6 + [1, 0, 0, 1])))
        self.serve()
        self.assertEqual((self.dump(), self.counters()["state_damaged"]), ([], 2))

    def test_a_later_format_is_left_alone(self):
        self.two_jobs()
        self.files("daemon")[0].write_bytes(envelope(2, 1, 0, b"anything"))
        (self.state / "notes.txt").write_text("mine")
        before = {path: path.read_bytes() for path in self.state.iterdir()}
        self.assertIn("later release", self.execute(PCSAMPD, "--state-dir", self.state, status=1).err)
        self.assertEqual({path: path.read_bytes() for path in self.state.iterdir()}, before)

    def test_compaction_passes_a_damaged_slice_by(self):
        self.serve()
        self.ctl("start")
        job = self.current()
        for _ in range(5):
            job.execution("k", 1)
            self.health()
        self.stop_daemon(self.daemon)
        self.files("slice")[1].write_bytes(b"")
        self.serve("[retention]\nslice-time = 10ms")
        wait_for(lambda: self.files("damaged"), "the file to be set aside")
        self.assertEqual((self.dump().total(), self.causes()), (4, {"state_damaged": 1}))

    def survive(self, fill, empty):
        self.ctl("start", *CONTINUOUS)
        job = self.current()
        job.execution("early", 1000)
        self.await_saved()
        fill()
        self.work(job)
        wait_for(lambda: "state_unwritable" in self.causes(), "the anomaly")
        self.assertIn("cannot write", self.await_line("cannot write"))
        self.assertEqual(self.dump().total(), 1450)
        problem = self.problems()["state_unwritable"]
        empty()
        self.await_line("can be written again")
        self.await_saved()
        self.assertEqual((self.causes(), self.problems(), self.dump().total()), ({}, {}, 1450))
        return problem

    def limit_files(self, size):
        resource.prlimit(self.daemon.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    def test_writes_that_fail_for_a_while(self):
        self.serve(QUICK)
        # The limit would also hit the reading of a new cubin.
        self.ctl("start", "--name", "warm", *CONTINUOUS)
        self.work(first := self.current(pid=2))
        first.goodbye()
        self.ctl("stop")
        self.survive(lambda: self.limit_files(20), lambda: self.limit_files(resource.RLIM_INFINITY))
        self.kill()
        self.serve()
        self.assertEqual((self.dump().total(), self.causes()), (1450, {"daemon_killed": 1}))

    def test_a_capture_counts_as_stopped_only_once_its_data_is_saved(self):
        self.serve(QUICK)
        self.ctl("start")
        self.await_saved()
        self.limit_files(1000)
        self.current().execution("k" * 2000, 5)
        self.ctl("stop")
        wait_for(self.problems, "a save to fail")
        self.kill()
        self.serve()
        self.assertEqual((self.health()["running"], self.causes()), (False, {"daemon_killed": 1}))

    def start_unwritable(self):
        self.daemon = self.spawn("prlimit", "--fsize=20", PCSAMPD, "--config", self.config, "--state-dir", self.state)
        self.await_line("listening")

    def test_a_start_that_cannot_save_forgets_no_damage(self):
        self.two_jobs()
        self.files("capture")[0].write_bytes(b"")
        self.files("process")[0].write_bytes(b"")
        self.start_unwritable()
        self.kill()
        self.serve()
        self.assertEqual((self.dump().total(), self.causes()["state_damaged"]), (7, 2))
        self.assertEqual((len(self.files("damaged")), len(self.files("process"))), (2, 1))

    def test_a_start_that_cannot_save_is_not_taken_for_an_orderly_end(self):
        self.serve("[capture always]")
        self.stop_daemon(self.daemon)
        self.start_unwritable()
        self.kill()
        self.serve()
        self.assertEqual(self.causes(), {"daemon_killed": 1})

    def test_a_cubin_that_does_not_fit_holds_nothing_else_up(self):
        self.serve(QUICK + "[capture always]\ntier = continuous")
        self.limit_files(200_000)
        job = self.current()
        job.offer(bytes(400_000))
        job.execution("k", 5)
        self.health()
        self.await_saved()
        self.assertIn("state_unwritable", self.problems())
        self.kill()
        self.serve()
        self.assertEqual(self.dump().total(), 5)

    def test_a_disk_that_is_really_full(self):
        self.state.mkdir()
        mounted = "unshare", "--mount", "sh", "-c", 'mount -t tmpfs -o size=1m,mode=700 none state && exec "$@"', "sh"
        if not shutil.which("unshare") or subprocess.run([*mounted, "true"], cwd=self.directory, stderr=subprocess.DEVNULL).returncode:
            self.skipTest("mounting a small file system needs privileges")
        self.config.write_text(QUICK)
        self.environment["PCSAMP_SOCKET"] = self.socket
        self.daemon = self.spawn(*mounted, PCSAMPD, "--config", self.config, "--state-dir", self.state)
        self.await_line("listening")
        ballast = pathlib.Path(f"/proc/{self.daemon.pid}/root{self.state}/ballast")

        def fill():
            with open(ballast, "ab", buffering=0) as file, self.assertRaises(OSError):
                while file.write(bytes(4096)):
                    pass

        def fill_to_the_brim():
            wait_for(lambda: fill() or "state_unwritable" in self.problems(), "a full disk")

        self.assertIn("No space left", self.survive(fill_to_the_brim, ballast.unlink))
        self.stop_daemon(self.daemon)

    def test_memory_stays_bounded_meanwhile_and_the_end_is_honest(self):
        self.serve(QUICK + "[limits]\nmax-history = 1k")
        self.ctl("start")
        job = self.current()
        self.limit_files(20)
        for number in range(40):
            job.execution(f"k{number}", 1)
            self.health()
        wait_for(lambda: self.counters()["executions_dropped"] >= 20, "eviction")
        self.assertCounters(executions_received=40, unbalanced=0)
        self.daemon.terminate()
        self.assertIn("only in memory is lost", self.finish(self.daemon, 1).err)


if __name__ == "__main__":
    tap.main()
