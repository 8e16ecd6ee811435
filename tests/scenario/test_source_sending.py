"""The library sends the source that its sampled cubins name, and no other file."""

import contextlib
import gzip
import os
import pathlib
import shutil

import tap
import wire
from embedded import THEN, cubin_of, listed, missing, texts
from product import CONTINUOUS, wait_for
from simulated import RIGGED, SIM_JOB, SimulatedTest

TEXT = "out[i] = confidential(in[i]);"
UNSENT = "the job has not sent it"


def slowed(file, milliseconds):
    """A job that takes this long to open the file."""
    return "env", *(f"{name}={value}" for name, value in RIGGED.items()), f"RIG_SLOW_FILE={file[0]}", f"RIG_SLOW_MS={milliseconds}", SIM_JOB


class Sending(SimulatedTest):
    def setUp(self):
        super().setUp()
        (self.directory / "src").mkdir()
        self.start_daemon()

    def source(self, name, text=TEXT):
        """Returns it as a cubin would name it."""
        (path := self.directory / "src" / name).write_text(text)
        os.utime(path, (THEN, THEN))
        return path, len(text), THEN

    def script(self, *files, module="m"):
        """Samples each of the files."""
        (self.directory / module).write_bytes(cubin_of(*files))
        samples = ",".join(f"{16 * number:#x}:wait:5" for number in range(len(files)))
        return f"load {module} {module}", f"launch {module} kernel samples={samples}"

    def await_source(self, count):
        """A flush waits only so long for the files, and a loaded machine may take longer."""

        def arrived():
            profile = self.read_profile(self.ctl("dump", "--with-source", "-o", "so-far"), "so-far")
            return len(texts(profile) | missing(profile)) == count and UNSENT not in str(missing(profile)) and profile

        return wait_for(arrived, "the source")

    def collect(self, *files, **keywords):
        self.ctl("start", *CONTINUOUS)
        self.job = self.waiting_job("context 0", *self.script(*files), **keywords)
        return self.await_source(len(files))

    def run_to_the_end(self, *options):
        run = self.waiting_run((*CONTINUOUS, *options), "context 0", *self.script(self.source("k.cu")))
        self.await_source(1)
        return self.read_profile(self.release(run))

    def test_a_profile_and_a_recording_are_read_after_the_files_are_gone(self):
        profile = self.run_to_the_end("--with-source", "--record", "recording")
        self.assertEqual((texts(profile), profile.anomalies), ({"k.cu": TEXT}, []))
        shutil.rmtree(self.directory / "src")
        self.stop_daemon(self.daemon)
        self.assertEqual(listed(self.ctl("annotate", "gpu.pb.gz")), [TEXT])
        self.start_daemon()
        self.assertEqual(texts(self.read_profile(self.ctl("replay", "recording", "--with-source"))), {"k.cu": TEXT})
        self.assertEqual(texts(self.read_profile(self.ctl("replay", "recording"))), {})

    def test_neither_holds_source_unasked(self):
        self.run_to_the_end("--record", "recording")
        for name in "gpu.pb.gz", "recording":
            self.assertNotIn(b"confidential", gzip.decompress((self.directory / name).read_bytes()))
        profile = self.read_profile(self.ctl("replay", "recording", "--with-source"))
        self.assertOneAnomaly(profile, "k.cu, as the recording lacks it")

    def test_only_unchanged_source_leaves_the_job(self):
        src = self.directory / "src"
        key, size, _ = self.source("id_rsa", "private key")
        (src / "link.cu").symlink_to(key)
        (src / "alias.cu").symlink_to(self.source("target.cu")[0])
        (src / "device.cu").symlink_to("/dev/zero")
        os.mkfifo(src / "fifo.cu")
        expected = {
            self.source("good.py"): None,
            (src / "alias.cu", len(TEXT), THEN): None,
            (key, size, THEN): "no regular text file",
            (src / "link.cu", size, THEN): "no regular text file",
            (src / "device.cu", 1, THEN): "no regular text file",
            (src / "fifo.cu", 1, THEN): "no regular text file",
            self.source("binary.cu", "a\0b"): "no regular text file",
            (self.source("longer.cu")[0], 3, THEN): "changed since it was compiled",
            (self.source("later.cu")[0], len(TEXT), THEN - 1): "changed since it was compiled",
            (self.source("unstamped.cu")[0], 0, 0): "does not state its size",
            (src / "gone.cu", 1, THEN): "did not find it",
            (src / "loop.cu", 1, THEN): "could not read it",
            self.source("huge.cu", "x" * (2**20 + 1)): "larger than 1 MiB",
        }
        (src / "loop.cu").symlink_to("loop.cu")
        profile = self.collect(*expected)
        self.assertEqual(texts(profile), {"good.py": TEXT, "alias.cu": TEXT})
        for (path, _, _), why in expected.items():
            self.assertIn(why or "kept", missing(profile).get(path.name, "kept"), path.name)
        self.assertOneAnomaly(profile, r"could not put into the profile: 11: .*\.cu, as .*--source-path")
        opened = []
        for descriptor in pathlib.Path(f"/proc/{self.job.pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                opened.append(descriptor.readlink())
        self.assertEqual([path for path in opened if src in path.parents], [])

    def test_a_module_without_samples_sends_nothing(self):
        load, _ = self.script(self.source("idle.cu", "never sampled"), module="idle")
        run = self.waiting_run((*CONTINUOUS, "--with-source", "--record", "recording"), "context 0", load, "launch idle kernel")
        self.tell(run, *self.script(self.source("k.cu")))
        self.await_source(1)
        self.release(run)
        sent = gzip.decompress((self.directory / "recording").read_bytes())
        self.assertEqual((sent.count(TEXT.encode()), sent.count(b"never sampled")), (1, 0))

    def test_a_job_sends_at_most_16_mib(self):
        files = [self.source(f"{number}.cu", "x" * 2**20) for number in range(17)]
        load, _ = self.script(*files)
        self.ctl("start", *CONTINUOUS)
        self.waiting_job("context 0", load, "launch m kernel samples=0xf0:wait:5,0x100:wait:5")
        profile = self.await_source(2)
        self.assertEqual((list(texts(profile)), missing(profile)), (["15.cu"], {"16.cu": "it would take the job past 16 MiB of source"}))

    def test_a_job_can_withhold_its_source(self):
        profile = self.collect(self.source("k.cu"), env={"PCSAMP_SOURCE": "none"})
        self.assertEqual(missing(profile), {"k.cu": "the job has set PCSAMP_SOURCE"})

    def test_a_compilers_files_are_named_as_the_daemon_names_them(self):
        self.ctl("start", *CONTINUOUS)
        self.waiting_job("context 0", f"load m {wire.cubin('basic')}", "launch m _Z8k_inlinePfPKf samples=0x70:wait:5")
        profile = self.await_source(2)
        self.assertEqual(set(texts(profile) | missing(profile)), {"basic.cu", "inl.cuh"})

    def test_a_new_daemon_gets_the_source_again(self):
        self.collect(self.source("k.cu"))
        self.stop_daemon(self.daemon)
        self.start_daemon()
        self.start(self.job, *CONTINUOUS)
        wait_for(lambda: self.tell(self.job, "launch m kernel samples=0x0:wait:5") or self.counters()["samples_resolved"], "samples")
        self.assertEqual(texts(self.await_source(1)), {"k.cu": TEXT})

    def test_a_short_job_waits_for_a_slow_file(self):
        file = self.source("k.cu")
        job = *slowed(file, 300), "context 0", *self.script(file)
        wait_for(lambda: texts(self.profile((*CONTINUOUS, "--with-source"), *job)) == {"k.cu": TEXT}, "a run with its source")

    def test_a_hung_mount_holds_up_neither_the_samples_nor_the_exit(self):
        file = self.source("k.cu")
        run = self.waiting_run((*CONTINUOUS, "--with-source"), "context 0", program=slowed(file, 10**8))
        self.tell(run, *self.script(file))
        wait_for((self.directory / "slowed").exists, "the file to be opened")
        profile = self.read_profile(self.release(run))
        self.assertEqual(profile.by("gpu_src_file"), {"k.cu": 5})
        self.assertOneAnomaly(profile, f"k.cu, as {UNSENT}")

    def test_an_older_daemon_gets_none(self):
        self.ctl("start", *CONTINUOUS)
        job = self.waiting_job("context 0", *self.script(self.source("k.cu")), env=self.as_older_daemon())
        self.release(job)
        self.assertIn(UNSENT, wait_for(lambda: missing(self.dump("--with-source")), "samples")["k.cu"])

    def test_an_older_daemon_is_not_asked_for_any(self):
        for command in ("dump", "--with-source"), ("run", "--with-source", "true"):
            self.assertIn("keeps no source; upgrade pcsampd", self.ctl(*command, env=self.as_older_daemon(), status=2).err)
            (self.directory / "older").unlink()


if __name__ == "__main__":
    tap.main()
