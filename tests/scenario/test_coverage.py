"""Coverage is reported for each process, so that a mean hides no starved one."""

import tap
import wire
from product import CONTINUOUS, SERIALIZED
from wire import Producer, WireTest

SECOND = 10**9
UNEVEN = "unevenly sampled, from train[4500001] 0.8% (35 samples) to train[4500000] 100.0% (136557 samples)"


class Coverage(WireTest):
    def begin(self, *options):
        self.start_daemon()
        self.ctl("start", *options)

    def rank(self, number, sampled, samples, attached=SECOND):
        producer = Producer(self, pid=4_500_000 + number, comm="train", minor=4)
        producer.obey()
        producer.execution("k_plain", 1000)
        if samples:
            producer.sampler()
            producer.offer(wire.cubin("basic-plain").read_bytes())
            producer.sample(producer.function("k_plain", 1, 30), 0, samples)
        producer.send(wire.TIMES, SECOND, attached, sampled, 0, 0, 0)
        producer.goodbye()

    def test_a_starved_rank_leads_the_summary(self):
        self.begin(*CONTINUOUS)
        self.rank(0, SECOND, 136_557)
        self.rank(1, 8_000_000, 35)
        self.dump()
        for source in (), ("gpu.pb.gz",):
            [line] = self.ctl("health", "--check", *source).out.splitlines()
            self.assertTrue(line.startswith(f"health: capture-1: {UNEVEN}; tier continuous, 2 processes;"), line)
            self.assertNotIn("50.4%", line)
            common = {"host": "node", "tier": "continuous", "selected_ns": SECOND, "attached_ns": SECOND, "executions": 1}
            self.assertEqual(self.health(*source)["coverage"], [
                {"process": "train[4500001]", "pid": 4500001, "sampled_ns": 8_000_000, "samples": 35, **common},
                {"process": "train[4500000]", "pid": 4500000, "sampled_ns": SECOND, "samples": 136_557, **common},
            ])

    def test_ranks_that_share_fairly_have_one_figure(self):
        self.begin(*CONTINUOUS)
        self.rank(0, 600_000_000, 600)
        self.rank(1, 400_000_000, 400)
        self.assertRegex(self.health()["summary"], "^health: capture-1: tier continuous, .*; sampled 50.0% of the time;")

    def test_a_late_attach_shows_without_sampling_too(self):
        self.begin()
        self.rank(0, 0, 0)
        self.rank(1, 0, 0, attached=SECOND // 10)
        self.assertIn(": unevenly attached, from train[4500001] 10.0% to train[4500000] 100.0%; tier off", self.health()["summary"])

    def test_a_merge_compares_the_processes_of_all_its_parts(self):
        self.start_daemon()
        for number, sampled, samples in (0, SECOND, 136_557), (1, 8_000_000, 35):
            self.ctl("start", *CONTINUOUS)
            self.rank(number, sampled, samples)
            self.ctl("stop")
            self.assertNotIn("uneven", self.ctl("dump", "-o", f"{number}.pb.gz").err)
        self.assertIn(UNEVEN, self.ctl("merge", "0.pb.gz", "1.pb.gz", "-o", "all.pb.gz").err)
        self.assertEqual([entry["samples"] for entry in self.health("all.pb.gz")["coverage"]], [35, 136_557])

    def test_a_process_without_launches_lacks_no_bursts(self):
        self.begin(*SERIALIZED)
        for pid in 4_500_000, 4_500_001:
            producer = Producer(self, pid=pid, minor=4)
            producer.obey()
            producer.send(wire.TIMES, SECOND, SECOND, 0, 0, 0, 0)
        producer.send(wire.WINDOW, wire.BURST, 0, SECOND // 20)
        producer.execution("k", 1000, start=100)
        producer.until = SECOND
        health = self.health()
        self.assertEqual([entry["sampled_ns"] > 0 for entry in health["coverage"]], [False, True])
        self.assertNotIn("uneven", health["summary"])

    def test_a_process_that_got_no_sampler_was_not_sampled_before_its_first_launch(self):
        self.begin(*CONTINUOUS)
        for number, trouble in enumerate(("sampler_denied", "sampler_busy", "sampler_failed", "lease_denied", None)):
            producer = Producer(self, pid=4_500_000 + number, minor=4)
            producer.obey()
            producer.send(wire.TIMES, SECOND, SECOND, SECOND // 4, 0, 0, 0)
            producer.send(wire.TROUBLE, trouble or "sampler_busy", "GPU 0")
        producer.sampler(0)
        self.assertEqual([entry["sampled_ns"] for entry in self.health()["coverage"]], [0] * 4 + [SECOND // 4])


if __name__ == "__main__":
    tap.main()
