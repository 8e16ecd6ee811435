"""The quick start and `meson install`."""

import ctypes
import os
import shutil
import struct

import tap
from installed import DEFAULT_CONFIG, EXPORTER_UNIT, UNITS, InstalledTest, UpgradeTest
from product import HOME, PATIENCE, ROOT

IN_MODIFY, IN_MOVED_TO, IN_CREATE, IN_DELETE = 0x2, 0x80, 0x100, 0x200


class Quickstart(InstalledTest):
    def quickstart(self, source, **env):
        self.start_daemon()
        (self.directory / "nvidia-smi").symlink_to("/bin/false")
        run = self.spawn(source / "packaging/quickstart", env={"PATH": f"{self.directory}:{os.environ['PATH']}", **env})
        self.finish(run, patience=4 * PATIENCE)  # it may build everything, beside other tests
        self.assertRegex(run.out, "Nothing is measured on this machine: this replays a recording")
        self.assertIn("hotspots.cu:33", run.out)
        self.assertEqual(self.read_profile(run).total("executions"), 500)
        (self.directory / "gpu.pb.gz").unlink()
        return run.out

    def clone(self):
        """What a clone would hold once the working tree is committed."""
        clone = self.directory / "clone"
        if not (ROOT / ".git").exists() or not shutil.which("git"):
            return shutil.copytree(ROOT, clone, ignore=lambda at, names: [n for n in names if at == str(ROOT) and n.startswith("build")])
        listed = self.execute("git", "-c", f"safe.directory={ROOT}", "-C", ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
        for name in listed.out.split("\0"):
            if (ROOT / name).is_file():
                (clone / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(ROOT / name, clone / name)
        return clone

    def test_without_a_gpu(self):
        self.quickstart(ROOT, PCSAMP_BUILD_DIR=HOME)

    def test_a_fresh_clone_without_a_toolkit_builds_and_installs(self):
        clone = self.clone()
        # The other suites run optimized code, which takes twice as long to build.
        out = self.quickstart(clone, PCSAMP_CUDA="none", CFLAGS="-O0 -g0")
        self.assertRegex(out, "Skipped libpcsamp.so(?s:.*)pip install")
        refused = self.execute(clone / "build/client/pcsampctl", "run", "true", status=1)
        self.assertIn("install a CUDA toolkit", refused.err)
        self.stop_daemon(self.daemon)

        os.umask(0o022)
        root = self.directory / "root"
        self.execute("meson", "configure", clone / "build", "--prefix=/opt/tools")
        self.execute("meson", "install", "-C", clone / "build", "--destdir", root, env={"PCSAMP_CUDA": "none"})
        shutil.rmtree(clone)
        self.assertEqual([path.name for path in root.iterdir()], ["opt"])
        self.assertEqual(list(root.rglob("systemd")), [])
        self.assertServesAnOrdinaryUser(root / "opt/tools")


class MesonInstall(UpgradeTest):
    def install(self):
        self.execute("meson", "install", "-C", HOME, "--no-rebuild", "--destdir", self.directory / "root")

    def setUp(self):
        super().setUp()
        self.install()
        (self.library,) = (self.directory / "root").rglob("libpcsamp.so")

    def test_it_installs_the_service_and_keeps_edited_settings(self):
        prefix = self.directory / "root/usr/local"
        if not prefix.exists():
            self.skipTest("the build's prefix is not the default")
        self.assertEqual(sorted(path.name for path in (prefix / "lib/systemd/system").iterdir()), [EXPORTER_UNIT, *UNITS])
        self.assertIn("\nExecStart=/usr/local/bin/pcsampd ", (prefix / "lib/systemd/system/pcsampd.service").read_text())
        for name in ("lib/sysusers.d/pcsampd.conf", "lib/tmpfiles.d/pcsampd.conf", "share/bash-completion/completions/pcsampd", "share/zsh/site-functions/_pcsampctl"):
            self.assertTrue((prefix / name).is_file(), name)

        config = self.directory / "root/etc/pcsamp/pcsampd.conf"
        self.assertEqual(config.read_text(), DEFAULT_CONFIG.read_text())
        config.write_text("# edited\n")
        self.install()
        self.assertEqual(config.read_text(), "# edited\n")

    def test_a_library_is_never_missing_or_half_written(self):
        libc = ctypes.CDLL(None)
        watch = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        self.addCleanup(os.close, watch)
        libc.inotify_add_watch(watch, bytes(self.library.parent), IN_MODIFY | IN_MOVED_TO | IN_CREATE | IN_DELETE)
        self.install()
        events, data = [], os.read(watch, 1 << 16)
        while data:
            _, mask, _, size = struct.unpack_from("iIII", data)
            events.append((data[16:16 + size].rstrip(b"\0").decode(), mask))
            data = data[16 + size:]
        names = ["libpcsamp-gate.so", "libpcsamp.so"]
        self.assertEqual(sorted(event for event in events if event[0] in names), [(name, IN_MOVED_TO) for name in names])
        self.assertEqual(sorted(path.name for path in self.library.parent.iterdir()), names)

    def test_an_upgrade_spares_a_running_job(self):
        self.assertUpgradeSparesAJob(self.library, self.install)


if __name__ == "__main__":
    tap.main()
