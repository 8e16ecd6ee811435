"""pcsampctl merge."""

import json

import tap
import wire
from fleet import FleetTest, totals
from made_profile import COMMENTS, MadeProfile, pc
from product import ROOT, SERIALIZED
from viewing import BURST, ESTIMATED, GATHER, RECORDING, training


def digest(profile):
    [line] = [comment for comment in profile.comments if comment.startswith("#health: ")]
    return json.loads(line.removeprefix("#health: "))


class Merge(FleetTest):
    def merge(self, *arguments, name="all.gz", **options):
        return self.read_profile(self.ctl("merge", *arguments, "-o", name, **options), name)

    def dumps(self, count, *options):
        parts = []
        for number, path in enumerate(self.start_daemons(count)):
            self.ctl("--socket", path, "start", *options)
            job = self.job(path, pid=5_000_000 + number, minor=4)
            job.obey()
            job.execution("k", 100 << number)
            job.send(wire.TIMES, 900, 800, 0, 1, 10 << number, 10 << number)
            job.send(wire.TROUBLE, "stacks_off", f"reason {number}")
            parts.append(self.read_profile(self.ctl("--socket", path, "dump", "-o", f"{number}.gz"), f"{number}.gz"))
        return parts

    def test_samples_counters_and_comments_add_up_in_any_grouping(self):
        parts = self.dumps(3)
        merged = self.merge("0.gz", "1.gz", "2.gz")
        self.assertEqual(merged.canonical(), sorted(entry for part in parts for entry in part.canonical()))
        self.assertEqual((merged.start, merged.start + merged.duration), (parts[0].start, parts[2].start + parts[2].duration))
        self.assertEqual([digest(merged)["counters"][name] for name in ("traced_ns", "pause_ns", "longest_pause_ns")], [700, 70, 40])
        self.assertOneAnomaly(merged, r"stacks: 3 \(job\[5000000]@.*\): reason 0; reason 1; reason 2\.")
        kinds = [comment.split()[0] for comment in merged.comments]
        self.assertEqual([kinds.count(kind) for kind in ("pcsampd", "tier:", "busy:", "coverage:", "health:")], [1, 1, 3, 3, 1])
        self.merge("0.gz", "1.gz", name="two.gz")
        again = self.merge("two.gz", "2.gz")
        self.assertEqual((again.canonical(), sorted(again.comments)), (merged.canonical(), sorted(merged.comments)))

    def test_the_standing_warning_stands_once(self):
        self.dumps(2, *SERIALIZED)
        self.assertEqual(len(self.merge("0.gz", "1.gz").warnings), 4)

    def test_a_capture_merged_twice_is_an_anomaly(self):
        self.dumps(1)
        self.ctl("--socket", self.socket, "dump", "-o", "later.gz")
        self.assertRegex(self.merge("0.gz", "later.gz").anomalies[0], r"repeat time from another dump of the same capture: 1: later.gz")

    def test_the_source_layout_is_kept_and_equal_samples_add_up(self):
        self.start_daemon()
        source = self.read_profile(self.ctl("replay", RECORDING, "--layout", "source"))
        merged = self.merge("gpu.pb.gz", "gpu.pb.gz")
        self.assertEqual((len(merged), totals(merged)), (len(source), [2 * total for total in totals(source)]))
        self.assertEqual(set(merged.frames), set(source.frames))
        self.assertEqual([c for c in merged.comments if c.startswith("source:")], [c for c in source.comments if c.startswith("source:")])

    def test_different_bases_are_never_added(self):
        for name, labels in enumerate(({}, ESTIMATED, BURST, {"gpu_pc_sampling": "off"})):
            MadeProfile(**labels).add(GATHER, ns=5).write(self.directory / str(name))
        for layout in "stacks", "fleet":
            self.assertEqual([sample.ns for sample in self.merge(*"0123", "--layout", layout)], [5] * 4)

    def test_a_file_without_counters_keeps_its_warning_and_anomalies(self):
        training(comments=[*COMMENTS, "anomaly: lost 3."], **BURST).write(self.directory / "old.gz")
        merged = self.merge(self.directory / "old.gz")
        self.assertOneAnomaly(merged, r"not wholly counted here: 1: old.gz has no counters")
        self.assertEqual(len(merged.warnings), 4)
        self.assertIn("note: old.gz says: anomaly: lost 3.", self.ctl("top", "all.gz").out)

    def test_an_anomaly_of_a_later_release_is_not_lost(self):
        health = {"version": 1, "capture": "x", "anomalies": [{"cause": "gremlins", "count": 4}], "counters": {"gremlins": 4}}
        training(comments=["#health: " + json.dumps(health)]).write(self.directory / "new.gz")
        self.assertOneAnomaly(self.merge("new.gz"), "new.gz reports 4 of gremlins")

    def test_format_1_of_the_health_comment_opens_whole(self):
        merged = self.merge(ROOT / "tests/fleet/fixtures/merged-1.pb.gz")
        self.assertIn("3 processes on 1 of 2 hosts; 3 executions, 700 ns traced", merged.summary)
        self.assertEqual([entry["cause"] for entry in digest(merged)["anomalies"]], ["hosts_missing", "stacks_off"])

    def test_a_bad_file_is_named_and_the_rest_is_kept(self):
        self.dumps(1)
        (self.directory / "cut.gz").write_bytes((self.directory / "0.gz").read_bytes()[:50])
        MadeProfile().add(GATHER, ns=2**63 - 1).write(self.directory / "huge.gz")
        merged = self.merge("0.gz", "cut.gz", "absent", "huge.gz", status=1)
        self.assertEqual(merged.total(), 100)
        self.assertIn("1 process; 1 execution", merged.summary)
        self.assertRegex(merged.err, r"cut.gz: it is cut off.*\n.*absent: No such file.*\n.*huge.gz: its values would take a total past")
        self.assertIn("missing here: 3: cut.gz; absent; huge.gz.", merged.anomalies[0])
        self.ctl("merge", "absent", "-o", "none.gz", status=1)
        self.assertFalse((self.directory / "none.gz").exists())

    def test_wrong_usage(self):
        MadeProfile().add(GATHER, samples=1, **pc("wait")).write(self.directory / "p.gz")
        for arguments, why in ("", "usage: pcsampctl merge"), ("p.gz -o ./p.gz", "would replace p.gz"), ("p.gz --layout source", "cannot make it"):
            self.assertIn(why, self.ctl("merge", *arguments.split(), status=2).err)


if __name__ == "__main__":
    tap.main()
