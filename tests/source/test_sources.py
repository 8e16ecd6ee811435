"""How annotate finds, judges and shows source files."""

import os
import re

import tap
from shown import ViewTest, add, made, numbered, prose

THEN = 1767225600


def stamp(size, mtime=THEN, name="k.cu"):
    return f"source: {size} bytes, modified {mtime}, {name}"


class SourceTest(ViewTest):
    def listing(self, *options, comments=(), line=1, name="k.cu"):
        """The heading, the remarks and the text of the sampled line."""
        text = prose(self.annotate(add(made(*comments), 1000, "wait", name, line), *options))
        heading, *remarks = text.split("\n\n")[1].split("\n     OWN")[0].split("\n")
        shown = re.search(rf"1000 +{line} \| ?(.*)", text)[1]
        return heading.strip(), " ".join(remark.strip() for remark in remarks), shown


class Finding(SourceTest):
    def test_a_missing_file_keeps_its_line_numbers(self):
        self.assertEqual(self.listing(line=7), ("k.cu", "warning: Not found. Give its directory as --source-path.", ""))

    def test_source_paths_replace_the_current_directory(self):
        self.source("k.cu", "here")
        self.source("a b/deep/er/k.cu", "there")
        (self.directory / "empty").mkdir()
        self.assertEqual(self.listing("--source-path", "empty", "--source-path", "a b/"), ("a b/deep/er/k.cu", "", "there"))

    def test_a_bad_source_path_is_an_error_and_leaves_no_file(self):
        os.mkfifo(self.directory / "fifo")
        for command in "annotate", "html":
            for path, cause in ("nowhere", "No such file or directory"), ("fifo", "it is a special file"):
                run = self.view(command, add(made(), 1), "--source-path", path, "-o", "out", status=1)
                self.assertIn(f"cannot look for sources in {path}: {cause}; give --source-path a directory", run.err)
                self.assertEqual(sorted(os.listdir(self.directory)), ["fifo", "p.pb.gz"])

    def test_loops_fifos_and_version_control_are_passed_over(self):
        self.source("real/text", "linked")
        self.source(".git/k.cu", "old")
        for name in "fifo", "loop", "dangling", "folder/k.cu":
            (self.directory / name).mkdir(parents=True)
        os.mkfifo(self.directory / "fifo/k.cu")
        (self.directory / "loop/up").symlink_to("..")
        (self.directory / "loop/k.cu").symlink_to("k.cu")
        (self.directory / "dangling/k.cu").symlink_to("gone")
        (self.directory / "real/k.cu").symlink_to("text")
        self.assertEqual(self.listing(), ("real/k.cu", "", "linked"))

    def test_a_label_cannot_lead_out_of_the_source_path(self):
        self.source("private", "secret")
        self.source("src/other", "")
        for name in "../private", str(self.directory / "private"):
            self.assertEqual(self.listing("--source-path", "src", name=name)[2], "")

    def test_a_huge_file_is_not_read(self):
        self.source("k.cu", "text")
        os.truncate(self.directory / "k.cu", 1 << 36)
        self.assertRegex(self.listing()[1], "^warning: Cannot read k.cu: it is larger than 16 MiB")


