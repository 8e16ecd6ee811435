"""Every CUPTI call and every allocation of the library fails in turn. The job never notices."""

import concurrent.futures
import copy
import itertools

import tap
from simulated import PLAIN, RACES_ONLY, RIGGED, SET_UP, SimulatedTest
from wire import Client

WORKERS = 4
# Polling makes the number of calls vary, so the search ends only after this many runs without a fault.
MISSES = 4
STRIDE = 3 if RACES_ONLY else 1


class Faults(SimulatedTest):
    def worker(self, number):
        """A copy of this test with a directory and a daemon of its own."""
        own = copy.copy(self)
        own.directory = self.directory / f"worker-{number}"
        own.directory.mkdir()
        own.socket = str(own.directory / "sock")
        own.environment = {**self.environment, "SIM_STATE_DIR": "", "SIM_LEDGER": "", "SIM_CONTROL_MS": "0"}
        own.start_daemon()
        return own

    def live_through(self, client, tiers, env):
        """A job that is captured from its start, and again later. Returns whether the fault struck."""
        (self.directory / "failed").unlink(missing_ok=True)
        client.start(tiers[0], acknowledged=True)
        job = self.waiting_job(*SET_UP, PLAIN, env={**RIGGED, **env})
        client.stop()
        self.tell(job, "sleep 5", "stream-sync", "sleep 5")
        client.start(tiers[1], acknowledged=True)
        self.tell(job, PLAIN, "capture-begin", "capture-end", PLAIN, "unload m", "destroy")
        print("say result\nexit 7", file=job.stdin, flush=True)
        self.finish(job, 7)
        self.assertEqual((job.out, job.err), ("result\n", ""), env)
        self.assertEqual(client.stop()["counters"]["unbalanced"], 0, env)
        return (self.directory / "failed").exists()

    def fail_in_turn(self, variable, form="{}", tiers=("continuous", "serialized"), **env):
        numbers = itertools.count(1, STRIDE)

        def search(own):
            client, misses, struck = Client(own), 0, 0
            while misses < MISSES:
                hit = own.live_through(client, tiers, {variable: form.format(next(numbers)), **env})
                misses, struck = 0 if hit else misses + 1, struck + hit
            return struck

        with concurrent.futures.ThreadPoolExecutor(WORKERS) as pool:
            struck = sum(pool.map(search, [self.worker(number) for number in range(WORKERS)]))
        print(f"# {struck} faults struck")
        self.assertGreater(struck * STRIDE, 40)

    def test_each_cupti_call(self):
        self.fail_in_turn("SIM_FAIL_CALL")

    def test_each_cupti_call_with_the_tiers_reversed_and_another_error(self):
        self.fail_in_turn("SIM_FAIL_CALL", tiers=("serialized", "continuous"), SIM_FAIL_CODE="8")

    def test_each_allocation(self):
        self.fail_in_turn("RIG_FAIL_ALLOCATION")

    def test_every_allocation_from_each_on(self):
        self.fail_in_turn("RIG_FAIL_ALLOCATION", "{}+")


if __name__ == "__main__":
    tap.main()
