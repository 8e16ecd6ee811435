"""SIGKILL at random moments under load. PCSAMP_TEST_KILLS sets how often."""

import itertools
import os
import random
import socket
import threading
import time

import tap
import wire
from product import wait_for
from service import Service
from simulated import LAUNCHERS, SET_UP, SimulatedTest
from wire import frame

KILLS = int(os.environ.get("PCSAMP_TEST_KILLS", 12))
CONFIG = "[retention]\nslice-time = 20ms\n[capture always]\ntier = continuous"


class Kills(Service, SimulatedTest):
    def count_up(self, pids, over):
        """Each connection's nth execution takes n ns, so that a hole or a repeat shows in the sum."""
        while not over.is_set():
            with socket.socket(socket.AF_UNIX) as peer:
                try:
                    peer.connect(self.socket)
                    peer.sendall(frame(wire.HELLO, 1, 1, "", next(pids), "counter", "node", "", "", "", True, 0, 0, wire.MINOR))
                    peer.sendall(frame(wire.STATE, 1, 1, wire.COLLECTING, "", False))
                    peer.sendall(b"".join(frame(wire.NAME, 2 + n, n, f"k{n}") for n in range(20)))
                    for batch in itertools.takewhile(lambda _: not over.is_set(), itertools.count()):
                        rows = [cell for n in range(20) for cell in (n, 0, 0, 0, 1, batch * 20 + n + 1)]
                        peer.sendall(frame(wire.EXECUTIONS, 22 + batch, 6, rows))
                        time.sleep(0.002)
                except OSError:
                    time.sleep(0.005)

    def assertWhole(self, seen):
        """Returns the executions by pid, which include those `seen`."""
        profile = self.dump()
        counted = profile.where(comm="counter")
        executions = profile.by("pid", value="executions")
        self.assertEqual(counted.by("pid", value="ns"), {pid: n * (n + 1) // 2 for pid, n in counted.by("pid", value="executions").items()})
        self.assertEqual(seen - executions, {})
        self.assertEqual(profile.with_pc().values("gpu_src_status") - {"resolved", "no-module"}, set())
        self.assertNotRegex(str(profile.anomalies), "damaged|differs|evicted|cannot be written")
        self.assertNotIn("damaged", self.daemon.said)
        return executions

    def test_every_sealed_slice_opens_whole_and_producers_resume(self):
        dice, over, pids = random.Random(1), threading.Event(), itertools.count(5_000_000)
        self.serve(CONFIG)
        job = self.waiting_job(*SET_UP, LAUNCHERS[0])
        for _ in range(3):
            thread = threading.Thread(target=self.count_up, args=(pids, over))
            thread.start()
            self.addCleanup(thread.join)
        self.addCleanup(over.set)

        seen = self.dump().by("pid", value="executions")
        for kill in range(KILLS):
            if kill % 4 == 0:
                before = seen[str(job.pid)]
                wait_for(lambda: self.dump().by("pid", value="executions")[str(job.pid)] > before, "the job to resume")
                seen = self.assertWhole(seen)
                self.await_saved()
            time.sleep(dice.uniform(0, 0.15))
            self.kill()
            self.serve()
        executions = self.assertWhole(seen)
        self.assertCounters(daemon_killed=KILLS)
        self.assertGreater(len(executions), KILLS // 4)
        print(f"# {KILLS} kills; {executions.total()} executions of {len(executions)} pids in {len(self.files('slice'))} slices")
        self.release(job)


if __name__ == "__main__":
    tap.main()
