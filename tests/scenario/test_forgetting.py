"""No capture goes without a word."""

import tap
import wire
from product import wait_for
from service import ServiceTest

NAMED_KEPT = 1024


class Forgetting(ServiceTest):
    def names(self):
        return [capture["name"] for capture in self.status()["captures"]]

    def test_a_named_capture_is_announced_before_it_goes(self):
        self.serve(durable=False)
        self.ctl("start", "--name", "long")
        client = wire.Client(self)
        for number in range(NAMED_KEPT - 1):
            _, started = client.call(wire.START, f"n{number}", "", "", False, False, 0, 0, 0, [], "", False, 0, 0)
            self.assertEqual(started["notice"], "")
            client.stop()
        self.assertRegex(self.ctl("start", "--name", "new").err, "capture n0 will be forgotten .* last 1024 .* dump it before")
        self.assertIn("capture n1 will be forgotten", self.ctl("run", "--name", "newer", "true").err)
        self.assertNotIn("forgotten", self.ctl("run", "true").err)
        self.ctl("dump", "n0")
        for name in "new", "long":
            self.ctl("stop", name)
        wait_for(lambda: "n1" not in self.names(), "the second to go")
        self.assertEqual(self.names()[:2], ["long", "n2"])
        self.assertIn("capture n0 was forgotten", self.await_line("forgotten"))
        self.assertRegex(self.ctl("dump", "n0", status=1).err, "capture n0 was forgotten at 20.* last 1024 .* raise max-stopped-captures")

    def test_a_request_for_an_unnamed_one_is_told_also_after_a_restart(self):
        self.serve("[limits]\nmax-stopped-captures = 1\n")
        for _ in range(2):
            self.ctl("start")
            self.ctl("stop")
        wait_for(lambda: self.names() == ["capture-2"], self.names)
        self.restart()
        for command in "dump", "health", "stop":
            self.assertRegex(self.ctl(command, "capture-1", status=1).err, "capture capture-1 was forgotten at .* give a capture a --name")
        self.assertIn('there is no capture named "capture-3"', self.ctl("dump", "capture-3", status=1).err)

    def test_one_that_has_expired(self):
        self.serve("[retention]\nmax-age = 1s\nslice-time = 50ms\n")
        self.ctl("start", "--name", "old")
        self.ctl("stop")
        self.assertIn("capture old was forgotten", self.await_line("forgotten"))
        for name in ["old"], []:
            self.assertRegex(self.ctl("dump", *name, status=1).err, "capture old was forgotten at .* older than max-age")


if __name__ == "__main__":
    tap.main()
