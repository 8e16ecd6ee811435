"""Source files that share a basename stay apart, from the cubin to every view."""

import os
import re
import sys

import tap
from product import CONTINUOUS, ROOT
from wire import Producer, WireTest

sys.path.append(str(ROOT / "tests/cubin"))
import synthetic

THEN = 1767225600
TITLE = r"util\.cuh(?:#[0-9a-f]{12})?"


class FileIds(WireTest):
    def setUp(self):
        super().setUp()
        self.start_daemon()
        self.pid = 4_500_000

    def save(self, name, *files, layout="stacks"):
        """A process for each of (path, size, samples), whose kernel is on line 1 of that file."""
        self.ctl("start", *CONTINUOUS)
        for path, size, samples in files:
            self.pid += 1
            job = Producer(self, pid=self.pid)
            job.sampler()
            opcodes = synthetic.START + synthetic.ROW + synthetic.advance(4) + synthetic.END
            job.offer(synthetic.cubin(synthetic.unit(opcodes, [f"{self.directory}/{path}".encode()], mtime=size and THEN, size=size)))
            job.execution("kernel", 1000 * samples)
            job.sample(job.function("kernel", 1, 1), 0, samples)
            job.goodbye()
        self.ctl("stop")
        return self.read_profile(self.ctl("dump", "--layout", layout, "-o", name), name)

    def merge(self, name, *arguments):
        return self.read_profile(self.ctl("merge", *arguments, "-o", name), name)

    def lines(self, name):
        """The share of each row of top --by line."""
        return re.findall(rf"(?m)^ *([\d.]+)%.* {TITLE}:1 ", self.ctl("top", "--by", "line", name).out)

    def source(self, path, text, mtime=THEN):
        (path := self.directory / path).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        os.utime(path, (mtime, mtime))

    def texts(self, *arguments):
        """By the samples of their line."""
        return dict(re.findall(r"(?m) (\d+) +1 \| ?(.*)$", self.ctl("annotate", *arguments).out))

    def test_one_file_gets_no_id_however_it_is_spelt(self):
        profile = self.save("p", ("a/util.cuh", 3, 3000), ("b/.././a/util.cuh", 3, 1000))
        self.assertEqual({key for sample in profile for key in sample.labels if "file" in key}, {"gpu_src_file"})
        self.assertEqual(self.lines("p"), ["100.0"])

    def test_two_files_stay_apart_in_every_layout_and_view(self):
        self.source("a/util.cuh", "one")
        self.source("b/util.cuh", "two")
        for size, layout in (3, "stacks"), (0, "stacks"), (3, "source"), (3, "fleet"):
            with self.subTest(size=size, layout=layout):
                profile = self.save("p", ("a/util.cuh", size, 2000), ("b/util.cuh", size, 1000), ("a/util.cuh", size, 1000), layout=layout)
                self.assertNotIn("/", "".join(profile.comments) + "".join(value for sample in profile for value in sample.labels.values()))
                self.assertEqual(self.lines("p"), ["75.0", "25.0"])
                self.assertEqual(self.texts("p"), {"3000": "one", "1000": "two"})
                self.ctl("html", "p", "-o", "page")
                self.assertEqual(len(set(re.findall(rf'"name":"({TITLE})"', (self.directory / "page").read_text()))), 2)
                self.assertEqual(self.merge("again", "p").by("gpu_src_file"), {"util.cuh": 4000})

    def test_a_file_is_never_shown_for_its_namesake(self):
        self.save("p", ("a/util.cuh", 3, 3000), ("b/util.cuh", 5, 1000))
        self.source("checkout/x/util.cuh", "one", THEN + 1)
        self.assertEqual(self.texts("p", "--source-path", "checkout/x/util.cuh"), {"3000": "one", "1000": ""})
        self.source("checkout/y/util.cuh", "three", THEN + 1)
        self.assertEqual(self.texts("p"), {"3000": "one", "1000": "three"})

        profile = self.save("p", ("a/util.cuh", 0, 3000), ("b/util.cuh", 0, 1000))
        self.assertEqual(self.texts("p"), {"3000": "", "1000": ""})
        [chosen] = [value for value, samples in profile.by("gpu_src_file_id").items() if samples == 3000]
        self.assertEqual(self.texts("p", "--label", f"gpu_src_file_id={chosen}", "--source-path", "checkout/x/util.cuh"), {"3000": "one"})

    def test_a_merge_knows_each_file_again(self):
        self.save("a", ("a/util.cuh", 3, 5000), layout="fleet")
        self.save("b", ("b/util.cuh", 5, 1000))
        self.save("both", ("a/util.cuh", 3, 1000), ("b/util.cuh", 5, 1000))
        for layout in "stacks", "fleet":
            self.merge("two", "a", "b", "--layout", layout)
            self.assertEqual(self.lines("two"), ["83.3", "16.7"])
            for parts in ("a", "b", "both"), ("two", "both"):
                merged = self.merge("all", *parts, "--layout", layout)
                self.assertEqual(self.lines("all"), ["75.0", "25.0"])
                self.assertEqual(sum(comment.startswith("source:") for comment in merged.comments), 2)

    def test_diff_compares_each_file_with_itself(self):
        self.save("old", ("a/util.cuh", 3, 40000), ("b/util.cuh", 5, 10000))
        for files, changes in (
            ([("a/util.cuh", 5, 10000), ("b/util.cuh", 3, 20000)], {"-75.0%", "+100.0%"}),
            ([("moved/a/util.cuh", 3, 10000), ("moved/b/util.cuh", 5, 20000)], {"-75.0%", "+100.0%"}),
            ([("b/util.cuh", 5, 10000)], {"gone", "+100.0%"}),
        ):
            self.save("new", *files)
            rows = re.findall(rf"(?m)^ *(\S+) .* {TITLE}:1 in", self.ctl("diff", "--by", "line", "old", "new").out)
            self.assertEqual(set(rows), changes, files)


if __name__ == "__main__":
    tap.main()
