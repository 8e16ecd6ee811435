"""Attaches to a running job and detaches again, over and over, and checks each capture."""

import collections
import itertools
import os
import pathlib
import subprocess
import time

from hardware import HardwareTest, report
from product import CONTINUOUS, NO_TRACE, SERIALIZED, wait_for

UNSERIALIZED = CONTINUOUS, (), NO_TRACE, ()
EVERY_TIER = *UNSERIALIZED, SERIALIZED
SCALE = float(os.environ.get("PCSAMP_GPU_CYCLES_SCALE", 1))
STALL_MS_MAX = 300


def resident_mib(job):
    return int(pathlib.Path(f"/proc/{job.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20


def gpu_mib():
    return int(subprocess.check_output(["nvidia-smi", "--id=0", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]))


class CyclingTest(HardwareTest):
    def setUp(self):
        super().setUp()
        self.start_daemon()

    def one_cycle(self, job, options):
        """Returns how long `stop` took, and the process's status afterwards."""
        self.ctl("start", *options, "--pid", job.pid)
        wanted = "samples_received" if options else "executions_received"
        wait_for(lambda: self.counters()[wanted], lambda: self.ctl("health").out + self.ctl("status").out)
        start = time.monotonic()
        self.ctl("stop")
        return time.monotonic() - start, self.await_state(job, "dormant")

    def cycle(self, job, count, tiers=EVERY_TIER, tolerated=(), stall_ms_max=STALL_MS_MAX):
        """A line to the job gets its longest step since the last. Returns the last continuous capture's profile."""
        count = max(len(tiers) + 1, round(count * SCALE))
        stops, stalls, memory, anomalies, notes = [], [], [], [], collections.Counter()
        usual = self.pace(job, 0.3)["worst"]
        for number, options in enumerate(itertools.islice(itertools.cycle(tiers), count), 1):
            try:
                seconds, entry = self.one_cycle(job, options)
                stalls.append(self.ask(job)["worst"] - usual)
            except AssertionError as error:
                raise AssertionError(f"cycle {number}, with {options}: {error}") from error
            stops.append(seconds)
            notes[entry["note"]] += 1
            anomalies += self.anomalies_other_than(*tolerated)
            if options == CONTINUOUS and number + len(tiers) > count:
                profile = self.dump()
            if number in (len(tiers), count):
                memory.append((resident_mib(job), gpu_mib()))
        host, gpu = ((last - first) / (count - len(tiers)) for first, last in zip(*memory))
        report(
            f"{count} cycles; slowest stop {max(stops):.2f} s; paused {entry['pause_ns'] / count / 1e6:.0f} ms a cycle, "
            f"longest {entry['longest_pause_ns'] / 1e6:.0f} ms; a step grew by {stalls[0]:.0f} ms in the first and at most "
            f"{max(stalls[1:]):.0f} ms later; {host:.2f} MiB of host and {gpu:.2f} MiB of GPU memory a cycle"
        )
        self.assertEqual((anomalies[:3], set(notes)), ([], {""}))
        self.assertLess(max(stops), 2)
        self.assertLess(max(stalls), stall_ms_max)
        return profile
