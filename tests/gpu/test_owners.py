"""The time of real models stands under the lines, modules and operations that cause it."""

import collections
import json
import re
import signal
import subprocess
import time

import tap
from hardware import JOBS, HardwareTest, program, python_job, report
from product import CONTINUOUS, PCSAMPCTL

MARKS = {number: found[1] for number, line in enumerate((JOBS / "torch_planted.py").read_text().splitlines(), 1) if (found := re.search(r"  # (\S+)$", line))}


def share(profile, holds, among=lambda frames: True):
    times = collections.Counter()
    for sample, frames in zip(profile, profile.frames):
        if among(frames):
            times[bool(holds(frames))] += sample.ns
    return times[True] / times.total()


def before_node(frames):
    """The frames outside the innermost autograd node; None in the forward pass."""
    nodes = [at for at, frame in enumerate(frames) if frame.name.startswith("[backward:")]
    return frames[: nodes[-1]] if nodes else None


def has_forward_line(frames):
    outer = before_node(frames)
    return outer and outer[-1].file and outer[-1].name != "_engine_run_backward"


def mark_of(frames):
    return next((MARKS[frame.line] for frame in reversed(frames) if frame.file.endswith("torch_planted.py") and frame.line in MARKS), None)


class Owners(HardwareTest):
    def profiles(self, commands, **env):
        """They import their modules together, and then take turns on the GPU."""
        signal.alarm(0)
        env["GPU_TURN"] = self.directory / "turn"
        runs = {name: self.spawn(PCSAMPCTL, "run", "-o", name, "--", *program(*command, "run"), env=env) for name, command in commands.items()}
        for name, run in runs.items():
            profile = self.read_profile(self.finish(run), name)
            self.keep(profile, name)
            self.assertEqual(profile.anomalies, [])
            yield name, profile

    def test_stock_models_have_python_lines_and_forward_lines(self):
        commands = {"llama": ("llama.py", "transformers", "eager"), "convnet": ("convnet.py", "timm"), "bert": ("bert.py", "transformers")}
        for name, profile in self.profiles(commands):
            lines = share(profile, lambda frames: any(frame.file for frame in frames))
            backward = share(profile, lambda frames: before_node(frames) is not None)
            joined = share(profile, has_forward_line, lambda frames: before_node(frames) is not None)
            report(f"{name}: {lines:.2%} has a Python line; {backward:.1%} is backward, and {joined:.2%} of that has a forward line")
            with self.subTest(name):
                self.assertGreaterEqual(lines, 0.98)
                self.assertGreater(backward, 0.4)
                self.assertGreaterEqual(joined, 0.95)

    def test_the_hottest_compiled_kernels_name_their_operations(self):
        commands = {"compiled": ("llama.py", "transformers", "default"), "flax": ("flax_attention.py", "flax")}
        for name, profile in self.profiles(commands, INDUCTOR_PROVENANCE="1", TORCH_COMPILE_CACHE_KEY_TAG="lines"):
            times, operations = collections.Counter(), collections.defaultdict(collections.Counter)
            for sample in profile:
                times[sample.stack[-1]] += sample.ns
                named = [frame for frame in sample.stack if frame.startswith(("[op:", "[optimizer:"))]
                operations[sample.stack[-1]][named[-1] if named else None] += sample.ns

            def has_model_line(frames):
                return any(re.search("modeling_llama|loss_utils|flax|optax", frame.file) for frame in frames[[f.name[:4] for f in frames].index("[op:") :])

            lines = share(profile, has_model_line, lambda frames: any(frame.name.startswith("[op:") for frame in frames))
            doubted = share(profile, lambda frames: re.search(r"\[op:\S+ \[inferred] ", " ".join(frame.name for frame in frames)))
            report(f"{name}: {lines:.1%} of the compiled time has a line of the model; {doubted:.1%} of all is inferred from its first line on")
            for kernel, total in times.most_common(5):
                report(f"{name}: {kernel[:70]} {[(operation, f'{ns / total:.0%}') for operation, ns in operations[kernel].most_common(3)]}")
                with self.subTest(name, kernel=kernel):
                    self.assertLess(operations[kernel][None], 0.05 * total)
            with self.subTest(name):
                self.assertGreater(lines, 0.9)

    def test_planted_costs_agree_with_torch_profiler(self):
        self.start_daemon()
        job = self.waiting_job(*python_job("torch_planted.py", "torch"), "eager")
        self.ctl("start")
        self.await_state(job, "collecting")
        self.ask(job)
        self.ctl("stop")
        self.await_state(job, "dormant")
        profile = self.dump()
        job.stdin.close()
        expected = json.loads(self.finish(job).out)
        ns, runs, modules = collections.Counter(), collections.Counter(), collections.Counter()
        for sample, frames in zip(profile, profile.frames):
            outer = before_node(frames)
            if mark := mark_of(outer or frames):
                phase = "backward" if outer else "forward"
                ns[f"{mark} {phase}"] += sample.ns
                runs[f"{mark} {phase}"] += sample.executions
                modules[[name for name in sample.stack if name.startswith("[module:")][-1][8:-1], phase] += sample.ns
        ratios = {key: round(ns[key] / sums["ns"], 4) for key, sums in expected.items()}
        for (module, phase), total in modules.items():
            ratios[f"{module} {phase}"] = round(total / sum(sums["ns"] for key, sums in expected.items() if re.match(f"{module}.* {phase}", key)), 4)
        report(ratios)
        self.assertEqual(dict(runs), {key: sums["runs"] for key, sums in expected.items()})
        self.assertEqual({key: ratio for key, ratio in ratios.items() if abs(ratio - 1) > 0.03}, {})

    def test_graphs_from_before_the_attach_stand_under_the_capturing_lines(self):
        self.start_daemon()
        server = self.injected(*program("decode.py", "transformers", "serve"), stdin=subprocess.PIPE)
        forked = self.waiting_job(*python_job("torch_planted.py", "torch"), "graph")
        self.assertEqual(server.stdout.readline(), "ready\n")
        for number in 1, 2, 3:
            self.ctl("start", *CONTINUOUS, "--pid", server.pid)
            self.await_state(server, "collecting")
            time.sleep(0.5)
            self.ctl("stop")
            self.await_state(server, "dormant")
            self.assertHealthy(profile := self.dump())
            owned = share(profile, lambda frames: re.search(r"replay \[gpu:graph].* decode ", " ".join(frame.name for frame in frames)))
            report(f"capture {number}: {owned:.2%} under the capturing lines")
            with self.subTest(number):
                self.assertGreaterEqual(owned, 0.98)
        self.keep(profile, "decode")
        self.release(server)

        self.ctl("start")
        self.await_state(forked, "collecting")
        self.ask(forked)
        self.release(forked)
        profile = self.dump()
        found = {(mark_of(frames), frames[-1].name) for frames in profile.frames}
        self.assertEqual({mark for mark, _ in found}, {"HtoD", "sin_kernel", "DtoD|memcpy", "Functor"})
        self.assertEqual([(mark, name) for mark, name in found if not re.search(mark, name)], [])

    def test_memory_is_flat_over_ten_thousand_steps(self):
        profile = self.profile(CONTINUOUS, *python_job("torch_planted.py", "torch"), "long")
        resident = list(map(int, profile.out.split()))
        report(f"KiB after each 1,000 steps: {resident}")
        self.assertGreater(share(profile, has_forward_line, lambda frames: before_node(frames) is not None), 0.99)
        self.assertLess(resident[-1] - resident[2], 1024)


if __name__ == "__main__":
    tap.main()
