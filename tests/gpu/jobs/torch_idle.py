"""Training that keeps its GPU waiting in one way: torch_idle.py CAUSE.

After a warm-up it prints "ready" and waits for a line. Then it takes its steps, prints the line that
is to blame and the nanoseconds that it spent there, and waits again.
"""

import sys
import time

import torch

cause = sys.argv[1]
layer = torch.nn.Linear(4096, 4096, device="cuda", dtype=torch.bfloat16)
batch = torch.randn(65536 if cause == "none" else 256, 4096, device="cuda", dtype=torch.bfloat16)
small, pageable = torch.zeros(8, device="cuda"), torch.zeros(1 << 20)
compiled = torch.compile(lambda x: x.sin() + 1, dynamic=False)


class Slow(torch.utils.data.Dataset):
    def __len__(self):
        return 1000

    def __getitem__(self, index):
        time.sleep(0.01)
        return index


loader = iter(torch.utils.data.DataLoader(Slow(), num_workers=1)) if cause == "loader" else None
STEPS, PLANTED = {
    "loader": (100, lambda step: next(loader)),
    "item": (100, lambda step: [small[0].item() for _ in range(300)]),
    "tiny": (100, lambda step: [small.add_(1) for _ in range(1000)]),
    "pageable": (100, lambda step: [pageable.cuda() for _ in range(20)]),
    "python": (100, lambda step: sum(range(500_000))),
    "recompile": (100, lambda step: compiled(small if step < 50 else small[:4])),
    "slow-step": (500, lambda step: step == 316 and time.sleep(0.2)),
    "none": (125, lambda step: None),
}[cause]


def train(steps):
    spent = 0
    for step in range(steps):
        began = time.perf_counter_ns()
        PLANTED(step)
        spent += time.perf_counter_ns() - began
        loss = layer(batch).sum()
        loss.backward()
        layer.weight.grad.zero_()
    torch.cuda.synchronize()
    return spent


train(5)
print("ready", flush=True)
input()
print(PLANTED.__code__.co_firstlineno, train(STEPS), flush=True)
sys.stdin.read()
print("ran", STEPS)
