"""Compiled kernels name the operations and the lines that they were made from."""

import json
import pickle
import subprocess

import tap
from simulated import SIM_JOB, SIM_SCRIPT, SimulatedTest

KEY = "c" + "a2" * 25 + "z"
WRAPPER = """
import ctypes, sys, types
run = ctypes.CDLL(sys.argv[1]).sim_command
kernel = types.SimpleNamespace(run=run)
extern_kernels = types.SimpleNamespace(mm=run)
def call():
    # Topologically Sorted Source Nodes: [x, y], Original ATen: [aten.view, aten.add, aten.t, aten.pow.Tensor_Scalar, aten.add]
    # [Provenance debug handles] triton_fused_0:1
    stream0 = 0
    kernel.run(b"launch - fused")
    kernel.run(b"launch - uncommented")
    # Topologically Sorted Source Nodes: [z], Original ATen: [aten._to_copy, aten.mm]
    # [Provenance debug handles] extern_kernels.mm:2
    extern_kernels.mm(b"launch - library")
    # Topologically Sorted Source Nodes: [v], Original ATen: [aten.view, aten.permute]
    run(b"launch - other")
    kernel.run(b"launch - views")
run(b"context 0")
print("ready", flush=True)
for _ in sys.stdin:
    exec(compile("def forward(): call()\\nforward()", sys.argv[2], "exec"))
    print("done", flush=True)
"""


MODEL = """def forward():
    y = {"a": ["\\n"]}  # é
    return norm(y)
def norm(y):
    y = y + 1
    return square(y)
class Other:
    def forward():
        return y
"""


def traceback(path, *frames):
    return "".join(f'  File "{path}", line {line}, in {name}\n    {MODEL.splitlines()[line - 1].strip()}\n' for name, line in frames)


def below(profile, start):
    """By kernel: its frames after the last one whose name has `start`, with their lines."""
    found = {}
    for frames in profile.frames:
        at = max(index for index, frame in enumerate(frames) if start in frame.name)
        found[frames[-1].name[12:-1]] = [f"{frame.name}:{frame.line}" if frame.file else frame.name for frame in frames[at + 1 : -2]]
    return found


class Inductor(SimulatedTest):
    def job(self, code=WRAPPER, older_daemon=False):
        (self.directory / "a2").mkdir()
        (wrapper := self.directory / f"a2/{KEY}.py").write_text(code)
        self.start_daemon()
        python = self.python_job()
        env = {"PCSAMP_STACKS": "python", **(self.as_older_daemon() if older_daemon else {})}
        job = self.injected(python, wrapper, SIM_SCRIPT, self.directory / "model.py", stdin=subprocess.PIPE, env=env)
        self.assertEqual(job.stdout.readline(), "ready\n")
        return job, wrapper

    def capture(self, job):
        self.start(job)
        print(file=job.stdin, flush=True)
        self.assertEqual(job.stdout.readline(), "done\n")
        self.ctl("stop")
        self.await_state(job, "dormant")
        self.assertEqual((profile := self.dump()).anomalies, [])
        return below(profile, "call")

    def cache(self, name, key, tracebacks):
        (folder := self.directory / "fxgraph/ab" / name).mkdir(parents=True)
        (folder / "entry").write_bytes(pickle.dumps([key, json.dumps({"kernel:1": ["node"]}), json.dumps(tracebacks), "]}"]))

    def test_operations_from_the_wrappers_comments(self):
        job, wrapper = self.job()
        expected = {"fused": ["[op:add+pow]"], "uncommented": [], "library": ["[op:mm]"], "other": [], "views": ["[op:view+permute]"]}
        self.assertEqual(self.capture(job), expected)
        for remove in False, True:
            self.stop_daemon(self.daemon)
            self.start_daemon()
            if remove:
                wrapper.unlink()
            self.await_state(job, "dormant")
            self.assertEqual(self.capture(job), dict.fromkeys(expected, []) if remove else expected)
        self.release(job)

    def test_each_capture_of_code_without_provenance_gives_the_cure(self):
        job, _ = self.job(WRAPPER.replace("[Provenance debug handles]", ""))
        for _ in range(2):
            self.assertEqual(self.capture(job)["library"], ["[op:mm]"])
            self.assertCounters(provenance_missing=1)
            self.assertRegex(self.ctl("top", self.dump().path).out, r"(?s)lack the model's lines: .*INDUCTOR_PROVENANCE=1.*TORCH_COMPILE_CACHE_KEY_TAG=lines")
        self.release(job)

    def test_an_older_daemon_is_not_told_of_that(self):
        job, _ = self.job(WRAPPER.replace("[Provenance debug handles]", ""), older_daemon=True)
        self.assertEqual(self.capture(job)["library"], ["[op:mm]"])
        self.assertCounters(provenance_missing=0)
        self.release(job)

    def test_lines_from_the_wrappers_own_cache_entry(self):
        job, _ = self.job()
        (model := self.directory / "model.py").write_text(MODEL)
        for number in range(5):
            self.cache(f"other{number}", "c" + "b" * 51, {"extern_kernels.mm:2": [traceback(model, ("forward", 1))]})
        fused = [traceback(model, ("forward", 3), ("norm", 5)), traceback(model, ("forward", 3), ("norm", 6))]
        self.cache("own", KEY, {"empty:9": [], "triton_fused_0:1": fused, "extern_kernels.mm:2": [traceback(model, ("forward", 2))] * 2})
        found = self.capture(job)
        self.assertEqual(found["fused"], ["[op:add+pow]", "forward:3", "[inferred]", "norm:6"])
        self.assertEqual((found["library"], found["views"]), (["[op:mm]", "forward:2"], ["[op:view+permute]"]))
        self.assertCounters(provenance_missing=0)
        self.release(job)

    def test_no_lines_of_edited_code_or_of_other_code_with_the_same_graph(self):
        job, _ = self.job()
        (model := self.directory / "model.py").write_text(MODEL.replace("def norm", "\ndef norm"))
        self.cache("own", KEY, {"triton_fused_0:1": [traceback(model, ("forward", 3), ("norm", 5))], "extern_kernels.mm:2": [traceback(model, ("other", 2))]})
        found = self.capture(job)
        self.assertEqual((found["fused"], found["library"]), (["[op:add+pow]", "forward:3"], ["[op:mm]"]))
        self.release(job)

    def test_no_lines_of_another_classs_method(self):
        job, _ = self.job()
        (model := self.directory / "model.py").write_text(MODEL)
        self.cache("own", KEY, {"extern_kernels.mm:2": [traceback(model, ("forward", 9))]})
        self.assertEqual(self.capture(job)["library"], ["[op:mm]"])
        self.release(job)


