"""Attaches to a running job and detaches again, over and over, and checks each capture."""

import collections
import itertools
import os
import pathlib
import subprocess
import time

from hardware import HardwareTest, endless, report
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

    def paused_job(self, graphs, env=()):
        """`graphs` is the second number of the job's mode."""
        job = self.waiting_job(endless(), "resident", 100, graphs, env={"PCSAMP_LOG": "stderr", **dict(env)})
        self.ctl("start", *CONTINUOUS, "--pid", job.pid)
        self.await_log(job, "the trace pauses")
        return job

    def interrupt_a_pause(self, graphs, env=()):
        """One step bears both switches. The kernel that ends the pause is timed and sampled in its first run."""
        job = self.paused_job(graphs, env)
        first = self.ask(job)
        time.sleep(0.7)
        profile = self.dump()
        stall = max(first["worst"], self.ask(job)["worst"])
        self.ctl("stop")
        self.release(job)
        linger = profile.of_kernel("linger")
        report(f"graphs {graphs}: the longest step took {stall} ms; the new kernel has {linger.total('samples')} samples")
        with self.subTest(graphs=graphs):
            self.assertHealthy(self.dump())
            self.assertEqual(linger.total("executions"), 1)
            self.assertGreater(linger.total("samples"), 0)
            self.assertLess(stall, STALL_MS_MAX)

    def one_cycle(self, job, options):
        """Returns how long `stop` took, the process's status afterwards, and the job's answers after the attach and the detach."""
        self.ctl("start", *options, "--pid", job.pid)
        wanted = "samples_received" if options else "executions_received"
        wait_for(lambda: self.counters()[wanted], lambda: self.ctl("health").out + self.ctl("status").out)
        attaching = self.ask(job)
        start = time.monotonic()
        self.ctl("stop")
        return time.monotonic() - start, self.await_state(job, "dormant"), (attaching, self.ask(job))

    def cycle(self, job, count, tiers=EVERY_TIER, tolerated=(), stall_ms_max=STALL_MS_MAX, settling=0.2):
        """A line to the job gets its longest step since the last. Returns the last profile of the continuous tier, or else of the first."""
        count = max(len(tiers) + 1, round(count * SCALE))
        stops, stalls, memory, anomalies, notes = [], [], [], [], collections.Counter()
        usual = self.pace(job, settling)["worst"]
        for number, options in enumerate(itertools.islice(itertools.cycle(tiers), count), 1):
            try:
                seconds, entry, answers = self.one_cycle(job, options)
            except AssertionError as error:
                raise AssertionError(f"cycle {number}, with {options}: {error}") from error
            stops.append(seconds)
            stalls.append([answer.get("growth", answer["worst"] - usual) for answer in answers])
            notes[entry["note"]] += 1
            anomalies += self.anomalies_other_than(*tolerated)
            if options == (CONTINUOUS if CONTINUOUS in tiers else tiers[0]) and number + len(tiers) > count:
                profile = self.dump()
            if number in (count // 2, count):
                memory.append((resident_mib(job), gpu_mib()))
        host, gpu = ((last - first) / (count - count // 2) for first, last in zip(*memory))
        attaches, detaches = zip(*stalls)
        report(
            f"{count} cycles; the longest step before them {usual:.0f} ms; slowest stop {max(stops):.2f} s; paused {entry['pause_ns'] / count / 1e6:.0f} ms a cycle, "
            f"longest {entry['longest_pause_ns'] / 1e6:.0f} ms; a step grew by {attaches[0]:.0f} ms in the first attach, at most "
            f"{max(attaches[1:]):.0f} in later ones and {max(detaches):.0f} in a detach; {host:.2f} MiB of host and {gpu:.2f} MiB of GPU memory a cycle"
        )
        self.assertEqual((anomalies[:3], set(notes)), ([], {""}))
        self.assertLess(max(stops), 2)
        self.assertLess(max(attaches + detaches), stall_ms_max)
        return profile
