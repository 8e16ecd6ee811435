"""The daemon decides the tier, whatever a client or a producer does."""

import tap
from product import ACKNOWLEDGE, CONTINUOUS, NO_TRACE, SERIALIZED, TIER
from wire import COLLECT, LEASE_ANSWER, LEASE_RETURNED, LEASE_WANTED, Client, Producer, WireTest

TIERS = "off", "continuous", "serialized"
SPELLINGS = {"off": 0, "0": 0, "continuous": 1, "1": 1, "serialized": 2, "2": 2}
AS_TYPED = {" Continuous\r": 1, '"SERIALIZED"': 2, "\ufeffoff": 0, "1,continuous + 1;": 1}
TWO_TIERS = "continuous,serialized", "serialized,continuous", "off,1", "1 off", "both"
PERTURBATIONS = "inflated.*can hang.*off-CPU samples.*CUDA graphs"

# A flag, a variable, and what the refusal says.
REFUSALS = [
    *((value, "", "two tiers") for value in TWO_TIERS),
    *(("", value, "two tiers") for value in TWO_TIERS),
    ("continuous", "serialized", "says continuous, but .* says serialized"),
    ("off", "1", "says off, but .* says continuous"),
    ("continuous", "off", "says continuous, but .* says off"),
    ("fast", "", "is no tier"),
    ("", "continuous,3", "is no tier"),
]


class TierPolicy(WireTest):
    def test_client_and_daemon_accept_the_same_spellings(self):
        self.start_daemon()
        for value, tier in {**SPELLINGS, **AS_TYPED}.items():
            self.ctl("start", "--gpu-pc-sampling", value, ACKNOWLEDGE)
            self.ctl("start", ACKNOWLEDGE, env={TIER: value})
            Client(self).start(flag=value, acknowledged=True)
            self.assertEqual([c["tier"] for c in self.status()["captures"][-3:]], [TIERS[tier]] * 3)

    def test_the_client_refuses(self):
        for flag, variable, why in REFUSALS:
            for command in ["start"], ["run", "touch", "ran"]:
                refused = self.ctl(command[0], "-t", flag, ACKNOWLEDGE, *command[1:], env={TIER: variable}, status=2)
                self.assertRegex(refused.err, f"{why}.*COLLECTION_MODE")
        self.assertIn("two tiers", self.ctl("start", "-t", "off", "-t", "1", status=2).err)
        self.assertRegex(self.ctl("start", "-t", "2", status=2).err, f"{PERTURBATIONS}.*{ACKNOWLEDGE}")
        self.assertEqual(list(self.directory.iterdir()), [])

    def test_a_client_that_skips_its_checks_gets_the_same_refusals(self):
        self.start_daemon()
        for request, why in [
            *(((flag, variable, True), f"{why}.*COLLECTION_MODE") for flag, variable, why in REFUSALS),
            (("serialized",), PERTURBATIONS),
            (("", "2"), PERTURBATIONS),
            (("2", "", True, True), "--no-trace needs -t continuous"),
            (("1", "", False, False, 32), "--period-log2 takes"),
        ]:
            status, message = Client(self).start(*request)
            self.assertEqual(status, 2, request)
            self.assertRegex(message, why)
        self.assertEqual(self.status()["captures"], [])
        self.assertFalse(Producer(self).collects)

    def test_the_table(self):
        self.start_daemon()
        for options, variable, tier, refusal in [
            ((), "", "off", None),
            ((), " \r", "off", None),
            (CONTINUOUS, "", "continuous", None),
            (CONTINUOUS, "1", "continuous", None),
            (SERIALIZED, "2", "serialized", None),
            ((), "continuous", "continuous", None),
            ((ACKNOWLEDGE,), "serialized", "serialized", None),
            (CONTINUOUS, "off", "off", "says continuous, but .* says off.*COLLECTION_MODE"),
            (SERIALIZED, "1", "off", "says serialized, but .* says continuous"),
            (("-t", "off"), "1", "off", "says off, but .* says continuous"),
            (CONTINUOUS, "both", "off", "two tiers.*COLLECTION_MODE"),
            ((), "fast", "off", "is no tier.*COLLECTION_MODE"),
            ((), "serialized", "off", PERTURBATIONS),
        ]:
            with self.subTest(options=options, variable=variable):
                self.ctl("start", *options)
                producer = Producer(self, tier=variable)
                self.assertEqual((producer.collects, TIERS[producer.tier]), (True, tier))
                producer.execution("k", 5)
                producer.goodbye()
                self.ctl("stop")
                profile = self.dump()
                self.assertEqual(profile.values("gpu_pc_sampling"), {tier})
                self.assertIn(f"tier {tier},", profile.summary)
                self.assertCounters(tier_refused=bool(refusal))
                if refusal:
                    self.assertOneAnomaly(profile, rf"job\[4500000\].*{refusal}")

    def test_an_administrator_forbids_serialized(self):
        producer = self.capture(ACKNOWLEDGE, daemon=["--forbid-serialized"], tier="serialized")
        self.assertEqual(producer.tier, 0)
        self.assertOneAnomaly(self.dump(), "forbidden")
        self.assertIn("forbidden", self.ctl("start", *SERIALIZED, status=2).err)

    def test_a_second_capture_cannot_change_a_process(self):
        producer = self.capture(*CONTINUOUS, "--name", "first")
        for options in SERIALIZED, (*CONTINUOUS, "--period-log2", "16"), NO_TRACE, ():
            self.assertIn("capture first holds it", self.ctl("start", *options).err)
            producer.execution("k", 5)
            self.assertEqual(self.causes(), {"left_out": 1})
            self.assertOneAnomaly(profile := self.dump(), "capture first holds it")
            self.assertEqual(profile, [])
            self.ctl("stop")
        self.assertTrue(producer.inbox.empty())
        self.assertEqual(self.dump("first").total(), 20)

    def test_captures_overlap_and_none_resets_another(self):
        producer = self.capture("--name", "a", late=True)
        producer.execution("k", 1)
        self.health()
        self.ctl("start", "--name", "b")
        producer.execution("k", 20)
        self.ctl("stop", "a")
        producer.execution("k", 300)
        self.assertTrue(producer.inbox.empty())
        self.ctl("stop", "b")
        self.assertFalse(producer.expect(COLLECT)[0])
        self.assertEqual([self.dump(name).total() for name in "ab"], [21, 320])

    def test_leases(self):
        def answer(producer, question):
            while (fields := producer.expect(LEASE_ANSWER))[0] != question:
                pass
            return fields[1]

        def granted(producer, question, gpu=b"a"):
            producer.send(LEASE_WANTED, question, gpu * 16, False)
            return answer(producer, question)

        first = self.capture(*CONTINUOUS)
        second = Producer(self)
        self.assertEqual([granted(first, 1), granted(first, 2), granted(second, 3)], [True, True, False])
        self.assertTrue(granted(second, 4, b"b"))
        first.send(LEASE_RETURNED, b"a" * 16)
        self.assertFalse(granted(first, 5, b"b"))
        self.assertTrue(answer(second, 3))


if __name__ == "__main__":
    tap.main()
