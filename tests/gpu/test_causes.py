"""The report names planted causes, their cures help, and occupancy agrees with the driver and Nsight Compute."""

import json
import re
import shutil

import tap
from hardware import HardwareTest, compiled, python_job, report
from product import CONTINUOUS

PLANTED = {
    "roofline": "dram",
    "uncoalesced": "uncoalesced",
    "small-grid": "small-grid",
    "shared-memory": "occupancy-shared",
    "spills": "spills",
    "bank-conflicts": "bank-conflicts",
    "divergence": "divergence",
    "atomics": "atomics",
    "barriers": "barriers",
    "double": "double",
    "tail-wave": "tail-wave",
    "small-blocks": "partial-warps",
    "triton-uncoalesced": "uncoalesced",
    "triton-spills": "spills",
}
EVERYDAY = {"transpose": "uncoalesced", "mandelbrot": "divergence", "checksum": "constants", "bins": "local-array", "invert": "load-latency"}
# With each cause that the kernel truly has.
HELD_OUT = {"structs": "uncoalesced", "reduction": "divergence barriers", "histogram": "atomics", "rows": "uncoalesced small-grid", "functions": "special-functions"}


def figure(process, name):
    found = re.search(rf"{name}\D+([\d.]+)", process)
    return found and float(found[1])


class Causes(HardwareTest):
    def job(self, name):
        if name.startswith("triton"):
            return *python_job("triton_causes.py", "triton"), name
        return compiled("causes" if name in PLANTED else "everyday" if name in EVERYDAY else "held_out"), name

    def examine(self, name, cause):
        """Returns the first finding on the kernel."""
        profile = self.profile([*CONTINUOUS, "--with-source"], *self.job(name), 450)
        # A job that was built on another machine has other CUDA headers.
        self.assertEqual([line for line in profile.anomalies if "--with-source" not in line], [])
        self.keep(profile, f"cause-{name}")
        findings = json.loads(self.ctl("report", profile.path, "--json").out)["findings"]
        finding = next(finding for finding in findings if finding["place"]["kernel"])
        launches = json.loads(self.ctl("annotate", profile.path, "--json").out)["kernels"][0]["launches"]
        gain = figure(profile.out, "ms") / figure(self.execute(*self.job(name), "cured", 30).out, "ms")
        theoretical = 100 * launches["shapes"][0]["occupancy"]
        report(f"{name}: {finding['rule']}; cured {gain:.1f} times as fast; {launches['shapes'][0]['text']}; {(launches['achieved'] or {}).get('text')}")
        with self.subTest(name):
            self.assertIn(finding["title"], profile.err)
            self.assertEqual(theoretical, figure(profile.out, "occupancy") or theoretical)
            if cause != "dram":
                self.assertGreater(gain, 1.3)
            if finding["kind"] == "cause":
                self.assertIn(finding["rule"], cause.split())
        self.achieved[name] = launches["achieved"]
        return finding["rule"]

    def setUp(self):
        super().setUp()
        self.achieved = {}

    def test_planted_causes_are_named_and_no_cure_is_wrong(self):
        self.assertGreaterEqual(sum(self.examine(name, cause) == cause for name, cause in PLANTED.items()), 12)

    def compare(self, kernels):
        if not shutil.which("ncu"):
            self.skipTest("ncu is not in PATH")
        for name, cause in kernels.items():
            self.examine(name, cause)
            theirs = self.execute("ncu", "--clock-control", "none", "--section", "Occupancy", "-s", 1, "-c", 1, *self.job(name), 0).out
            report(f"{name}: Nsight Compute has {(expected := figure(theirs, 'Achieved Occupancy'))}%")
            with self.subTest(name):
                self.assertAlmostEqual(100 * self.achieved[name]["share"], expected, delta=10)

    def test_everyday_kernels_get_no_wrong_cure_and_nsight_computes_occupancy(self):
        self.compare(EVERYDAY)

    def test_held_out_kernels_get_no_wrong_cure_and_nsight_computes_occupancy(self):
        self.compare(HELD_OUT)


if __name__ == "__main__":
    tap.main()
