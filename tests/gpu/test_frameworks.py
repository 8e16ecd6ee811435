"""Real frameworks give a profile with no anomaly."""

import tap
from hardware import JOBS, HardwareTest, hottest_line, planted, python_job, report
from pprof import Samples
from product import CONTINUOUS, SERIALIZED


class Frameworks(HardwareTest):
    def run_job(self, name, module, options=CONTINUOUS):
        profile = self.profile(options, *python_job(name, module))
        self.keep(profile, f"{name}-{options[1]}")
        report(profile.summary)
        self.assertEqual(profile.out, "done\n")
        self.assertHealthy(profile)
        kernels = Samples(s for s in profile if s.stack[-1].startswith("[gpu:kernel"))
        self.assertGreater(profile.with_pc().total() / kernels.where(gpu_serialized="true" if options == SERIALIZED else "false").total(), 0.5)
        return profile

    def report_labels(self, profile):
        labels = sorted({label for sample in profile for label in sample.labels})
        counts = (f"{label} {len(profile.values(label) - {None})}" for label in labels)
        report(f"{len(profile)} samples, {profile.path.stat().st_size} bytes; " + ", ".join(counts))

    def test_pytorch(self):
        profile = self.run_job("torch_train.py", "torch")
        self.report_labels(profile)
        self.assertEqual(set(profile.by("gpu_src_status")), {"no-lineinfo"})
        self.assertEqual([frame for frame in profile.system_names if ":_Z" in frame], [])
        report(f"longest kernel name: {max(map(len, profile.system_names.values()))} bytes")

    def test_pytorch_serialized(self):
        profile = self.run_job("torch_train.py", "torch", SERIALIZED)
        self.assertEqual(profile.with_pc().values("gpu_pc_attrib"), {"exact"})

    def test_triton(self):
        profile = self.run_job("triton_rows.py", "triton")
        self.report_labels(profile)
        kernel = profile.of_kernel("wobble")
        self.assertEqual(hottest_line(kernel), planted(JOBS / "triton_rows.py")["wobble"])
        self.assertEqual(len(kernel.by("gpu_module")), 3)

    def test_jax(self):
        self.run_job("jax_train.py", "jax")


if __name__ == "__main__":
    tap.main()
