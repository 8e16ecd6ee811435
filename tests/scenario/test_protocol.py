"""Bad input costs its sender the connection and nobody else anything; newer input is skipped."""

import random
import socket
import struct

import tap
import wire
from product import CONTINUOUS
from wire import EXECUTIONS, HELLO, NAME, REFUSAL, Client, Peer, Producer, WireTest, frame


class Protocol(WireTest):
    def test_bad_beginnings_are_answered_in_words(self):
        bystander = self.capture()
        for data, why in [
            (b"GET / HTTP/1.1\r\n", "more than 2 MiB"),
            (struct.pack(">I", 5) + b"\xdd\x10\0\0\0", "not a msgpack array"),
            (struct.pack(">I", 0), "not a msgpack array"),
            (frame(wire.STATUS), "must be HELLO"),
            (frame(HELLO, 2, {"new": "shape"}), "version 1, not 2; upgrade the daemon"),
            (frame(HELLO, 1, 9, ""), "neither producer"),
            (frame(HELLO, 1, 1, "", "pid"), "wrong type"),
        ]:
            peer = Peer(self)
            peer.socket.sendall(data)
            kind, text = peer.receive()
            self.assertEqual((kind, peer.receive()), (REFUSAL, None))
            self.assertIn(why, text)
        Peer(self).socket.sendall(frame(HELLO, 1, 2, "half")[:-2])
        bystander.execution("k", 5)
        self.assertEqual((profile := self.dump()).total(), 5)
        self.assertEqual(profile.anomalies, [])

    def test_what_came_before_a_bad_message_is_kept(self):
        self.start_daemon()
        self.ctl("start")
        faults = [
            ((NAME, 0, "again"), "defined twice"),
            ((NAME, 1 << 20, "k"), "past its limit"),
            ((NAME, 1, "k" * ((1 << 20) + 1)), "past its limit"),
            ((EXECUTIONS, 6, [0] * 7), "wrong type"),
            ((EXECUTIONS, 6, [0, 4096, 0, 0, 1, 1]), "out of range"),
            ((wire.SAMPLES, 0, 0, 0, 0, 5, []), "its tier is off"),
            ((wire.WINDOW, 1, 0, 1), "its tier is off"),
        ]
        for message, why in faults:
            producer = Producer(self)
            producer.execution("k", 1)
            producer.send(*message)
            self.assertIn(why, producer.expect(REFUSAL)[0])
        self.assertEqual(self.dump().total(), len(faults))
        self.assertEqual(self.causes(), {"connection_broken": len(faults)})

    def test_unknown_kinds_fields_and_columns_are_skipped(self):
        producer = self.capture()
        producer.send(49, {"any": [None, 1.5]})
        producer.send(NAME, 0, "k", ["more"])
        producer.send(EXECUTIONS, 7, [0, 0, 0, 0, 50, 3, 99, 0, 0, 0, 0, -10, 4, 99], "more")
        self.assertEqual((profile := self.dump()).of_kernel("k").total(), 7)
        self.assertEqual(profile.anomalies, [])
        client = Client(self)
        self.assertRegex(client.call(69)[1], "does not know this request; upgrade")
        self.assertEqual(client.call(wire.STATUS, "more")[0], 0)

    def test_a_frame_in_single_bytes(self):
        producer = self.capture()
        for byte in producer.number(EXECUTIONS, 6, [producer.name("k"), 0, 0, 0, 1, 9]):
            producer.socket.send(bytes([byte]))
        self.assertEqual(self.dump().total(), 9)

    def test_damaged_streams(self):
        self.start_daemon()
        self.ctl("start", *CONTINUOUS)
        hello = frame(HELLO, 1, 1, "", 1, "job", "node", "", "", "", False, 0, 0, wire.MINOR) + frame(wire.STATE, 1, 1, wire.COLLECTING, "", False)
        stream = b"".join([
            frame(NAME, 2, 0, "_Z1kv"),
            frame(wire.SAMPLER, 3, 0, 0, "GPU", 18, 132, 1980000, [0, wire.METRICS[0]]),
            frame(wire.FUNCTION, 4, 0, 5, 1, 0),
            frame(wire.SAMPLES, 5, 0, 9, 0, 0, 5, [0, 16, 0, 0, 9]),
            frame(EXECUTIONS, 6, 6, [0, 0, 7, 1, 10**12, 10**6]),
        ])
        dice = random.Random(1)
        for _ in range(300):
            damaged = bytearray(stream)
            for _ in range(dice.randint(1, 3)):
                damaged[dice.randrange(len(damaged))] = dice.randrange(256)
            peer = Peer(self)
            peer.socket.sendall(hello + damaged)
            peer.socket.shutdown(socket.SHUT_WR)
            while peer.receive():
                pass
            peer.reader.close()
            peer.socket.close()
        self.assertGreater(self.dump().total("samples"), 0)
        self.assertCounters(processes=300, unbalanced=0)


if __name__ == "__main__":
    tap.main()
