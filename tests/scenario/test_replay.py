"""Recordings. The fixture of format 1 and of protocol 1.0 is from an H100, as the example is."""

import gzip
import re

import tap
from product import ROOT, SERIALIZED, ProductTest
from simulated import PLAIN, SET_UP, SIM_JOB, SimulatedTest
from wire import frame

RECORDING = ROOT / "tests/scenario/fixtures/recording-1"
EXAMPLE = ROOT / "examples/hotspots/h100.recording"


class Replay(ProductTest):
    def test_the_recording_from_an_h100(self):
        profile = self.read_profile(self.ctl("replay", RECORDING))
        self.assertRegex(profile.summary, r"\(replayed\): tier continuous, .*0 anomalies")
        self.assertIn("gpu: NVIDIA H100", "".join(profile.comments))
        self.assertEqual([profile.total(value) for value in ("executions", "ns", "samples")], [500, 625686728, 610775])
        for kernel, file, line in [
            ("polynomial", "hotspots.cu", "20"),
            ("gather", "hotspots.cu", "33"),
            ("hash_keys", "scramble.cuh", "6"),
            ("waves", "hotspots.cu", "52"),
        ]:
            self.assertEqual(profile.of_kernel(kernel).by("gpu_src_file", "gpu_src_line").most_common(1)[0][0], (file, line))
            self.assertIn(f"{file}:{line}", profile.out)
        self.assertEqual(set(profile.of_kernel("smooth").by("gpu_src_status")), {"no-lineinfo"})

    def test_the_example_has_stacks_and_transfers(self):
        profile = self.read_profile(self.ctl("replay", EXAMPLE))
        self.assertRegex(profile.summary, r"500 executions.*0 anomalies")
        counters = self.counters("gpu.pb.gz")
        self.assertEqual((counters["transfers"], counters["stack_ns"]), (2, counters["traced_ns"] + counters["transfer_ns"]))
        self.assertIn("main in hotspots", self.ctl("top", "gpu.pb.gz", "--by", "host").out)

    def test_they_are_small_and_name_only_neutral_places(self):
        for recording in RECORDING, EXAMPLE:
            self.assertLess(recording.stat().st_size, 50_000)
            places = set(re.findall(rb"/[a-z]{3,}/[\w.-]+", gzip.decompress(recording.read_bytes())))
            self.assertEqual(places - {b"/usr/lib"}, {b"/tmp/hotspots"})

    def test_what_is_no_whole_recording_is_refused(self):
        packed = RECORDING.read_bytes()
        content = gzip.decompress(packed)
        for data, why in [
            (b"", "not a recording"),
            (gzip.compress(b"a profile, perhaps"), "not a recording"),
            (packed[:-100], "cut off or damaged"),
            (packed[:-8] + bytes(8), "cut off or damaged"),
            (gzip.compress(content[:100])[:-8] + bytes(8), "cut off or damaged"),
            (gzip.compress(content.replace(frame(100, 1), frame(100, "1"), 1)), "cut off or damaged"),
            (gzip.compress(content.replace(frame(100, 1), frame(100, 2), 1)), "format 2.*upgrade"),
        ]:
            (self.directory / "bad").write_bytes(data)
            self.assertRegex(self.ctl("replay", "bad", status=1).err, why)
        self.assertFalse((self.directory / "gpu.pb.gz").exists())


class Record(SimulatedTest):
    def test_a_replay_gives_the_same_profile(self):
        daemon = self.start_daemon()
        job = "sh", "-c", '"$0" "$@"; "$0" "$@"', SIM_JOB, *SET_UP, f"{PLAIN} count=50 gap_us=10000"
        live = self.profile([*SERIALIZED, "--burst-percent", "50", "--tag", "team=ml", "--record", "recording"], *job)
        self.assertEqual(live.where(team="ml").total("executions"), 100)
        self.stop_daemon(daemon)
        self.start_daemon()
        replayed = self.read_profile(self.ctl("replay", "recording"))
        from_the_kernel = "container", "pod"
        self.assertEqual(replayed.canonical(from_the_kernel), live.canonical(from_the_kernel))
        self.assertEqual((replayed.anomalies, len(replayed.warnings)), ([], 4))
        self.assertEqual(replayed.out.splitlines()[-4:], replayed.warnings)


if __name__ == "__main__":
    tap.main()
