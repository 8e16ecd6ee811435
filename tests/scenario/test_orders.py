"""Which processes a capture selects, and how their data is kept apart from that of earlier captures."""

import os
import pathlib
import pwd
import socket

import tap
import wire
from product import CONTINUOUS, PATIENCE, PCSAMPCTL
from wire import COLLECT, COLLECTING, STATE, Producer, WireTest


class Orders(WireTest):
    def selected(self, *selector):
        self.ctl("start", *selector)
        pids = [process["pid"] for process in self.status()["processes"] if process["state"] == "collecting"]
        self.ctl("stop")
        return pids

    def test_selectors(self):
        self.start_daemon()
        own, a, b = os.getpid(), 4_500_001, 4_500_002
        for pid, comm in (own, "python3"), (a, "train"), (b, "a-long-command-"):
            Producer(self, pid=pid, comm=comm, late=True)
        cgroup = max((line.split(":", 2)[2] for line in pathlib.Path("/proc/self/cgroup").read_text().splitlines()), key=len)
        for selector, pids in [
            ((), [own, a, b]),
            (("--pid", a), [a]),
            (("--pid", f" {a},\r\n{b} ", "--pid", own), [own, a, b]),
            (("--comm", "'python*'"), [own]),
            (("--comm", "a-long-command-name"), [b]),
            (("--comm", "t?ain", "--pid", b), []),
            (("--uid", os.getuid()), [own, a, b]),
            (("--uid", pwd.getpwuid(os.getuid()).pw_name), [own, a, b]),
            (("--uid", os.getuid() + 1), []),
            (("--cgroup", cgroup), [own]),
            (("--cgroup", f"/sys/fs/cgroup{cgroup}/"), [own]),
            (("--cgroup", "/no/such*"), []),
        ]:
            self.assertEqual(self.selected(*selector), pids, selector)

    def test_a_selector_also_takes_later_processes_and_says_when_it_has_none(self):
        self.start_daemon()
        self.assertRegex(self.ctl("start", "--comm", "later").err, "no such process is connected yet.*pcsampctl env")
        self.assertEqual([Producer(self, comm=comm).collects for comm in ("other", "later")], [False, True])

    def test_a_library_that_cannot_attach_late(self):
        self.start_daemon()
        Producer(self)
        self.assertIn("is left out", self.ctl("start").err)
        self.assertEqual(self.causes(), {"already_running": 1})

    def test_data_counts_only_after_its_order_is_acknowledged(self):
        producer = self.capture(obeys=False, late=True)
        producer.execution("k", 1)
        producer.send(STATE, producer.settings[-1], COLLECTING, "\x1b[2J", False)
        producer.execution("k", 20)
        self.assertEqual(self.dump().total(), 20)
        self.assertIn("\\x1b[2J", self.ctl("status").out)

    def test_pauses_add_up_and_the_longest_is_a_maximum(self):
        self.start_daemon()
        self.ctl("start", *CONTINUOUS)
        for longest in 30, 50:
            producer = Producer(self)
            producer.send(wire.TIMES, 1000, 500, 250, 2, 60, longest)
            producer.send(wire.TIMES, 1000, 500, 250, 1, 10, 10)
        self.assertCounters(selected_ns=4000, attached_ns=2000, sampled_ns=1000, pauses=6, pause_ns=140, longest_pause_ns=50)
        self.assertIn("; attached 50.0% and sampled 25.0% of the time; 0 warnings", self.dump().summary)
        producer.send(wire.TIMES, 0, 0, 0, 1, 2 * 10**9, 2 * 10**9)
        self.assertIn("; 7 pauses (2.00 s in all, longest 2.00 s);", self.dump().summary)

    def test_a_capture_that_starts_while_another_stops_gets_the_process_afterwards(self):
        producer = self.capture("--name", "a", late=True)
        producer.until = None
        stop = self.spawn(PCSAMPCTL, "stop")
        self.assertFalse(producer.expect(COLLECT)[0])
        producer.execution("k", 1)
        self.assertEqual(self.ctl("start", "--name", "b", *CONTINUOUS).err, "")
        self.assertEqual(producer.expect(COLLECT)[:2], [True, 1])
        producer.until = 0
        producer.execution("k", 20)
        self.finish(stop)
        self.assertEqual([self.dump(name).total() for name in "ab"], [1, 20])

    def test_a_daemon_that_is_too_old_is_sent_no_request(self):
        listener = self.enterContext(socket.socket(socket.AF_UNIX))
        listener.settimeout(PATIENCE)
        listener.bind(self.socket)
        listener.listen()
        for minor in (), (3,):
            client = self.spawn(PCSAMPCTL, "--socket", self.socket, "start", "--pid", "1")
            with listener.accept()[0] as connection, connection.makefile("rb") as stream:
                connection.sendall(wire.frame(wire.WELCOME, 1, "0.1.0", *minor))
                self.assertEqual([message[0] for message in wire.frames(stream.read())], [wire.HELLO])
            self.assertIn("too old for this program; upgrade pcsampd", self.finish(client, 1).err)

    def test_a_loss_under_an_earlier_order_is_not_charged_to_this_capture(self):
        producer = self.capture(obeys=False, late=True)
        producer.send(wire.COUNTER, "queue_executions", 7)
        producer.send(STATE, producer.settings[-1], COLLECTING, "", False)
        producer.send(wire.COUNTER, "queue_executions", 2)
        self.assertCounters(queue_executions=2)


if __name__ == "__main__":
    tap.main()
