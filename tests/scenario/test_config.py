"""The configuration file, its reload, and standing captures."""

import os
import re
import signal

import tap
from product import CONTINUOUS, PCSAMPCTL, PCSAMPD, ROOT, SERIALIZED
from service import ServiceTest

CLEAN = """[policy]
allowed-tiers = off, continuous
[limits]
max-user-connections = 7
[capture always]
tier = continuous
no-trace = yes
period-log2 = 20
duty = 2s/60s
tag = team=ml
tag = note="a ; b # c"
exclude-comm = nvidia-smi, dcgm*
"""
KEY = r"(?m)^([\w-]+) = (.*)$"
AS_TYPED = {
    "clean": CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "BOM": "\ufeff" + CLEAN,
    "BOM and a comment": "\ufeff# " + "long " * 200 + "\n" + CLEAN,
    "no last line end": CLEAN.rstrip(),
    "case": re.sub(r"(?m)^[\w-]+|continuous|yes|policy|capture|2s/60s", lambda word: word[0].upper(), CLEAN),
    "underscores": re.sub(KEY, lambda line: f"{line[1].replace('-', '_')}={line[2]}", CLEAN),
    "flags": CLEAN.replace("tier =", "--gpu-pc-sampling ="),
    "quotes": re.sub(r"(?m)= ([^\"\n]*)$", r'= "\1"', CLEAN).replace("always", '"always"'),
    "single quotes": CLEAN.replace("nvidia-smi, dcgm*", "'nvidia-smi', 'dcgm*'").replace("20", "'20'"),
    "comments": CLEAN.replace("\n", " # why; it's so\n"),
    "semicolons": CLEAN.replace("\n", "\t; why\n\n;\n"),
    "indented": re.sub(KEY, r"  \t\1\t=  \2  ", CLEAN),
    "all at once": "\ufeff" + re.sub(r"(?m)= ([^\"\n]*)$", r'= "\1"', CLEAN).replace("tier ", "  TIER ").replace("\n", " # c\r\n"),
}


