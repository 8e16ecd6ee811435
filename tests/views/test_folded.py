"""folded."""

import tap
from made_profile import LAUNCH, Frame, MadeProfile, kernel
from viewing import BURST, ESTIMATED, GATHER, ViewTest, training

SEVEN, NINE = (f"[nvtx:step];main (/app/train.py:{line});[gpu:launch];" for line in (7, 9))
OLD = ";".join(GATHER)


class Folded(ViewTest):
    def folded(self, made, *options):
        return self.view("folded", made, *options).out.splitlines()

    def test_time_by_stack_with_the_preamble_apart(self):
        process = self.view("folded", training())
        self.assertEqual(process.out.splitlines(), [
            SEVEN + "[gpu:kernel:gather(int)] 60000000",
            SEVEN + "[gpu:memcpy:HtoD] 150000000",
            SEVEN + "[gpu:memset] 50000000",
            NINE + "[gpu:kernel:tiny()] 10000000",
            NINE + "[gpu:kernel:void scale<2>(float*)] 30000000",
        ])
        self.assertEqual([line.split(":")[0] for line in process.err.splitlines()], ["tier", "estimated", "estimated"])

    def test_values(self):
        for value, counts in ("samples", [600, 30]), ("not-issued", [420, 3]), ("executions", [4, 1000, 10]):
            lines = self.folded(training(), "--value", value)
            self.assertEqual([int(line.split()[-1]) for line in lines], counts)

    def test_call_sites_in_one_native_function_are_one_line(self):
        made = MadeProfile()
        for address in 1, 2:
            made.add([Frame("f()", module="/app", address=address), LAUNCH, kernel("k")], ns=address)
        self.assertEqual(self.folded(made), ["f();[gpu:launch];[gpu:kernel:k] 3"])

    def test_names_cannot_add_frames_or_lines(self):
        made = MadeProfile().add(["[nvtx:a;b 7\nc]", Frame("f", "x;y.py", 1), "", LAUNCH, kernel("k;\r")], ns=5)
        self.assertEqual(self.folded(made),
                         [r"[nvtx:a\x3bb 7\x0ac];f (x\x3by.py:1);[unnamed];[gpu:launch];[gpu:kernel:k\x3b\x0d] 5"])

    def test_traced_time_is_never_added_to_estimates(self):
        made = MadeProfile().add(GATHER, ns=5, samples=1).add(GATHER, ns=7, samples=2, **ESTIMATED)
        process = self.view("folded", made, "-o", "out", status=2)
        self.assertIn("choose with --label gpu_time=traced or --label gpu_time=sm-estimate", process.err)
        self.assertEqual([path.name for path in self.directory.iterdir()], ["p.gz"])
        self.assertEqual(self.folded(made, "--label", "gpu_time=traced"), [f"{OLD} 5"])
        self.assertEqual(self.folded(made, "--label", "gpu_time=sm-estimate"), [f"[sm-estimate];{OLD} 7"])
        self.assertEqual(self.folded(made, "--value", "samples"), [f"{OLD} 3"])

    def test_perturbed_time_and_tiers_have_their_own_roots(self):
        made = MadeProfile(gpu_pc_sampling="serialized").add(GATHER, ns=1).add(GATHER, ns=2, **BURST)
        made.add(GATHER, ns=4, gpu_serialized="unknown")
        self.assertEqual(self.folded(made), [f"{OLD} 1", f"[perhaps perturbed];{OLD} 4", f"[perturbed];{OLD} 2"])
        made.add(GATHER, ns=8, gpu_pc_sampling="off")
        self.assertEqual(self.folded(made)[:2], [f"[tier off];{OLD} 8", f"[tier serialized];{OLD} 1"])

    def test_no_stacks_is_said(self):
        process = self.view("folded", MadeProfile().add(GATHER, ns=5), "--value", "samples")
        self.assertEqual(process.out, "")
        self.assertIn("there are no stacks", process.err)


tap.main()
