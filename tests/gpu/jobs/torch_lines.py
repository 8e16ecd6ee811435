"""A model whose lines run known kernels. It prints what CUDA events say of each line's time."""

import collections
import contextlib
import sys
from statistics import median

import torch
import torch.nn.functional as F

events = collections.defaultdict(list)


@contextlib.contextmanager
def timed(name):
    pair = [torch.cuda.Event(enable_timing=True) for _ in range(2)]
    pair[0].record()
    yield
    pair[1].record()
    events[name].append(pair)


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(4096, 4096, bias=False)
        self.norm = torch.nn.LayerNorm(4096)

    def forward(self, x):
        with timed("thrice"):
            for _ in range(3):
                x = self.linear(x)  # thrice: gemm|nvjet|memset
        with timed("norm"):
            x = self.norm(x)  # norm: layer_norm
        with timed("once"):
            x = self.linear(x)  # once: gemm|nvjet|memset
        with timed("gelu"):
            x = F.gelu(x)  # gelu: gelu
        with timed("softmax"):
            return torch.softmax(x, -1)  # softmax: softmax


model = Model().cuda().bfloat16()
batch = torch.randn(32768, 4096, device="cuda", dtype=torch.bfloat16)
model(batch).sum().backward()
torch.cuda.synchronize()
print("ready", flush=True)

while command := sys.stdin.readline().strip():
    events.clear()
    with torch.autograd.profiler.emit_nvtx(enabled=command == "ranges"):
        for _ in range(40):
            loss = model(batch)
            if command != "forward":
                loss.sum().backward()
    torch.cuda.synchronize()
    # The median leaves out the first round, which holds the pauses of attaching.
    print(*(f"{name} {len(pairs) * median(a.elapsed_time(b) for a, b in pairs)}" for name, pairs in events.items()), flush=True)
print("ran 1")
