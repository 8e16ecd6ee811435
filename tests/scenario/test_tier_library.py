"""The library obeys the tier: counted at CUPTI's entry points and on the socket."""

import gzip
import socket

import tap
import wire
from product import ACKNOWLEDGE, CONTINUOUS, PATIENCE, SERIALIZED, TIER
from simulated import PLAIN, SET_UP, SIM_JOB, SimulatedTest
from test_tier_policy import AS_TYPED, SPELLINGS, TWO_TIERS

MODES = None, "continuous", "serialized"
EVERY_KNOB = "--period-log2", "12", "--burst-ms", "1000", "--burst-percent", "100", ACKNOWLEDGE
PC_MESSAGES = {wire.SAMPLER, wire.FUNCTION, wire.SAMPLES, wire.OFFER, wire.CHUNK, wire.WINDOW, wire.LEASE_WANTED}


class TierLibrary(SimulatedTest):
    def sampling_calls(self):
        calls = self.ledger()["calls"]
        return {name.removeprefix("cuptiPCSampling") for name in calls if "PCSampling" in name and calls[name]}

    def observe(self, *options):
        """The sampling calls that a job made, and the kinds of message that it sent."""
        profile = self.simulate(*SET_UP, f"{PLAIN} count=20 gap_us=5000", options=[*options, *EVERY_KNOB, "--record", "stream"])
        self.assertMatchesLedger(profile)
        records = wire.frames(gzip.decompress((self.directory / "stream").read_bytes())[16:])
        stream = b"".join(record[2] for record in records if record[0] == 72)
        kinds = {message[0] for message in wire.frames(stream)}
        self.assertIn(wire.EXECUTIONS, kinds)
        return self.sampling_calls(), kinds & PC_MESSAGES

    def test_off_means_off(self):
        self.assertEqual(self.observe(), (set(), set()))
        self.assertEqual(self.observe("-t", "off"), (set(), set()))

    def test_the_other_tiers_move_the_same_counters(self):
        calls = {"Enable", "GetNumStallReasons", "GetStallReasons", "SetConfigurationAttribute", "Start", "GetData", "Stop", "Disable"}
        self.assertEqual(self.observe(*CONTINUOUS), (calls, PC_MESSAGES - {wire.WINDOW}))
        self.assertEqual(self.observe(*SERIALIZED), (calls, PC_MESSAGES))

    def run_with(self, value, options):
        return self.profile(options, "env", f"{TIER}={value}", SIM_JOB, *SET_UP, PLAIN)

    def test_spellings(self):
        for value, tier in {**SPELLINGS, **AS_TYPED}.items():
            profile = self.run_with(value, [ACKNOWLEDGE])
            self.assertEqual(self.ledger()["collection_mode"], MODES[tier], value)
            self.assertNotIn("refused", "".join(profile.anomalies))

    def test_a_refused_job_runs_on_with_the_tier_off(self):
        for value in *TWO_TIERS, "fast", "off", "serialized":
            profile = self.run_with(value, CONTINUOUS)
            self.assertOneAnomaly(profile, "tier off.*COLLECTION_MODE")
            self.assertEqual(profile.by("gpu_pc_sampling", value="executions"), {"off": 1})
            self.assertEqual(self.sampling_calls(), set())

    def test_no_daemon_can_overrule_the_jobs_variable(self):
        listener = self.enterContext(socket.socket(socket.AF_UNIX))
        listener.settimeout(PATIENCE)
        listener.bind(self.socket)
        listener.listen()
        for value in "off", "both", "fast":
            job = self.injected(SIM_JOB, *SET_UP, PLAIN, env={TIER: value, "PCSAMP_SOCKET": self.socket})
            with listener.accept()[0] as connection, connection.makefile("rb") as stream:
                connection.sendall(wire.frame(wire.COLLECT, True, 1, True, 18, 0, 0, 0, 0, 1))
                [trouble] = [m for m in wire.frames(stream.read()) if m[0] == wire.TROUBLE]
            self.finish(job)
            self.assertRegex(" ".join(trouble[2:]), "^tier_refused .*COLLECTION_MODE")
            self.assertEqual((self.sampling_calls(), self.ledger()["traced"]), (set(), 1))


if __name__ == "__main__":
    tap.main()