class Ambiguity(SourceTest):
    def test_different_files_are_reported_and_none_is_shown(self):
        self.source("a/k.cu", "one")
        self.source("b/k.cu", "two")
        remark = "warning: The name is ambiguous: it could be a/k.cu or b/k.cu. Give the right file as --source-path."
        self.assertEqual(self.listing(), ("k.cu", remark, ""))
        self.assertEqual(self.listing("--source-path", ".", "--source-path", "b/k.cu"), ("b/k.cu", "", "two"))

    def test_a_long_list_is_cut(self):
        for number in range(6):
            self.source(f"{number}/k.cu", str(number))
        self.assertIn("be 0/k.cu or 1/k.cu or 2/k.cu or 3/k.cu or 2 more.", self.listing()[1])

    def test_identical_copies_are_one_file(self):
        for folder in "ab":
            self.source(f"{folder}/k.cu", "same")
        self.assertEqual(self.listing("--source-path", ".", "--source-path", "a"), ("a/k.cu", "", "same"))

    def test_size_and_time_settle_it_but_size_alone_does_not(self):
        self.source("a/k.cu", "longer", THEN)
        self.source("b/k.cu", "two", THEN)
        self.assertEqual(self.listing(comments=[stamp(3)]), ("b/k.cu", "", "two"))
        self.assertIn("a/k.cu or b/k.cu (of the compiled size).", self.listing(comments=[stamp(3, THEN + 1)])[1])
        self.source("c/k.cu", "owt", THEN)
        self.assertIn("could be b/k.cu (of the compiled size) or c/k.cu", self.listing(comments=[stamp(3)])[1])

    def test_compiled_files_that_share_a_name(self):
        self.source("k.cu", "one", THEN)
        for stamps in [stamp(3), stamp(9)], [stamp(3), stamp(3, 5), stamp(3)], [stamp(0, 0)] * 2:
            _, remark, text = self.listing(comments=stamps)
            self.assertEqual((remark[:54], text), ("warning: The name is ambiguous: several compiled files", ""))
            _, remark, text = self.listing("--source-path", "k.cu", comments=stamps)
            self.assertEqual((remark[-40:], text), ("Some numbers may belong to another file.", "one"))
        self.assertEqual(self.listing(comments=[stamp(3)] * 2), ("k.cu", "", "one"))


class Changes(SourceTest):
    def test_verdicts(self):
        self.source("a, b.cu", "text\n", THEN)
        for size, mtime, remark in [
            (5, THEN, "$"),
            (0, 0, "$"),
            (4, THEN, "warning: The file has changed since it was compiled, from 4 to 5 bytes"),
            (5, THEN - 1, "note: Its modification time is not the compiled file's, but its size is"),
            (0, THEN - 1, r"note: Its modification time is not the compiled file's\.$"),
        ]:
            with self.subTest(size=size, mtime=mtime):
                comments = ["source: junk", stamp(1, 1, "b.cu"), stamp(size, mtime, "a, b.cu")]
                _, remarks, text = self.listing(comments=comments, name="a, b.cu")
                self.assertRegex(remarks, f"^{remark}")
                self.assertEqual(text, "" if "warning" in remark else "text")

    def test_a_changed_file_is_shown_only_if_it_is_named(self):
        self.source("k.cu", "text\n", THEN)
        for path, shown in (".", ""), ("k.cu", "text"):
            _, remarks, text = self.listing("--source-path", path, comments=[stamp(4)])
            self.assertEqual((remarks[:29], text), ("warning: The file has changed", shown))

    def test_a_file_that_ends_too_early(self):
        self.source("k.cu", numbered(3))
        self.assertEqual(self.listing(line=3), ("k.cu", "", "line 3"))
        self.assertRegex(self.listing(line=4)[1], "^warning: The file ends before line 4")
        self.source("k.cu", "")
        self.assertRegex(self.listing()[1], "^warning: The file ends before line 1")


class Text(SourceTest):
    def test_what_a_line_may_hold(self):
        for contents, line, shown in [
            (b"\xef\xbb\xbfa\r\nb\r\n", 1, "a"),
            (b"a\r\n\r\nb", 3, "b"),
            (b"\ta\tbc\td", 1, "    a   bc  d"),
            ("é\tx".encode(), 1, "é   x"),
            (b"caf\xe9 \x00\x1b[1m\rz\xc3", 1, r"caf\xe9 \x00\x1b[1m\x0dz\xc3"),
            (b"x" * 120, 1, "x" * 120),
            ("𝑥".encode() * 1_000_000, 1, "𝑥" * 120 + "..."),
            (b"y" * 1_000_000 + b"\nnext", 2, "next"),
        ]:
            with self.subTest(shown=shown):
                self.source("k.cu", contents)
                self.assertEqual(self.listing(line=line), ("k.cu", "", shown))


if __name__ == "__main__":
    tap.main()
