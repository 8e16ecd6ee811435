"""Repeats one step until its input ends, and checks every result: torch_endless.py loader|compiled|small

Each line of input is answered with the best time of a step since the last, or, if it says "profile",
with the number of GPU events that torch.profiler records.
"""

import select
import sys
import time

import torch

torch.manual_seed(0)
model = torch.nn.Sequential(*(m for _ in range(4) for m in (torch.nn.Linear(512, 512), torch.nn.GELU()))).cuda()
data = torch.randn(8, 1024, 512)
sample = data[0].cuda()


def gradient(batch):
    model.zero_grad()
    model(batch).square().mean().backward()
    return model[0].weight.grad.abs().sum().item()


def epoch():
    """Forks two new workers each time."""
    batches = torch.utils.data.DataLoader(data, batch_size=None, num_workers=2, multiprocessing_context="fork", pin_memory=True)
    return sum(gradient(batch.cuda(non_blocking=True)) for batch in batches)


def compiled():
    forward = torch.compile(model, mode="reduce-overhead")

    def replay():
        with torch.no_grad():
            result = forward(sample).abs().sum().item()
        # Without this proof that no capture is open, the first detach would wait 30 s.
        torch.cuda.synchronize()
        return result

    return replay


def gpu_events():
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        step()
    return sum(event.device_type.name == "CUDA" for event in profiler.events())


step = {"loader": lambda: epoch, "compiled": compiled, "small": lambda: lambda: gradient(sample[:8])}[sys.argv[1]]()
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
