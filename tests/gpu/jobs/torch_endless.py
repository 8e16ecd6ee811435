"""Repeats a launch-bound step until its input ends, and checks every result.

Each line of input is answered with the best time of a step since the last, or, if it says "profile",
with the number of GPU events that torch.profiler records.
"""

import select
import sys
import time

import torch

torch.manual_seed(0)
model = torch.nn.Sequential(*(m for _ in range(4) for m in (torch.nn.Linear(512, 512), torch.nn.GELU()))).cuda()
batch = torch.randn(8, 512).cuda()


def step():
    model.zero_grad()
    model(batch).square().mean().backward()
    return model[0].weight.grad.abs().sum().item()


def gpu_events():
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        step()
    return sum(event.device_type.name == "CUDA" for event in profiler.events())


expected = [step() for _ in range(4)][-1]
steps, best = 0, 1e9
print("ready", flush=True)
while True:
    start = time.perf_counter()
    result = step()
    steps, best = steps + 1, min(best, time.perf_counter() - start)
    assert abs(result - expected) <= 1e-5 * expected, (result, expected)
    if select.select([sys.stdin], [], [], 0)[0]:
        if not (line := sys.stdin.readline()):
            break
        print(f"events {gpu_events()}" if "profile" in line else f"best {best * 1e6}", flush=True)
        best = 1e9
print("ran", steps)
