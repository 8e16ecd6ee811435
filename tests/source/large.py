"""A profile of the shape of a training job's, with any number of distinct samples."""

import random

from made_profile import LAUNCH, MadeProfile, kernel, pc
from pprof import Frame

STALLS = "long_scoreboard wait selected not_selected barrier short_scoreboard mio_throttle math_pipe_throttle".split()
KERNELS, STACKS, LINES = 500, 5000, 40


def write(directory, count):
    """Writes large.pb.gz and its sources. Returns the path and the total time."""
    chance = random.Random(1)
    for number in range(KERNELS):
        text = "".join(f"    total += weight[{line}] * input[i + {line}];\n" for line in range(LINES))
        (directory / f"op{number}.cu").write_text(text)

    made, total = MadeProfile(), 0
    native = [Frame(f"at::dispatch{depth}(at::Tensor const&)", module="libtorch.so") for depth in range(12)]
    for number in range(STACKS):
        path = [number // 1000, number // 200 % 5, number // 40 % 5, number // 8 % 5, number % 8]
        python = [
            Frame(f"Layer{level}.{name}", f"/app/layer{level}.py", 10 + branch)
            for level, branch in enumerate(path)
            for name in ("__call__", "_call_impl", "forward")
        ]
        op, weight = chance.randrange(KERNELS), int(chance.paretovariate(1.1) * 20)
        stack = ["[nvtx:step]", *python, *native, LAUNCH, kernel(f"op{op}(float*)")]
        for spot in chance.sample(range(LINES * len(STALLS)), count // STACKS):
            line, stall = divmod(spot, len(STALLS))
            samples = chance.randrange(1, weight)
            made.add(stack, ns=1000 * samples, samples=samples, **pc(STALLS[stall], f"op{op}.cu", line + 1))
            total += 1000 * samples
    return made.write(directory / "large.pb.gz"), total
