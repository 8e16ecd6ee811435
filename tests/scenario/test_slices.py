"""Time is conserved to the nanosecond, wherever slices are cut, as go tool pprof reads it."""

import random
import re
import shutil

import tap
import wire
from product import CONTINUOUS
from wire import Client, Producer, WireTest

KERNELS = {"k_plain": 34, "_Z8k_inlinePfPKf": 33, "_Z8k_staticPi": 7}


class Slices(WireTest):
    def play(self, cut_chance):
        """The same job each time. Returns its profile and the sum of its executions."""
        job, cuts, total = random.Random(1), random.Random(2), 0
        self.ctl("start", *CONTINUOUS)
        producer, client = Producer(self), Client(self)
        producer.sampler()
        producer.offer(wire.cubin("basic").read_bytes())
        functions = [producer.function(name, 1, symbol) for name, symbol in KERNELS.items()]
        for _ in range(300):
            if job.random() < 0.5:
                duration = job.randint(1, 10**11)
                producer.execution(job.choice([*KERNELS, "unsampled"]), duration)
                total += duration
            else:
                producer.sample(job.choice(functions), job.randrange(20) * 16, job.randint(1, 999), job.choice((0, 2)))
            if cuts.random() < cut_chance:
                client.call(wire.HEALTH, "", 20000)
        producer.goodbye()
        self.ctl("stop")
        return self.dump(), total

    def pprof(self, *options):
        if not shutil.which("go"):
            self.skipTest("Go is not installed")
        return self.execute("go", "tool", "pprof", *options, "gpu.pb.gz", env={"GOTOOLCHAIN": "local"}).out

    def test_cuts_change_nothing(self):
        self.start_daemon()
        uncut, total = self.play(0)
        self.assertEqual(uncut.anomalies, [])
        for chance in 0.05, 0.5, 1:
            self.assertEqual(self.play(chance)[0].canonical(), uncut.canonical())
            self.assertEqual(int(re.search(r"of (\d+)ns total", self.pprof("-top", "-unit=ns"))[1]), total)

    def test_time_follows_the_samples(self):
        self.start_daemon()
        profile, _ = self.play(0.1)
        for name in "k_plain", "k_inline", "k_static":
            kernel = profile.of_kernel(name)
            for sample in kernel.with_pc():
                self.assertAlmostEqual(sample.ns, kernel.total() * sample.samples / kernel.total("samples"), delta=1)

    def test_pprof_shows_labels_and_comments(self):
        self.start_daemon()
        profile, _ = self.play(0)
        self.assertRegex(self.pprof("-tags"), r"gpu_stall: Total.*\n.*(wait|barrier)")
        self.assertIn(profile.summary, self.pprof("-comments"))

    def test_eviction_is_counted(self):
        producer = self.capture(daemon=["--max-history", "1 kB"])
        for number in range(30):
            producer.execution(f"k{number}", 1)
            if number % 10 == 9:
                self.health()
        self.assertEqual(self.dump().total("executions"), 10)
        self.assertEqual(self.causes(), {"slices_evicted": 2})
        self.assertCounters(executions_received=30, executions_dropped=20)


if __name__ == "__main__":
    tap.main()
