"""Profiles of half a million samples."""

import json
import re

import tap
import wire
from fleet import FleetTest, assert_within_limits, totals
from made_profile import COMMENTS, LAUNCH, Frame, MadeProfile, kernel, pc
from product import CONTINUOUS


class Large(FleetTest):
    def test_500_000_distinct_samples_in_files(self):
        """No two become one in the fleet layout, unless they are folded."""
        stacks = [(Frame("step", "train.py", number), LAUNCH, kernel(f"k{number % 50}")) for number in range(100)]
        made = MadeProfile([*COMMENTS, "source: 10 bytes, modified 1, a.cu"], host="node-0")
        for line in range(1250):
            labels = pc("wait", "a.cu", line + 1, offset=16 * line)
            for stack in stacks:
                made.add(stack, ns=line, samples=line + 1, not_issued=1, executions=2, rank=line % 500, **labels)
        plain = made.encode()
        for name in "0123":
            # The last has another a.cu, for which the merge begins anew.
            own = plain.replace(b"source: 10", b"source: 11") if name == "3" else plain
            (self.directory / name).write_bytes(own.replace(b"node-0", b"node-" + name.encode()))
        expected = [400 * 1249 * 625, 400 * 1251 * 625, 500_000, 1_000_000]

        fleet = self.read_profile(self.ctl("merge", *"0123", "--layout", "fleet"))
        assert_within_limits(self, fleet)
        self.assertEqual(totals(fleet), expected)
        self.assertEqual(sum("a.cu#" in comment for comment in fleet.comments), 2)

        # These are too many to hold, so the merge writes as it reads, and again for the cap.
        for cap, suppressed in (20000, []), (1000, ["100000"]):
            report = self.ctl("merge", *"0123", "--max-pc-labels", cap, "-o", "all.gz").err
            self.assertEqual(re.findall(r"by the cap: (\d+): the profile has 1250 distinct", report), suppressed)
            self.assertIn(f"{min(cap, 1250)} gpu_pc (cap", report)
            again = self.read_profile(self.ctl("merge", "all.gz", "--layout", "fleet"))
            assert_within_limits(self, again)
            self.assertEqual(totals(again), expected)
        self.assertEqual(self.ctl("folded", "all.gz", "--label", "gpu_pc=", "--value", "not-issued").out.count(" 1000\n"), 100)

    def test_500_000_distinct_samples_in_a_daemon(self):
        job = self.capture(*CONTINUOUS)
        records = [[offset * 16, 0, metric, 1] for offset in range(25) for metric in (wire.WAIT, wire.BARRIER)]
        for number in range(10_000):
            function = job.function(f"k{number}")
            job.execution(f"k{number}", 1000 + number)
            job.send(wire.SAMPLES, 0, 50, 0, 0, 5, [field for record in records for field in (function, *record)])
        fleet = self.dump("--layout", "fleet")
        assert_within_limits(self, fleet)
        self.assertEqual(totals(fleet), [10_000 * 1000 + 9999 * 5000, 500_000, 0, 10_000])
        self.assertGreater(json.loads(next(line for line in fleet.comments if line[0] == "#").partition(" ")[2])["counters"]["entries_folded"], 0)

    def test_a_daemon_writes_as_it_goes_and_again_for_the_cap(self):
        self.capture(*CONTINUOUS).goodbye()
        for number in range(3):
            job = self.job(self.socket, pid=5_000_000 + number)
            function = job.function("k")
            job.execution("k", 10**9)
            for first in range(0, 130_000, 10_000):
                job.send(wire.SAMPLES, 0, 10_000, 0, 0, 5, [field for offset in range(first, first + 10_000) for field in (function, offset, 0, wire.WAIT, 1)])
        for cap, suppressed in (130_000, 0), (20_000, 330_000):
            self.assertCounters("--max-pc-labels", cap, pc_labels=cap, pc_labels_suppressed=suppressed, samples_attributed=390_000, traced_ns=3 * 10**9, unbalanced=0)
        profile = self.dump("--max-pc-labels", 1000)
        self.assertEqual((totals(profile), len(profile)), ([3 * 10**9, 390_000, 0, 3], 3 * 1002))
        self.assertEqual(sum(comment.startswith("busy: 1000000000 ns") for comment in profile.comments), 3)


if __name__ == "__main__":
    tap.main()