class Xla(SimulatedTest):
    def test_an_instructions_operations_and_lines(self):
        if self.spawn(SIM_JOB, "pop - payload").wait() != 0:
            self.skipTest("these NVTX headers lack the payload extension")
        sources = {
            "one": "|- /job/a.py:3:4[step]|-- /job/b:c.py:9[step.&lt;locals&gt;.f] jit(step)/layer/tanh|",
            "fused": "|- /job/a.py:3:4[step]|-- /job/a.py:7:1[f] x/add|-- /job/a.py:8:1[f]|--- /job/a.py:20:1[g] reshape|--- /job/a.py:21:1[g] mul|",
            "product": "|- /job/a.py:3:4[step]|-- /job/a.py:7:1[f] dot_general[dimensions=(1/2)]|-- /job/a.py:8:1[f] add|",
            "named": f"#name=jit(step)/{'layer/' * 50}erf,hlo_op=loop_fusion.1,unique_hlo_op_id=7#|- /job/a.py:3:4[step]|",
            "renamed": "#name=jit(step),hlo_op=gemm_fusion.2#|- /job/a.py:7:1[f] x/transpose|- /job/a.py:8:1[f] add|",
            "damaged": "|- |---- x[|- []|",
            "none": "|",
        }
        profile = self.simulate(
            "context 0", "push TSL attributes XlaCompileBackend:#module=step#", "pop TSL", "push TSL registered XlaModule:#step#",
            *(line for name, text in sources.items() for line in (f"push TSL payload-xla Thunk:{text}", f"launch - {name}", "pop TSL")),
            "push TSL registered XlaModule:#cached#", f"push TSL payload-xla Thunk:{sources['one']}", "launch - cached",
            options=(), env={"PCSAMP_STACKS": "nvtx"},
        )
        self.assertEqual(
            below(profile, "Thunk"),
            {
                "one": ["[op:tanh]", "step:3", "step.<locals>.f:9"],
                "fused": ["[op:add+mul]", "step:3", "[inferred]", "f:8", "g:21"],
                "product": ["[op:dot_general+add]", "step:3", "[inferred]", "f:7"],
                "named": ["[op:erf]", "step:3"],
                "renamed": ["[op:dot_general+add]", "[inferred]", "f:7"],
                "damaged": ["[inferred]", "[unknown]"],
                "none": [],
                "cached": ["[op:tanh]", "[inferred]", "step:3", "step.<locals>.f:9"],
            },
        )
        self.assertIn("/job/b:c.py", {frame.file for frames in profile.frames for frame in frames})


if __name__ == "__main__":
    tap.main()
