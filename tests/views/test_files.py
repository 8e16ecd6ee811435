"""Profile files: what is written, what is read, and what is turned down."""

import gzip
import random
import shutil

import tap
from made_profile import LAUNCH, UNSAMPLED, Frame, MadeProfile, field, kernel, pc, varint
from pprof import Profile
from product import HOME
from viewing import GATHER, MS, ViewTest, training


class Written(ViewTest):
    def setUp(self):
        super().setUp()
        self.source = str(self.directory / "a.cu")
        with open(self.source, "w") as file:
            file.write("first\nhelper body\nkernel body\n")
        # A module that pprof could symbolize, if it tried.
        self.stack = (
            Frame("<module>", "/app/train.py", 7),
            Frame("named_here", system_name="_Z10named_here", module=shutil.which("sh"), address=0x5000),
            Frame("f()", module="/lib/libf.so", build_id="ab12", address=0x1234),
            Frame(LAUNCH),
            Frame(kernel("k()"), self.source, 3, system_name="_Z1kv"),
        )
        self.inlined = (*self.stack, Frame("helper", self.source, 2, inlined=True))
        made = MadeProfile().add(self.stack, ns=10 * MS).add(self.inlined, ns=30 * MS, samples=3, **pc("wait"))
        with open(made.write(self.directory / "made.gz"), "rb") as given, open(self.directory / "p.gz", "wb") as written:
            self.execute(HOME / "tests/views/rewrite_profile", stdin=given, stdout=written)

    def pprof(self, *options):
        if not shutil.which("go"):
            self.skipTest("go is not installed")
        return self.execute("go", "tool", "pprof", *options, "p.gz", env={"GOTOOLCHAIN": "local"})

    def test_frames_keep_their_places(self):
        profile = Profile(self.directory / "p.gz")
        self.assertEqual(profile.frames, [self.stack, self.inlined])
        self.assertEqual(profile.canonical(), Profile(self.directory / "made.gz").canonical())

    def test_pprof_lists_source(self):
        listing = self.pprof("-list", "helper|gpu:kernel").out
        self.assertRegex(listing, r"30ms +30ms +2:helper body")
        self.assertRegex(listing, r"10ms +40ms +3:kernel body")

    def test_pprof_symbolizes_nothing(self):
        process = self.pprof("-traces")
        self.assertEqual(process.err, "")
        self.assertRegex(process.out, r"30ms +helper \(inline\)\s+\[gpu:kernel:k\(\)]\s+\[gpu:launch]\s+f\(\)\s+named_here\s+<module>\n")

    def test_what_pprof_rewrote_is_read(self):
        self.pprof("-proto", "-output", "again.gz")
        self.assertEqual(self.ctl("folded", "again.gz").out, self.ctl("folded", "p.gz").out)


class Read(ViewTest):
    def refused(self, data, why, path="bad"):
        if data is not None:
            (self.directory / path).write_bytes(data)
        training().write(self.directory / "good")
        for arguments in ("top", path), ("folded", path), ("diff", "good", path):
            process = self.ctl(*arguments, status=1)
            self.assertEqual(process.out, "")
            self.assertRegex(process.err, rf"\Apcsampctl: cannot read {path}: {why}[^\n]*; \w[^\n]+\n\Z")

    def test_an_uncompressed_profile_works(self):
        (self.directory / "plain").write_bytes(training().encode())
        self.assertEqual(self.ctl("folded", "plain").out, self.view("folded", training()).out)

    def test_no_file(self):
        self.refused(None, "No such file(?=.*--capture)", "absent")
        self.refused(None, "it is a directory", ".")
        self.refused(b"", "it is empty")
        self.refused(gzip.compress(b""), "it is empty")

    def test_cut_off(self):
        plain = training().encode()
        packed = gzip.compress(plain)
        for size in 2, 10, len(packed) // 2, len(packed) - 1:
            self.refused(packed[:size], "it is cut off or damaged")
        self.refused(packed[:-8] + bytes(8), "it is cut off or damaged")
        self.refused(plain[:-3], "it is cut off")

    def test_not_pprof(self):
        for data in b"hello\n", b"\n\nimport torch\n", b'{"traceEvents": []}', b"\x7fELF\2\1\1" + bytes(99), random.Random(1).randbytes(200_000):
            self.refused(data, "it is not a pprof profile")
            self.refused(gzip.compress(data), "it is not a pprof profile")
        self.refused(None, "it is not a pprof profile", "/dev/zero")

    def test_foreign(self):
        cpu = MadeProfile([], types=("samples/count", "cpu/nanoseconds")).add(["main"], 1, 1)
        self.refused(cpu.encode(), "it is another profiler's pprof file, with samples/count, cpu/nanoseconds and no GPU time")
        heap = MadeProfile([], types=("a/count", "b/bytes", "c/count", "d/bytes")).add(["main"], 1, 1)
        self.refused(heap.encode(), "it is another profiler's pprof file, with a/count, b/bytes")

    def test_damaged(self):
        values = field(2, bytes(4))
        for sample, why in [
            (field(1, varint(999)) + values, "a frame is missing"),
            (field(1, varint(1)) + values + field(3, field(1, 9999)), "a string is missing"),
            (values, "a sample lacks"),
            (field(1, varint(1)) + field(2, bytes(5)), "a sample lacks"),
            (b"\x0a\x7f", "a record is malformed"),
        ]:
            self.refused(training().encode() + field(2, sample), "it is damaged: " + why)

    def test_impossible_values(self):
        self.refused(MadeProfile().add(GATHER, ns=-1).encode(), "it holds negative")
        self.refused(MadeProfile().add(GATHER, ns=2**62).add(GATHER, ns=2**62).encode(), "it holds negative or impossibly large")

    def test_huge(self):
        with open(self.directory / "huge", "wb") as file:
            file.truncate(3 << 30)
        self.refused(None, "it is larger than 1 GiB", "huge")
        self.refused(gzip.compress(bytes(1 << 26)), "it is not a pprof profile")
        self.refused(gzip.compress(training().encode() + field(6, bytes(1 << 26))), "it is too large: it expands")
        self.refused(MadeProfile(["x" * 2**16] * 600).encode(), "it is too large: its comments")

    def test_many_samples_add_up(self):
        made = MadeProfile()
        for i in range(100_000):
            made.add([Frame("f", "a.py", i % 5000 + 1), LAUNCH, kernel(f"k{i % 1000}")], ns=1000, samples=1, **pc("wait", "a.cu", i))
        made.add([UNSAMPLED, kernel("k0")], executions=1).write(self.directory / "p.gz")
        for by, rest in ("kernel", 980), ("line", 99_980), ("host", 4981):
            self.assertRegex(self.ctl("top", "p.gz", "--by", by).out, rf" in {rest} more .*\n 100.0% +100.0 ms +in all")
        self.assertIn("noise: 100000 of 100000\n", self.ctl("diff", "p.gz", "p.gz").out)
        lines = self.ctl("folded", "p.gz").out.splitlines()
        self.assertEqual((len(lines), {line.split()[-1] for line in lines}), (5000, {"20000"}))


tap.main()
