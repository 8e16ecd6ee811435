"""sim-job's commands, and the ledger that it leaves."""

import subprocess

import tap
from harness import BUILT, CUBIN, TIMEOUT, JobTest


class Job(JobTest):
    def stepped_job(self):
        job = subprocess.Popen(
            [BUILT / "sim-job", "-"],
            env=self.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            bufsize=1,
        )
        self.addCleanup(job.__exit__, None, None, None)
        self.addCleanup(job.kill)
        return job

    def test_ledger_counts_by_kernel_and_device_after_the_last_flush(self):
        long_name = "k" * 2000
        self.passes(
            "context 0",
            f"load m {CUBIN}",
            "launch m k_plain count=3 ns=500",
            "launch m k_plain ns=7 timestamps=reversed",
            "launch m k_plain result=1",
            "context 1",
            "launch - k_plain ns=9000000000 instant api=cuLaunchKernel site=b",
            f"graph - {long_name} count=2 replays=3 ns=10 copies",
            "use 0",
            "drop-records 1",
            "launch m k_plain ns=20",
            "capture-begin",
            "launch m k_plain",
            "capture-end",
        )
        ledger = self.ledger()
        columns = ("name", "device", "executions", "ns", "traced", "traced_ns")
        self.assertEqual(
            [tuple(kernel[column] for column in columns) for kernel in ledger["kernels"]],
            [
                ("k_plain", 0, 5, 1527, 3, 1500),
                ("k_plain", 1, 1, 9000000000, 1, 9000000000),
                (long_name, 1, 6, 60, 6, 60),
            ],
        )
        self.assertEqual((ledger["executions"], ledger["records_dropped"]), (12, 1))
        self.assertEqual((ledger["collection_mode"], ledger["period_log2"]), ("serialized", 18))
        self.assertEqual(ledger["calls"]["cuptiPCSamplingEnable"], 1)

    def test_a_failed_injection_is_silent_and_loads_no_cupti(self):
        self.env["CUDA_INJECTION64_PATH"] = str(self.dir / "none")
        output = self.passes("context 0", "launch - k")
        ledger = self.ledger()
        self.assertEqual((output, ledger["executions"], ledger["traced"]), ("", 1, 0))
        self.assertEqual((ledger["cupti_loaded"], ledger["cupti_path"]), ([], None))
        self.assertEqual(set(ledger["calls"].values()), {0})

    def test_cupti_is_not_on_the_search_path(self):
        # This fails, or else finds an installed toolkit's, which the ledger never hears of.
        job = self.job("dlopen libcupti.so.13", f"ledger {self.dir}/now.json", "_exit 0")
        if job.returncode == 0:
            self.assertEqual(self.ledger("now.json")["cupti_loaded"], [])
        else:
            self.assertIn("libcupti.so.13: cannot open", job.stderr)

    def test_the_ledger_names_the_copy_that_was_called(self):
        own, copy = f"{BUILT}/cupti/libcupti.so.13", self.copy_of_cupti()
        self.passes(f"dlopen {own}", "context 0", "launch - k", INJECTOR_CUPTI_DIR=str(copy))
        ledger = self.ledger()
        self.assertEqual(ledger["cupti_loaded"], [own, f"{copy}/libcupti.so.13"])
        self.assertEqual((ledger["cupti_path"], ledger["traced"]), (f"{copy}/libcupti.so.13", 1))

    def test_only_the_job_itself_writes_a_ledger(self):
        self.env["SIM_LEDGER"] = str(self.dir / "%p.json")
        self.assertEqual(self.job("_exit 4").returncode, 4)
        job = self.stepped_job()
        job.communicate("fork-exit\nexit 3\n", timeout=TIMEOUT)
        self.assertEqual(job.returncode, 3)
        self.assertEqual([path.name for path in self.dir.iterdir()], [f"{job.pid}.json"])

    def test_jobs_share_each_gpus_sampler(self):
        holder = self.stepped_job()
        holder.stdin.write("context 0\nsay holding it\n")
        self.assertEqual(holder.stdout.readline(), "holding it\n")
        self.assertEqual(self.passes("context 0"), "disable: 999\n")
        self.assertEqual(self.passes("context 1"), "disable: 0\n")
        holder.stdin.write("sync\n")
        self.assertEqual(holder.stdout.readline(), "disable: 0\n")
        self.assertEqual(self.passes("context 0"), "disable: 0\n")

    def test_one_subscriber_at_a_time(self):
        self.assertEqual(self.passes("subscribe", "init"), "subscribe: 0\nrefused: 39\n")
        self.assertEqual(self.passes("subscribe", "unsubscribe", "init"), "subscribe: 0\n")
        self.assertEqual(
            self.passes("context 0", "subscribe", "sync", "subscribe"),
            "subscribe: 39\ndisable: 0\nsubscribe: 0\n",
        )

    def test_mistakes_in_a_test_are_refused(self):
        for command in (
            "lanuch - k",
            "launch nosuch k",
            "launch - k count=x",
            "launch - k api=cuGraphLaunch",
            "launch - k samples=0x0:nosuch:1",
            "launch - k samples=0x0:wait:1:2",
            "sync now",
            "use 1",
        ):
            with self.subTest(command):
                self.assertEqual(self.job("context 0", command).returncode, 2)
        self.assertEqual(self.job("init", SIM_FAIL="cuptiNoSuch:1").returncode, 2)


if __name__ == "__main__":
    tap.main()
