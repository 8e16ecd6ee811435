"""--alternate gives short kernels the lines that they have without a trace, and harms no job."""

import time

import tap
from hardware import HardwareTest, endless, report
from product import CONTINUOUS, NO_TRACE, wait_for

ALTERNATE = (*CONTINUOUS, "--alternate")


def distance(one, other):
    """The total variation distance between two profiles' shares by line."""
    a, b = (profile.of_kernel("work").by("gpu_src_file", "gpu_src_line") for profile in (one, other))
    return sum(abs(a[line] / a.total() - b[line] / b.total()) for line in a | b) / 2


class Alternate(HardwareTest):
    def capture(self, job, options, counter):
        self.ctl("start", *options, "--pid", job.pid)
        wait_for(lambda: self.counters()[counter], counter)
        time.sleep(0.3)
        self.ctl("stop")
        self.await_state(job, "dormant")
        self.assertHealthy(profile := self.dump())
        return profile

    def test_short_kernels_have_their_untraced_lines(self):
        self.start_daemon()
        for shape in ("paced", 10), ("paced", 100), ("paced", 400), ("threads",), ("graph-replays", 20), ("captures-beside-launches",):
            with self.subTest(shape):
                job = self.waiting_job(endless(), *shape, env={"CUBIN": endless("-cubin")})
                reference, traced = (self.capture(job, options, "samples_received") for options in (NO_TRACE, CONTINUOUS))
                profile = self.capture(job, ALTERNATE, "samples_superseded")
                self.release(job)
                report(f"{shape}: {distance(profile, reference):.4f}, and {distance(traced, reference):.4f} under a trace without pauses")
                self.assertLess(distance(profile, reference), 0.05)


if __name__ == "__main__":
    tap.main()
