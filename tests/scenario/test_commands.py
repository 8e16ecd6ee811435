"""The command lines of pcsampctl and pcsampd."""

import os
import re
import socket

import tap
from pprof import Profile
from product import EXPORTER, PCSAMPCTL, PCSAMPD, ROOT
from wire import WireTest

COMMANDS = "run", "start", "stop", "dump", "health", "status", "env", "doctor", "replay", "cubin", "merge"


class Commands(WireTest):
    def test_help_and_the_man_pages_agree(self):
        helps = {"pcsampd.8": self.execute(PCSAMPD, "--help").out, "pcsampctl.1": self.ctl("--help").out}
        helps["pcsamp-exporter.8"] = self.execute(EXPORTER, "--help").out
        for command in COMMANDS:
            self.assertIn(f"\n  {command} ", helps["pcsampctl.1"])
            helps["pcsampctl.1"] += self.ctl(command, "--help").out
        for page, text in helps.items():
            manual = (ROOT / f"man/{page}.scd").read_text()
            self.assertEqual(set(re.findall(r"--[a-z][\w-]+", text)) - set(re.findall(r"--[\w-]+", manual)), set())

    def test_versions(self):
        for program in PCSAMPCTL, PCSAMPD, EXPORTER:
            self.assertRegex(self.execute(program, "--version").out, rf"^{program.name} \d+\.\d+\.\d+\n$")

    def test_wrong_usage(self):
        for arguments, why in [
            ((), "name a command"),
            (("profile",), 'no command "profile"'),
            (("run",), "usage: pcsampctl run"),
            (("run", "--record", "gpu.pb.gz", "true"), "name two files"),
            (("stop", "a", "b"), "usage: pcsampctl stop"),
            (("cubin", "remove", "a"), "usage: pcsampctl cubin add"),
            (("dump", "--json"), "--json"),
            (("dump", "-o"), "-o"),
            (("dump", "--max-pc-labels", "-1"), "--max-pc-labels takes"),
            (("start", "--period-log2", "4"), "5 to 31"),
            (("start", "--burst-percent", "101"), "1 to 100"),
            (("start", "--no-trace"), "needs -t continuous"),
            *((("start", "--duty", duty), "2s/60s") for duty in ("2s", "60s/2s", "2s/2s", "50ms/1s", "1s/25h", "1s/2s/3s", "")),
            *((("start", "--duration", time), "such as 500ms") for time in ("0", "-1s", "soon", "1y", "367d", "")),
            *((("start", "--pid", pid), "process ids") for pid in ("0", "-1", "1,x", "")),
            (("start", "--pid", ",".join(map(str, range(1, 258)))), "at most 256"),
            (("start", "--uid", "no-such-user"), "no user"),
            (("start", "--comm", "a", "--comm", "b"), "once"),
            (("start", "--delay", "1s"), "--delay"),
            (("run", "--pid", "1", "true"), "--pid"),
            (("start", "--name", "a/b"), "no capture name"),
            (("start", "--tag", "novalue"), "KEY=VALUE"),
            (("start", *(f"--tag=k{i}=v" for i in range(33))), "at most 32"),
        ]:
            refused = self.ctl(*arguments, status=2)
            self.assertEqual(refused.out, "")
            self.assertIn(why, refused.err)
        self.assertIn("at least 500ms", self.execute(PCSAMPD, "--lease-time", "1ms", status=2).err)
        self.assertIn("such as 512M", self.execute(PCSAMPD, "--max-history", "lots", status=2).err)

    def test_no_daemon_and_no_capture(self):
        self.assertRegex(self.ctl("--socket", self.socket, "status", status=1).err, "cannot reach.*start pcsampd")
        self.assertRegex(self.ctl("run", "true", env={"PCSAMP_SOCKET": self.socket}, status=1).err, "cannot reach.*unset PCSAMP_SOCKET")
        self.start_daemon()
        self.assertIn("no capture yet", self.ctl("dump", status=1).err)
        self.assertIn('no capture named "x"', self.ctl("stop", "x", status=1).err)
        self.assertEqual(os.listdir(self.directory), ["sock"])

    def test_a_captures_life(self):
        self.capture("--name", "nightly").execution("k", 5)
        self.assertIn("nightly is running", self.ctl("start", "--name", "nightly", status=2).err)
        self.assertRegex(self.ctl("status").out, r"nightly +running +not given +1 (?s:.*)4500000 job +collecting +off")
        self.ctl("stop")
        status = self.status()
        self.assertEqual((status["version"], status["captures"][0]["state"]), (1, "stopped"))
        self.assertEqual(
            [" ".join(part) for part in (status, *status["captures"], *status["processes"])],
            [
                "version release pid serialized_forbidden history_bytes cubin_bytes captures processes leases reaches_all state problems",
                "name state tier start_ns duration_ns processes refusals attaching uid standing",
                "pid uid comm host release state tier note pauses pause_ns longest_pause_ns lost_executions lost_samples",
            ],
        )
        (self.directory / "piped").write_bytes(self.ctl("dump", " nightly\r", "-o", "-", text=False).out)
        self.assertEqual(Profile(self.directory / "piped").total(), 5)

    def test_a_failed_dump_leaves_the_old_file(self):
        self.start_daemon()
        (self.directory / "gpu.pb.gz").write_text("old")
        self.ctl("dump", status=1)
        self.assertEqual((self.directory / "gpu.pb.gz").read_text(), "old")

    def test_only_a_stale_socket_is_replaced(self):
        with socket.socket(socket.AF_UNIX) as stale:
            stale.bind(self.socket)
        daemon = self.start_daemon()
        self.assertEqual(os.stat(self.socket).st_mode & 0o777, 0o666)
        self.assertIn("another daemon", self.execute(PCSAMPD, status=1).err)
        self.assertEqual(self.status()["pid"], daemon.pid)
        self.stop_daemon(daemon)
        self.assertEqual(os.listdir(self.directory), [])
        (self.directory / "sock").write_text("precious")
        self.assertIn("is no socket", self.execute(PCSAMPD, status=1).err)
        self.assertEqual((self.directory / "sock").read_text(), "precious")


if __name__ == "__main__":
    tap.main()
