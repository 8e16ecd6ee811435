"""What must hold for an installed copy, however it got there."""

import os
import pathlib
import pwd
import shutil
import socket
import unittest

from product import CONTINUOUS, ROOT, ProductTest, wait_for
from simulated import PLAIN, SET_UP, SimulatedTest

RECORDING = ROOT / "examples/hotspots/h100.recording"
DEFAULT_CONFIG = ROOT / "packaging/service/pcsampd.conf"
EXPORTER_UNIT = "pcsamp-exporter.service"  # installed, and not enabled
UNITS = ["pcsampd-producers.socket", "pcsampd.service", "pcsampd.socket"]


def needs(*tools):
    missing = [tool for tool in tools if not shutil.which(tool)]
    return unittest.skipIf(missing, f"{' and '.join(missing)} is not installed")


def await_listening(daemon, path):
    def answers():
        assert daemon.poll() is None, daemon.stderr.read()
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(path)) == 0

    wait_for(answers, f"a daemon at {path}")


def moved_below(root, words):
    """A command line whose files of the service are below `root`."""
    for directory in ("/etc/pcsamp", "/opt/pcsamp", "/run/pcsamp", "/var/lib/pcsamp"):
        words = [word.replace(directory, f"{root}{directory}") for word in words]
    return words


class InstalledTest(ProductTest):
    def ordinary_user(self):
        """Hands the test's directory to a user who is not root, and returns spawn()'s options."""
        if os.geteuid() != 0:
            return {}
        user = pwd.getpwnam("nobody")
        os.chown(self.directory, user.pw_uid, user.pw_gid)
        return {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}

    def assertServesAnOrdinaryUser(self, prefix):
        user = self.ordinary_user()
        self.environment["PCSAMP_SOCKET"] = self.socket
        shutil.copyfile(RECORDING, self.directory / "recording")
        (self.directory / "recording").chmod(0o644)
        daemon = self.spawn(prefix / "bin/pcsampd", **user)
        await_listening(daemon, self.socket)

        def ctl(*arguments):
            return self.execute(prefix / "bin/pcsampctl", *arguments, **user)

        ctl("start", *CONTINUOUS, "--name", "mine")
        ctl("replay", "recording", "--name", "played", "-o", "played.pb.gz")
        profile = self.read_profile(ctl("dump", "played"))
        self.assertEqual(profile.total("executions"), 500)
        self.assertIn("33", profile.by("gpu_src_line"))
        self.assertNotEqual((self.directory / "gpu.pb.gz").stat().st_uid, 0)
        self.assertRegex(ctl("status").out, r"mine +running")
        ctl("stop", "mine")
        self.assertRegex(ctl("status").out, r"mine +stopped")
        self.stop_daemon(daemon)


class UpgradeTest(SimulatedTest):
    def assertUpgradeSparesAJob(self, library, upgrade):
        new = library.read_bytes()
        old = new + b"an older release"
        library.write_bytes(old)
        self.start_daemon()
        job = self.waiting_job(*SET_UP, env={"CUDA_INJECTION64_PATH": library, "LD_PRELOAD": library.with_name("libpcsamp-gate.so")})
        with library.open("rb") as mapped:
            inode = os.fstat(mapped.fileno()).st_ino
            self.assertRegex(pathlib.Path(f"/proc/{job.pid}/maps").read_text(), rf" {inode} +{library}\n")
            upgrade()
            self.assertTrue(mapped.read() == old, "the mapped file was rewritten")
        self.assertTrue(library.read_bytes() == new, "the library was not replaced")

        self.ctl("start", *CONTINUOUS)
        self.await_state(job, "collecting")
        self.tell(job, PLAIN)
        self.release(job)
        self.assertEqual(self.dump().total("executions"), 1)
