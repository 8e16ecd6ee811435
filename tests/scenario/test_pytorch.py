"""The backward pass stands under its forward lines, in real builds of PyTorch from both sides of a change of layout."""

import pathlib
import re
import subprocess
import unittest

import tap
from product import EMULATED, MACHINE
from simulated import SIM_SCRIPT, SimulatedTest, pythons

MODEL = pathlib.Path(__file__).resolve().with_name("torch_model.py")


def line_of(text):
    [number] = (number for number, line in enumerate(MODEL.read_text().splitlines(), 1) if text in line)
    return number


class Kernel:
    def __init__(self, frames):
        self.stack = [frame.name for frame in frames]
        self.operation, _, told = self.stack[-1][12:-1].partition(".")
        self.told = int(told or 0)
        nodes = [at for at, name in enumerate(self.stack) if name.startswith("[backward:")]
        self.node = self.stack[nodes[-1]][10:-1] if nodes else None
        self.outer, self.inner = (frames[: nodes[-1]], frames[nodes[-1] :]) if nodes else (frames, ())
        self.line = next((frame.line for frame in reversed(self.outer) if frame.file == str(MODEL) and "dispatch" not in frame.name), None)
        self.modules = tuple(frame.name[8:-1] for frame in self.outer if frame.name.startswith("[module:"))


class Release:
    status_of_a_fork = "7"

    def setUp(self):
        super().setUp()
        self.python = pythons.CACHE / self.name / "bin/python3"
        if not (pythons.CACHE / self.name / "complete").exists():
            self.skipTest(f"no {self.name}: run packaging/install-pythons")

    def test_its_data_loader_and_its_compiler_are_known_as_causes_of_idle_time(self):
        job = MODEL.with_name("torch_waits.py")
        profile = self.profile((), self.python, job, SIM_SCRIPT)
        marks = {number: found[1] for number, line in enumerate(job.read_text().splitlines(), 1) if (found := re.search(r"  # (\w+)$", line))}
        seen = {(next((frame.line for frame in reversed(frames) if frame.file == str(job)), 0), frames[-1].name) for frames in profile.idle_frames}
        self.assertEqual({(line, f"[gpu:idle:{cause}]") for line, cause in marks.items()} - seen, set())

    def kernels(self, *scenes, **env):
        self.result = self.profile((), self.python, MODEL, SIM_SCRIPT, *scenes, env=env)
        self.assertEqual(self.result.anomalies, [])
        return list(map(Kernel, self.result.frames))

    def assertRightLines(self, kernels, *nodes):
        backward = [kernel for kernel in kernels if kernel.node]
        self.assertEqual([(k.node, k.operation, k.line, k.told) for k in backward if k.line != k.told], [])
        self.assertEqual([kernel.stack for kernel in kernels if kernel.told and not kernel.node], [])
        self.assertLessEqual(set(nodes), {kernel.node for kernel in backward})
        self.assertEqual(self.result.under("[inferred]"), [])

    def test_training(self):
        kernels = self.kernels("step(Model())", "nodes_are_freed()", "in_a_fork()")
        kernels = [kernel for kernel in kernels if "nodes_are_freed" not in kernel.stack]
        self.assertRightLines(kernels, "AddmmBackward0", "SliceBackward0", "CopySlices", "AccumulateGrad", "DoubleBackward")
        plain = subprocess.run([self.python, MODEL, SIM_SCRIPT, "step(Model())"], env=self.environment, capture_output=True, text=True, check=True)
        self.assertEqual(self.result.out.split(), [*plain.stdout.split(), "True", self.status_of_a_fork])

        path = "Model", "Sequential", "Block", "Linear"
        self.assertEqual({(k.node, k.modules) for k in kernels if k.operation in ("mm", "addmm")}, {(None, path), ("AddmmBackward0", path)})
        self.assertEqual({kernel.modules for kernel in kernels if "sigmoid" in kernel.operation}, {("Model", "Gate")})
        self.assertEqual({kernel.modules for kernel in kernels if kernel.node == "AccumulateGrad"} - {()}, {path})
        [hooked] = {(kernel.line, kernel.inner[1].name) for kernel in kernels if kernel.operation == "neg" and kernel.node}
        self.assertEqual(hooked, (line_of("requires_grad=True).exp()"), "hook"))
        self.assertEqual({kernel.stack.count("[optimizer:SGD]") for kernel in kernels if "SGD.step" in kernel.stack}, {1})
        self.assertEqual([kernel.stack for kernel in kernels if "_engine_run_backward" in kernel.stack], [])

    def test_checkpoints_and_threads(self):
        kernels = self.kernels("step(Model(), True)", "step(Model(), False)", "in_threads()", "across_threads()")
        self.assertRightLines(kernels, "CheckpointFunctionBackward", "AddmmBackward0")
        again = [kernel for kernel in kernels if kernel.node and kernel.operation == "addmm"]
        self.assertEqual({[frame.name for frame in kernel.inner].count("[module:Linear]") for kernel in again}, {1})
        self.assertGreater(len({kernel.node for kernel in again}), 1)
        self.assertIn("AddmmBackward0", {kernel.node for kernel in kernels if "across_threads" in kernel.stack})

    def test_a_renumbered_node_stands_under_the_call_of_backward(self):
        lines = {(kernel.node, kernel.line) for kernel in self.kernels("renumbered()") if kernel.node and kernel.operation.startswith(("mul", "tanh"))}
        moved = {(node, line_of("backward([*moved")) for node in ("CosBackward0", "DoubleBackward", "TanhBackward0")}
        self.assertEqual(lines, {*moved, ("ExpBackward0", line_of("keeps its number"))})
        self.assertEqual(self.result.out.split(), ["results", "True"])

    def test_a_node_from_before_the_attach_stands_under_the_call_of_backward(self):
        self.start_daemon()
        job = self.injected(self.python, MODEL, SIM_SCRIPT, "across_an_attach()", stdin=subprocess.PIPE)
        self.assertEqual(job.stdout.readline(), "ready\n")
        self.start(job)
        print(file=job.stdin, flush=True)
        self.release(job)
        callers = {kernel.node: kernel.outer[-1].name for kernel in map(Kernel, self.dump().frames) if kernel.node}
        self.assertEqual((callers["CosBackward0"], callers["SinBackward0"]), ("across_an_attach", "_engine_run_backward"))

    def assertLeftAlone(self, packages, release):
        [real] = (pythons.CACHE / self.name).glob(f"{packages}/torch")
        (copy := self.directory / "torch").mkdir()
        for entry in real.iterdir():
            if entry.name not in ("version.py", "__pycache__"):
                (copy / entry.name).symlink_to(entry)
        (copy / "version.py").write_text(re.sub(r"__version__ = .*", f"__version__ = '{release}'", (real / "version.py").read_text()))
        kernels = self.kernels("step(Model())", PYTHONPATH=self.directory, PYTHONPYCACHEPREFIX=self.directory / "cache")
        self.assertIn(f"no backward frames in 1 process (the job runs PyTorch {release}", self.result.summary)
        self.assertEqual({kernel.node for kernel in kernels}, {None})
        self.assertIn(("Model", "Gate"), {kernel.modules for kernel in kernels})