class Config(ServiceTest):
    def check(self, text, status=2):
        self.config.write_bytes(text if isinstance(text, bytes) else text.encode())
        return self.execute(PCSAMPD, "--check-config", "--config", self.config.name, status=status).err

    def test_it_reads_the_same_as_people_type_it(self):
        for name, text in AS_TYPED.items():
            with self.subTest(name):
                self.config.write_bytes(text.encode())
                self.serve(durable=False)
                self.assertEqual([self.current(comm=comm).collects for comm in ("nvidia-smi", "dcgmi")], [False] * 2)
                job = self.current()
                self.assertEqual([job.tier, *job.settings[:-1]], [1, False, 20, 0, 0, 2000, 60000])
                job.sampler()
                job.sample(job.function("k"), 0)
                [sample] = self.dump("always")
                self.assertEqual((sample.labels["team"], sample.labels["note"]), ("ml", "a ; b # c"))
                self.assertTrue(self.status()["serialized_forbidden"])
            self.stop_daemon(self.daemon)

    def test_an_error_names_file_line_and_key(self):
        for text, message in [
            ("[limits]\n\nmax-memory = lots", "3: max-memory takes a whole size"),
            ("[limits]\nmax-memory = 12k", "2: max-memory takes a size of at least 1024k"),
            ("[retention]\nmax-disk = 4", "2: max-disk takes a whole size with its unit"),
            ("[retention]\nmax-disk = 0G", "2: max-disk takes a size of at least"),
            ("[retention]\nmax-age = 7", "2: max-age takes a time with its unit"),
            ("[retention]\nmax-age = 6M", "2: max-age takes a time with its unit"),
            ("[capture a]\ncomm = a, b", "2: comm takes one pattern"),
            ("[capture a]\nexclude-comm = a b", "2: exclude-comm takes patterns with commas"),
            ("[capture a]\ntag = gpu_x=1", "2: tag: the name gpu_x is reserved"),
            ("[limits]\r\n# c\r\nmax-conections = 5", '3: there is no key "max-conections"'),
            ("[limits]\nmax-age = 1d", r"2: max-age belongs under \[retention]"),
            ("max-age = 1d", r"1: max-age belongs under \[retention]"),
            ("[limit]", r"1: there is no section \[limit]"),
            ("[limits", "1: a section's header"),
            ("[retention]\nmax-age\n", "2: max-age has no value"),
            ("[retention]\nmax-age =\n", "2: max-age takes a time"),
            ("[retention]\nmax-age = 1d\n[retention]\nMAX_AGE = 2d", "4: MAX_AGE is already set in line 2"),
            ("[policy]\nadmin-group = no-such-group", "2: admin-group .* no group"),
            ("[policy]\nallowed-tiers = all", "2: allowed-tiers takes a list"),
            ("[capture]", "1: a capture needs a name"),
            ("[capture a b]", '1: "a b" is no capture name'),
            ("[capture a]\n[capture a]", "2: capture a is defined twice"),
            ("[capture a]\ntier = both", "2: tier: .*COLLECTION_MODE"),
            ("[capture a]\n\ntier = serialized", "3: tier: .*three ways.*acknowledge-perturbation = yes"),
            ("[capture a]\ntier = 1\n[policy]\nallowed-tiers = off", "2: tier: .* forbidden"),
            ("[capture a]\nno-trace = yes", "2: no-trace needs tier = continuous"),
            ("[capture a]\nno-trace = maybe", "2: no-trace takes yes or no"),
            ("[capture a]\nduty = 2s", "2: duty takes ON/CYCLE"),
            ("[capture a]\ntag = \u202ex", r"2: tag: .*\\xe2"),
            ("[capture a]\nexclude-uid = 5, nobody-at-all", "2: exclude-uid .* no user"),
            ("[capture a]\ncgroup = " + "x" * 300, "2: cgroup: the line has more than 197 bytes"),
            ("[limits]".encode("utf-16"), "1: this is not plain text; save the file as UTF-8"),
            ("[retention]\nmax-age\u00a0= 1d", r"2: there is a no-break space \(U\+00A0\) at byte 8; delete it"),
            ("[retention]\nmax-age = 1d\u00a0# why", "2: there is a no-break space"),
            ("\u00a0\n[limits]", "1: there is a no-break space"),
            ("[capture\u00a0a]", "1: there is a no-break space"),
            ("[capture a]\ncomm =\u00a0python", "2: there is a no-break space"),
            ("[capture a]\ncomm = python\u200b", "2: there is a zero-width space"),
            (b"[capture a]\ncomm =\xa0python", "2: there is a no-break space"),
            ("x" * 10**6, "1: the line is too long"),
        ]:
            with self.subTest(message):
                self.assertRegex(self.check(text), f"^pcsampd: pcsampd.conf:{message}")
        for path, message in ("absent", "cannot read absent"), ("/dev/zero", "not plain text"), (".", "Is a directory"):
            self.assertIn(message, self.execute(PCSAMPD, "--check-config", "--config", path, status=2).err)

    def test_a_no_break_space_may_stand_in_quotes_and_comments(self):
        self.assertEqual(self.check('[capture a] # a\u00a0b\ntag = note="a\u00a0b"\ntag = word=voil\u00e0', status=0), "")

    def test_the_shipped_file_and_the_manual_have_every_key(self):
        shipped = (ROOT / "packaging/service/pcsampd.conf").read_text()
        self.assertEqual(self.check(re.sub(r"(?m)^#(?=\S)", "", shipped), status=0), "")
        keys = re.findall(r'{"(\w+)", "([\w-]+)", (?:set|add)_', (ROOT / "daemon/config/keys.c").read_text())
        self.assertEqual({key for _, key in keys}, set(re.findall(r"\*([\w-]+)\* = ", (ROOT / "man/pcsampd.conf.5.scd").read_text())))
        self.assertEqual([key for section, key in keys if section != "capture" and f"#{key} = " not in shipped], [])

    def test_a_failed_reload_keeps_all_the_old_settings(self):
        self.serve(CLEAN)
        line = self.reload("[policy]\nallowed-tiers = serialized\nlease-time = soon", "old settings stay")
        self.assertIn("pcsampd.conf:3: lease-time", line)
        self.assertRegex(self.ctl("status").out, "problem: the old settings stay.*:3: lease-time")
        self.assertIn("forbidden", self.ctl("start", *SERIALIZED, status=2).err)
        self.assertTrue(self.current().collects)
        self.reload("")
        self.assertEqual(self.problems(), {})
        self.ctl("start", *SERIALIZED)

    def test_flags_win_also_after_a_reload(self):
        self.serve("", "--forbid-serialized")
        self.reload("[policy]\nallowed-tiers = serialized")
        self.assertIn("forbidden", self.ctl("start", *SERIALIZED, status=2).err)
        self.assertIn("forbidden", self.ctl("start", *CONTINUOUS, status=2).err)

    def test_sighup_ends_a_daemon_that_has_no_file(self):
        self.start_daemon().send_signal(signal.SIGHUP)
        self.finish(self.daemon)

    def test_a_tier_that_becomes_forbidden_ends_at_once(self):
        self.serve()
        self.ctl("start", *SERIALIZED)
        job = self.current()
        self.reload("[policy]\nallowed-tiers = continuous")
        self.assertEqual([job.await_order(), job.await_order()], [False, "off"])
        self.assertCounters(tier_refused=1, processes=1)

    def test_a_standing_capture_gives_way_records_the_gap_and_resumes(self):
        self.serve("[capture always]")
        job = self.current()
        job.until = None
        job.execution("before", 1)
        start = self.spawn(PCSAMPCTL, "start", "--name", "mine", *CONTINUOUS)
        self.assertFalse(job.await_order())
        job.execution("last moments", 10)
        job.until = 0
        self.health("always")
        self.assertEqual(job.await_order(), "continuous")
        self.assertNotIn("left out", self.finish(start).err)
        job.execution("during", 100)
        self.ctl("stop")
        self.assertEqual([job.await_order(), job.await_order()], [False, "off"])
        job.execution("after", 1000)
        profile = self.dump("always")
        self.assertEqual((profile.total(), self.dump("mine").total(), profile.anomalies), (1011, 100, []))
        self.assertRegex(profile.summary, r"1 process;.*; holds \d\d?\.\d% of .*; gave way to other captures for ")
        self.assertGreater(self.counters("always")["gave_way_ns"], 0)

    def test_one_with_the_same_settings_shares_the_process(self):
        self.serve("[capture always]")
        job = self.current()
        self.ctl("start")
        job.execution("k", 5)
        self.ctl("stop")
        self.assertEqual((self.dump().total(), self.dump("always").total(), job.inbox.empty()), (5, 5, True))

    def test_a_reload_lets_one_in_that_was_left_out(self):
        self.serve("[capture a]\ntier = continuous\n[capture b]")
        job = self.current()
        self.assertCounters("b", left_out=1, processes=0)
        self.reload("[capture a]\ntier = continuous\n[capture b]\ntier = continuous")
        job.execution("k", 5)
        self.assertEqual(self.dump("b").total(), 5)

    def test_only_the_file_ends_a_standing_capture_and_its_data_stays(self):
        self.serve("[capture always]\ntag = v=1")
        job = self.current()
        job.execution("k", 1)
        self.assertIn("standing capture", self.ctl("stop", status=2).err)
        self.assertIn("is running", self.ctl("start", "--name", "always", status=2).err)
        for text, orders in ("[capture always]\ntag = v=2", [False, "off"]), ("", [False]), ("[capture always]\ntag = v=3", ["off"]):
            self.reload(text)
            self.assertEqual([job.await_order() for _ in orders], orders)
            self.health()
            job.execution("k", 1)
            self.health()
        self.assertEqual(self.dump().by("v", value="ns"), {"1": 1, "2": 1, "3": 1})
        self.reload("[capture always]\ntag = v=3\nexclude-comm = j*")
        self.assertFalse(job.await_order())

    def test_selectors_exclusions_and_the_minimum_age(self):
        self.serve(f"[capture a]\ncomm = a\n[capture b]\ncomm = b\nexclude-uid = {os.geteuid()}\n[capture c]\ncomm = c\nmin-age = 1h")
        jobs = [self.current(comm=comm) for comm in "abcd"]
        self.assertEqual([job.collects for job in jobs], [True, False, False, False])
        self.reload("[retention]\nslice-time = 50ms\n[capture e]\ncomm = e\nmin-age = 1s")
        young = self.current(comm="e")
        self.assertFalse(young.collects)
        self.assertEqual(young.await_order(), "off")
        # The kernel knows this one's age, however new its connection is.
        self.assertTrue(self.current(comm="e", pid=os.getpid()).collects)


if __name__ == "__main__":
    tap.main()
