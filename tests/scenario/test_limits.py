"""A peer that passes a limit is refused in words, in bounded time and memory, and the others go on."""

import contextlib
import socket
import struct
import threading

import tap
import wire
from product import CONTINUOUS, wait_for
from service import ServiceTest, resident_kib
from wire import REFUSAL, Client, Peer, frame

IMPATIENT = "[limits]\npeer-timeout = 1s"


class Limits(ServiceTest):
    def serve(self, config):
        # A sanitizer keeps what is freed.
        self.environment["ASAN_OPTIONS"] = self.environment.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=1"
        super().serve(config, durable=False)
        self.ctl("start", *CONTINUOUS, "--comm", "bystander")
        self.bystander = self.current(comm="bystander")
        self.before = resident_kib(self.daemon)

    def assertOthersGoOn(self, mebibytes):
        self.assertLess(resident_kib(self.daemon) - self.before, mebibytes << 10)
        self.bystander.execution("k", 5)
        self.assertEqual(self.dump("capture-1").total(), 5)

    def test_an_array_that_claims_2_to_the_28_elements(self):
        self.serve("")
        huge = b"\xdd" + struct.pack(">I", 1 << 28)
        for body in huge + b"\x19", b"\x94\x19\x02\x06" + huge + bytes(600), b"\x91" * 100_000:
            job = self.current(comm="bystander")
            job.socket.sendall(struct.pack(">I", len(body)) + body)
            self.assertRegex(job.expect(REFUSAL)[0], "not a msgpack array|past its limit")
        self.assertOthersGoOn(8)

    def test_a_half_sent_frame_and_a_silent_peer(self):
        self.serve(IMPATIENT)
        silent, idle, job = Peer(self), Client(self), self.current()
        job.socket.sendall(frame(wire.NAME, 2, 0, "k" * 1_000_000)[:-1])
        self.assertIn("frame half sent for 1000 ms (peer-timeout)", job.expect(REFUSAL)[0])
        self.assertIn("not said HELLO", silent.receive()[1])
        self.assertEqual(idle.call(wire.STATUS)[0], 0)
        self.assertOthersGoOn(8)

    def test_a_frame_that_drips(self):
        self.serve(IMPATIENT)
        job = self.current()
        job.socket.sendall(struct.pack(">I", 1 << 20))

        def refused():
            with contextlib.suppress(OSError):
                job.socket.send(b"x")
            return not job.inbox.empty()

        wait_for(refused, "the refusal")
        self.assertIn("half sent", job.expect(REFUSAL)[0])

    def flood(self):
        """Asks without end and never reads. The thread ends when the daemon hangs up."""
        deaf = Client(self)

        def ask():
            with contextlib.suppress(OSError):
                while True:
                    deaf.socket.sendall(frame(wire.STATUS) * 1000)

        thread = threading.Thread(target=ask)
        thread.start()
        self.addCleanup(thread.join)
        self.addCleanup(deaf.socket.shutdown, socket.SHUT_RDWR)
        return thread

    def test_a_peer_that_never_reads(self):
        self.serve(IMPATIENT)
        thread, peak = self.flood(), 0
        while thread.is_alive():
            thread.join(0.02)
            peak = max(peak, resident_kib(self.daemon))
        self.assertLess(peak - self.before, 32 << 10)
        self.assertIn("has read nothing", self.problems()["connections_refused"])
        self.assertOthersGoOn(32)

    def test_ingestion_goes_on_beside_it(self):
        self.serve("[limits]\npeer-timeout = 1h")
        thread = self.flood()
        self.assertOthersGoOn(32)
        self.assertTrue(thread.is_alive())

    def test_a_slow_reader_gets_every_answer(self):
        self.serve("")
        client = Client(self)
        client.socket.sendall(frame(wire.STATUS) * 12000)
        self.assertOthersGoOn(32)
        self.assertEqual([client.receive()[0] for _ in range(24000)].count(wire.DONE), 12000)

    def test_each_kind_of_memory_counts(self):
        self.serve("[limits]\nmax-user-memory = 8M")
        self.ctl("start", *CONTINUOUS, "--comm", "job")

        def cubin(job):
            job.send(wire.OFFER, 1, 1, bytes(16), 200 << 20)
            job.expect(wire.CUBIN_ANSWER)
            for _ in range(100):
                job.send(wire.CHUNK, 1, bytes(200_000))

        def rows(job):
            job.sampler()
            function = job.function("k")
            job.send(wire.SAMPLES, 0, 0, 0, 0, 5, [cell for pc in range(100_000) for cell in (function, pc, 0, 0, 1)])

        for hoard in cubin, rows, lambda job: job.send(wire.FRAME, 10**6, 0, 1, *[job.name("n")] * 3, 0):
            job = self.current()
            with contextlib.suppress(AssertionError, ConnectionResetError):
                hoard(job)
            self.assertIn("8 MiB of the daemon's memory (max-user-memory)", job.expect(REFUSAL)[0])
        self.assertEqual(self.causes()["connection_broken"], 3)
        (self.directory / "large").write_bytes(bytes(20 << 20))
        self.assertIn("max-user-memory", self.ctl("cubin", "add", "large", status=1).err)
        self.assertOthersGoOn(256)

    def test_places_in_captures_count_too(self):
        self.serve("[limits]\nmax-user-memory = 1M")
        self.ctl("start", "--comm", "job")
        job, client = self.current(), Client(self)
        tags = [f"t{number}=1" for number in range(32)]
        for _ in range(120):
            client.call(wire.START, "", "", "", False, False, 0, 0, 0, tags, "", False, 0, 0, 0, 0, 0, 0, [], -1, "job", "")
        self.assertIn("max-user-memory", job.expect(REFUSAL)[0])

    def test_a_profile_that_does_not_fit_is_refused_in_words(self):
        self.serve("")
        self.many_samples(150_000)
        self.ctl("stop")
        self.reload("[limits]\nmax-user-memory = 1M")
        self.bystander.name("n" * 450_000)
        self.assertIn("does not fit the daemon's max-user-memory", self.ctl("dump", "--max-pc-labels", 10**6, status=2).err)

    def many_samples(self, count):
        self.ctl("start", *CONTINUOUS, "--comm", "job")
        job = self.current()
        job.sampler()
        function = job.function("k")
        job.send(wire.SAMPLES, 0, 0, 0, 0, 5, [cell for pc in range(count) for cell in (function, pc, 0, 0, 1)])

    def test_a_cubin_of_tens_of_megabytes_is_within_the_defaults(self):
        self.serve("")
        self.bystander.sampler()
        self.bystander.offer(wire.cubin("basic").read_bytes() + bytes(60 << 20))
        self.bystander.sample(self.bystander.function("k_plain", 1, 34), 0x80)
        self.assertEqual(self.dump().values("gpu_src_status"), {"resolved"})

    def test_ingestion_and_other_requests_go_on_during_a_large_dump(self):
        self.serve("")
        self.many_samples(150_000)
        client, watcher = Client(self), Client(self)
        watcher.call(wire.SYNC, "", 0)
        client.socket.sendall(wire.query(wire.DUMP, "", 10**6))
        wait_for(lambda: watcher.call(wire.STATUS)[1]["history_bytes"] > 0, "the dump to begin")
        self.bystander.execution("k", 5)
        self.assertEqual(watcher.call(wire.SYNC, "capture-1", 0)[0], 0)
        # The dump is larger than a socket's buffer, so it cannot have been delivered yet.
        size = 0
        while (answer := client.receive())[0] == wire.DATA:
            size += len(answer[2])
        self.assertGreater(size, 500_000)


if __name__ == "__main__":
    tap.main()
