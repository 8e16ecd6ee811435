"""gpu_serialized says only what the windows prove."""

import random

import tap
import wire
from product import SERIALIZED
from wire import BURST, BURST_OPEN, QUIET, WINDOW, Producer, WireTest

SEEDS = 60


def marks(profile):
    return {s.stack[-1][len("[gpu:kernel:") : -1]: s.labels["gpu_serialized"] for s in profile if s.executions}


class Windows(WireTest):
    def test_the_three_values(self):
        producer = self.capture(*SERIALIZED)
        for window in (QUIET, 0, 100), (QUIET, 100, 200), (BURST, 200, 300), (QUIET, 300, 400), (QUIET, 450, 500):
            producer.send(WINDOW, *window)
        spans = {"across-quiets": (50, 150), "into": (190, 210), "around": (150, 350), "after": (301, 400), "uncovered": (390, 460)}
        for name, (start, end) in spans.items():
            producer.execution(name, end - start, start)
        self.assertEqual(
            marks(self.dump()),
            {"across-quiets": "false", "into": "true", "around": "true", "after": "false", "uncovered": "unknown"},
        )
        self.assertCounters(windows=5, bursts=1, burst_ns=100, executions_serialized=2)

    def test_correlated_samples_outrank_a_quiet_window(self):
        producer = self.capture(*SERIALIZED)
        producer.sample(producer.function("k"), 0, correlation=5)
        producer.send(WINDOW, QUIET, 0, 100)
        producer.execution("k", 10, correlation=5)
        self.assertEqual(marks(self.dump()), {"k": "true"})

    def test_not_one_window(self):
        producer = self.capture(*SERIALIZED)
        for start in 10, 20, 30:
            producer.execution("k", 5, start)
        producer.goodbye()
        profile = self.dump()
        self.assertEqual(profile.by("gpu_serialized", value="executions"), {"unknown": 3})
        self.assertRegex(profile.anomalies[0], '"unknown" because no window arrived at all: 3 ')
        self.assertEqual(self.causes(), {"unknown_no_window": 3, "no_samples": 1})
        self.assertEqual(len(profile.warnings), 4)

    def test_a_lost_message_between_quiet_windows(self):
        producer = self.capture(*SERIALIZED)
        producer.send(WINDOW, QUIET, 0, 100)
        producer.number(WINDOW, BURST, 100, 100)
        producer.send(WINDOW, QUIET, 100, 200)
        producer.execution("across", 20, 90)
        producer.execution("within", 20, 110)
        self.assertEqual(marks(self.dump()), {"across": "unknown", "within": "false"})
        self.assertCounters(unknown_lost_messages=1, messages_lost=1)

    def test_a_burst_left_open(self):
        producer = self.capture(*SERIALIZED)
        producer.send(WINDOW, QUIET, 0, 100)
        producer.send(WINDOW, BURST_OPEN, 100, 100)
        producer.execution("k", 5, 150)
        producer.hang_up()
        self.assertEqual(marks(self.dump()), {"k": "unknown"})
        self.assertCounters(unknown_open_burst=1, not_flushed=1)

    def test_what_awaits_its_window_is_pending(self):
        producer = self.capture(*SERIALIZED)
        producer.offer(wire.cubin("basic").read_bytes())
        producer.sample(producer.function("k_plain", 1, 34), 0, 6, correlation=5)
        producer.execution("k_plain", 5, 150, correlation=5)
        self.assertEqual((profile := self.dump(), profile.anomalies), ([], []))
        self.assertCounters(executions_pending=1, samples_pending=6)
        producer.send(WINDOW, BURST, 100, 200)
        self.assertEqual(self.dump().by("gpu_pc_attrib"), {"exact": 6})
        self.assertCounters(executions_pending=0, samples_pending=0, unbalanced=0)

    def test_kernels_that_share_an_id_are_not_exact(self):
        producer = self.capture(*SERIALIZED)
        producer.sample(producer.function("a"), 0, correlation=5)
        producer.execution("a", 5, 10, correlation=5)
        producer.execution("b", 7, 20, correlation=5)
        producer.send(WINDOW, BURST, 0, 100)
        producer.goodbye()
        [sample] = self.dump().with_pc()
        self.assertEqual((sample.stack[-1], sample.ns, sample.labels["gpu_pc_attrib"]), ("[gpu:kernel:a]", 5, "kernel"))


