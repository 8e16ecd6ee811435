"""An autotuned Triton kernel with one planted hot line."""

import torch
import triton
import triton.language as tl


@triton.autotune([triton.Config({"BLOCK": size}) for size in (256, 512, 1024)], key=["rounds"])
@triton.jit
def wobble(source, target, rounds, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(source + offsets)
    for _ in range(rounds):
        x = (x * x * 0.25 + 0.5) * (x * 0.125 + 0.75) * (x * 0.0625 + 0.875)  # hot: wobble
    tl.store(target + offsets, x)


source = torch.rand(1 << 22, device="cuda")
target = torch.empty_like(source)
for _ in range(300):
    wobble[lambda meta: (source.numel() // meta["BLOCK"],)](source, target, 1000)
assert torch.isfinite(target).all()
print("done")
