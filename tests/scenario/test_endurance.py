"""Ten thousand attaches and detaches leave the job's memory flat, and the daemon's."""

import pathlib
import time

import tap
from simulated import PLAIN, RIGGED, SET_UP, SimulatedTest
from wire import STATUS, Client

CYCLES = 10000
TIERS = "continuous", "off", "serialized"


def usage(process):
    """Resident kB and open descriptors."""
    folder = pathlib.Path(f"/proc/{process.pid}")
    return int((folder / "status").read_text().split("VmRSS:")[1].split()[0]), len(list((folder / "fd").iterdir()))


class Endurance(SimulatedTest):
    def test_memory_stays_flat(self):
        daemon = self.start_daemon()
        client = Client(self)
        job = self.waiting_job(*SET_UP, env={**RIGGED, "SIM_CONTROL_MS": "0", "PCSAMP_MAX_ATTACHES": 10 * CYCLES})
        readings, executions, sampled = [], 0, 0
        for cycle in range(1, CYCLES + 1):
            client.start(TIERS[cycle % 3], acknowledged=True)
            # A burst begins with the launch after the one that gets the sampler.
            self.tell(job, PLAIN, PLAIN)
            counters = client.stop()["counters"]
            executions += counters["executions_attributed"]
            sampled += counters["samples_resolved"] > 0
            while client.call(STATUS)[1]["processes"][0]["state"] != "dormant":
                time.sleep(0.0002)
            if cycle in (CYCLES // 10, CYCLES):
                readings.append((self.say(job, "memory") // 1024, *usage(job), *usage(daemon)))
        print(f"# the job's heap, resident kB and descriptors, and the daemon's: {readings}")
        for before, after, slack in zip(*readings, (64, 4096, 0, 1024, 0)):
            self.assertLessEqual(after, before + slack, readings)
        self.assertGreater(min(executions / 2, sampled * 3 / 2), 0.9 * CYCLES)
        self.assertEqual(*self.calls(job, "Finalize", "Subscribe_v2"))


if __name__ == "__main__":
    tap.main()
