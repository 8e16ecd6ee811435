"""Runs a program's step, and prints what a test needs to compare it with its plain run.

    PROGRAM [MODE] run      a fixed number of steps; prints each one's result
    PROGRAM [MODE] share    the same; then prints its pid, and takes a step for each line of input
    PROGRAM [MODE] serve    steps until its input ends, and fails if a result changes
    PROGRAM [MODE] bench    answers as jobs/steps.cu does, by whole epochs; the name torch.profiler starts that

In `serve`, each line of input is answered with the steps' times since the last, in milliseconds. The
figure "growth" is the most by which one exceeded the usual time at its place in an epoch. The
line "profile" is answered with the number of GPU events that torch.profiler records in a step.
"""

import fcntl
import math
import os
import select
import statistics
import sys
import time

SERVING = sys.argv[-1] in ("serve", "bench")
MODE = sys.argv[1] if sys.argv[1:] else None


def await_turn():
    """Call it after the imports. Tests start several programs at once, but a GPU has one sampler."""
    if path := os.environ.get("GPU_TURN"):
        fcntl.lockf(os.open(path, os.O_RDWR | os.O_CREAT), fcntl.LOCK_EX)


def gpu_events(step):
    import torch

    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        step()
    return sum(event.device_type.name == "CUDA" for event in profiler.events())


def start_torch_profiler():
    import torch

    profiler = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU, torch.profiler.ProfilerActivity.CUDA])
    profiler.start()
    return profiler


def time_epochs(step, epoch, seconds):
    """The wall clock before the first and after each."""
    times = [time.time()]
    while len(times) == 1 or times[-1] < times[0] + seconds:
        for _ in range(epoch):
            step()
        times.append(time.time())
    return times


def bench(step, epoch):
    for _ in range(4 * epoch):
        step()
    for name, seconds in map(str.split, sys.stdin):
        if name == "torch.profiler":
            _running = start_torch_profiler()
        print(*time_epochs(step, epoch, float(seconds)), flush=True)


def serve(step, epoch):
    expected = [step() for _ in range(4)][-1]
    count, times, earlier = 0, [], [[] for _ in range(epoch)]
    print("ready", flush=True)
    while True:
        start = time.perf_counter()
        result = step()
        times.append(1e3 * (time.perf_counter() - start))
        if len(earlier[count % epoch]) < 100:
            earlier[count % epoch].append(times[-1])
        count += 1
        assert math.isclose(result, expected, rel_tol=1e-5), (result, expected)
        if not select.select([sys.stdin], [], [], 0)[0]:
            continue
        if not (line := sys.stdin.readline()):
            break
        if "profile" in line:
            print("events", gpu_events(step), flush=True)
        else:
            usual = [statistics.median(place or [0]) for place in earlier]
            growth = max(took - usual[number % epoch] for number, took in enumerate(times, count - len(times)))
            print("best", min(times), "median", statistics.median(times), "worst", max(times), "growth", growth, "steps", len(times), "total", sum(times), flush=True)
        times.clear()
    print("ran", count)


def main(step, count, epoch=1):
    """`step` waits for the GPU, and returns a number."""
    if SERVING:
        (bench if sys.argv[-1] == "bench" else serve)(step, epoch)
        return
    print("results", *(step() for _ in range(count)), flush=True)
    if sys.argv[-1] == "share":
        print(os.getpid(), flush=True)
        for _ in sys.stdin:
            print("result", step(), flush=True)