class Story:
    """A random serialized job: its messages in a true order, and what really happened."""

    def __init__(self, dice, producer):
        self.messages, self.touched, bursts, now = [], set(), [], 0
        for number in range(dice.randint(2, 20)):
            kind, start, now = BURST if number % 3 == 1 else QUIET, now, now + dice.randint(20, 200)
            if kind == BURST:
                bursts.append((start, now))
                self.messages.append((start, WINDOW, BURST_OPEN, start, start))
            self.messages.append((now, WINDOW, kind, start, now))
        for number in range(dice.randint(1, 40)):
            name, start = f"k{number}", dice.randint(1, now - 1)
            end, correlation = dice.randint(start, min(now, start + 150)), (number - 20) % (2**32 - 1) + 1
            row = [producer.name(name), 0, 7, correlation, start, end - start]
            self.messages.append((end, wire.EXECUTIONS, 6, row))
            if any(start <= last and first <= end for first, last in bursts):
                self.touched.add(name)
                count, function = dice.randint(1, 9), producer.function(name)
                rows = [function, 0, correlation, 0, count, function, 16, correlation, 0, 7]
                self.messages.append((start - 1, wire.SAMPLES, 0, count + 7, 0, 0, 5, rows))
        self.messages.sort(key=lambda message: message[0])


class Properties(WireTest):
    def play(self, seed):
        dice = random.Random(seed)
        loss, disorder = (0, 0) if seed % 4 == 0 else (dice.choice((0, 0.1, 0.5)), dice.choice((0, 3, 100)))
        self.ctl("start", *SERIALIZED)
        producer = Producer(self)
        producer.sampler()
        story = Story(dice, producer)
        numbered = [(i + dice.uniform(0, disorder), m, producer.number(*m[1:])) for i, m in enumerate(story.messages)]
        kept = sorted(message for message in numbered if dice.random() >= loss)
        producer.socket.sendall(b"".join(message[2] for message in kept))
        producer.goodbye()
        self.ctl("stop")
        arrived = [message[1][1:] for message in kept]
        return story, arrived, not loss and not disorder

    def test_under_reordered_and_lost_messages(self):
        self.start_daemon()
        seen = set()
        for seed in range(SEEDS):
            with self.subTest(seed=seed):
                story, arrived, clean = self.play(seed)
                profile, health = self.dump(), self.health()
                warnings, anomalies = len(health["warnings"]), len(health["anomalies"])
                self.assertEqual(len(profile.err.splitlines()) - 1, warnings + anomalies)
                self.assertRegex(profile.summary, f"; 4 warnings, {anomalies} anomal(y|ies)$")
                self.assertEqual(profile.total(), sum(m[2][5] for m in arrived if m[0] == wire.EXECUTIONS))
                self.assertEqual(profile.total("samples"), sum(m[2] for m in arrived if m[0] == wire.SAMPLES))
                self.assertEqual({k for k, mark in marks(profile).items() if mark == "false"} & story.touched, set())
                unknown = sum(count for name, count in health["counters"].items() if name.startswith("unknown_"))
                self.assertEqual(profile.where(gpu_serialized="unknown").total("executions"), unknown)
                self.assertEqual(health["counters"]["unbalanced"], 0)
                if clean:
                    self.assertEqual(unknown, 0)
                    self.assertLessEqual(profile.with_pc().values("gpu_pc_attrib"), {"exact"})
                seen.update(marks(profile).values())
        self.assertEqual(seen, {"true", "false", "unknown"})


if __name__ == "__main__":
    tap.main()
