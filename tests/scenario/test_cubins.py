"""Cubins reach the store from producers, or afterwards from pcsampctl cubin add."""

import tap
import xxhash
from product import CONTINUOUS
from wire import CHUNK, CUBIN_ANSWER, OFFER, REFUSAL, Producer, WireTest, cubin

BASIC = cubin("basic").read_bytes()
CHECKSUM = xxhash.xxh3_64_intdigest(BASIC)


def cuptis_checksum(content):
    probes, value = 2 * (len(content) - 1).bit_length(), 2166136261
    for byte in (*len(content).to_bytes(8, "little"), *(content[i * len(content) // probes] for i in range(probes))):
        value = (value ^ byte) * 16777619 % 2**32
    return value


class Cubins(WireTest):
    def sampled(self, checksum, name="k_plain", symbol=34, **keywords):
        producer = self.capture(*CONTINUOUS, **keywords)
        producer.sample(producer.function(name, checksum, symbol), 0x80, 3)
        return producer

    def assertNoModule(self, why):
        profile = self.dump()
        self.assertEqual(profile.values("gpu_src_status"), {"no-module"})
        self.assertOneAnomaly(profile, f"{why}.*pcsampctl cubin add")

    def test_a_cubin_is_sent_once(self):
        self.assertTrue(self.sampled(1).offer(BASIC))
        self.health()
        second = Producer(self)
        self.assertFalse(second.offer(BASIC, 2))
        second.sampler()
        second.sample(second.function("k_plain", 2, 34), 0x80, 4)
        self.assertEqual(self.dump().by("gpu_src_line"), {"9": 7})

    def test_a_checksum_is_an_alias_within_its_connection(self):
        self.sampled(1)
        other = Producer(self, tier="1")
        other.offer(BASIC)
        self.assertNoModule("never arrived")

    def test_a_damaged_cubin(self):
        self.sampled(1).offer(BASIC[:3000])
        self.assertNoModule("pcsamp-cubin: ")

    def test_an_evicted_cubin(self):
        self.sampled(1, daemon=["--max-cubins", "1"]).offer(BASIC)
        self.assertNoModule("evicted")

    def test_a_function_that_the_cubin_lacks(self):
        self.sampled(1, symbol=33).offer(BASIC)
        self.assertNoModule("lacks the function")

    def test_bytes_that_differ_from_their_offer(self):
        producer = self.sampled(1)
        producer.send(OFFER, 0, 1, bytes(16), len(BASIC))
        producer.expect(CUBIN_ANSWER)
        producer.send(CHUNK, 0, BASIC)
        self.assertIn("differs from its offer", producer.expect(REFUSAL)[0])
        self.assertEqual(self.causes(), {"connection_broken": 1, "samples_no_module": 3})

    def test_add_to_a_job_that_has_ended(self):
        self.sampled(CHECKSUM).goodbye()
        self.ctl("stop")
        self.assertNoModule("never arrived")
        self.assertIn("for 1 process", self.ctl("cubin", "add", cubin("basic")).err)
        self.assertEqual((profile := self.dump()).by("gpu_src_line"), {"9": 3})
        self.assertEqual(profile.anomalies, [])
        self.assertIn("already", self.ctl("cubin", "add", cubin("basic")).err)

    def assertRefused(self, file, why):
        self.assertRegex(self.ctl("cubin", "add", file, status=2).err, f"was not added: .*{why}")

    def test_add_must_match_on_checksum(self):
        self.sampled(CHECKSUM + 1)
        self.assertRefused(cubin("basic"), "no sample .* has its checksum")
        self.assertNoModule("")

    def test_add_must_match_on_index(self):
        self.sampled(CHECKSUM, symbol=33)
        self.assertRefused(cubin("basic"), "not its functions' indices and names")

    def test_add_must_match_on_name(self):
        self.sampled(CHECKSUM, name="k_other")
        self.assertRefused(cubin("basic"), "not its functions' indices and names")

    def test_add_refuses_a_checksum_that_two_cubins_share(self):
        twins = [cubin(name).read_bytes() for name in ("twin-a", "twin-b")]
        [checksum] = set(map(cuptis_checksum, twins))
        producer = self.sampled(checksum, "k_twin", 11)
        for twin in twins:
            producer.offer(twin, checksum)
        self.assertRefused(cubin("twin-a"), "ambiguous")
        self.assertNoModule("share one checksum")

    def test_add_refuses_a_second_file_that_also_matches(self):
        self.sampled(cuptis_checksum(cubin("twin-a").read_bytes()), "k_twin", 11)
        self.health()
        self.ctl("cubin", "add", cubin("twin-a"))
        self.assertRefused(cubin("twin-b"), "ambiguous")
        self.assertEqual(self.dump().values("gpu_src_file"), {"twin-a.cu"})

    def test_add_refuses_what_is_no_cubin(self):
        self.start_daemon()
        file = self.directory / "file"
        file.touch()
        self.assertRefused(file, "empty")
        file.write_text("__global__ void k() {}")
        self.assertRefused(file, "cubin")
        with file.open("w") as huge:
            huge.truncate(257 << 20)
        self.assertRefused(file, "at most 256 MiB")
        self.assertIn("No such file", self.ctl("cubin", "add", "absent", status=1).err)


if __name__ == "__main__":
    tap.main()