class Older(Release, SimulatedTest):
    name = "pytorch-2.12"

    def test_an_unknown_release_is_left_alone(self):
        self.assertLeftAlone("lib/python3.??/site-packages", "2.99.0")


if EMULATED:

    class Debians(Release, SimulatedTest):
        name = "pytorch-2.6"
        status_of_a_fork = "1"  # this release refuses a backward pass there

        def test_a_release_with_the_later_layout_is_left_alone(self):
            self.assertLeftAlone("usr/lib/python3/dist-packages", "2.13.0")


@unittest.skipIf(MACHINE == "aarch64", "on aarch64, the library reads PyTorch up to 2.12")
class Newer(Release, SimulatedTest):
    name = "pytorch-2.14"

    def test_a_parameter_of_two_lines_and_a_direct_call_of_the_engine(self):
        kernels = [kernel for kernel in self.kernels("used_twice()") if kernel.node]
        self.assertEqual({(k.node, k.line, "[inferred]" in k.stack) for k in kernels}, {(node, line_of("the first use"), node != "SinBackward0") for node in ("SinBackward0", "AccumulateGrad")})
        self.assertEqual({kernel.stack.count("used_twice") for kernel in kernels}, {1})

    def test_a_compiled_region_names_its_operation_and_the_models_line(self):
        kernels = self.kernels("compiled()", TORCHINDUCTOR_CACHE_DIR=self.directory / "cache", INDUCTOR_PROVENANCE="1", TORCHINDUCTOR_COMPILE_THREADS="1")
        self.assertEqual({kernel.node for kernel in kernels}, {None, "CompiledFunctionBackward"})
        self.assertCounters(self.result.path, provenance_missing=0)
        for kernel, frames in zip(kernels, self.result.frames):
            model = frames[kernel.stack.index("[op:mm]") + 1]
            self.assertEqual(model[:3], ("product", str(MODEL), line_of("return torch.mm(x, y)")))
            self.assertIn(("compiled", str(MODEL), line_of("torch.compile(product)")), [frame[:3] for frame in kernel.outer])


if __name__ == "__main__":
    tap.main()
