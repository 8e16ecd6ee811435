"""The Triton and PyTorch workloads. For each line of input it forks a job that answers as jobs/steps.cu does, and prints its pid."""

import contextlib
import functools
import json
import os
import pathlib
import signal
import sys

import torch
import torch.nn.attention
import triton
import triton.language as tl

sys.path.append(str(pathlib.Path(__file__).parents[1] / "programs"))
import steps

# It hashes all of Triton, which each job would otherwise do again.
with contextlib.suppress(ImportError):
    from triton.runtime.cache import triton_key

    triton_key()


@triton.jit
def softmax(source, target, COLUMNS: tl.constexpr):
    offsets = tl.program_id(0) * COLUMNS + tl.arange(0, COLUMNS)
    row = tl.load(source + offsets)
    powers = tl.exp(row - tl.max(row, axis=0))
    tl.store(target + offsets, powers / tl.sum(powers, axis=0))


def softmax_step():
    source = torch.randn(4096, 4096, device="cuda")
    target = torch.empty_like(source)

    def step():
        for _ in range(100):
            softmax[(4096,)](source, target, 4096, num_warps=8)

    return step


def training_step(width, layers, batch, tokens):
    where = {"device": "cuda", "dtype": torch.bfloat16}
    model = torch.nn.Sequential(*(torch.nn.TransformerEncoderLayer(width, width // 64, 4 * width, batch_first=True, **where) for _ in range(layers)))
    data, weights = torch.randn(batch, tokens, width, **where), list(model.parameters())

    def step():
        # cuDNN's attention is compiled at its first use, which takes seconds.
        with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.FLASH_ATTENTION):
            gradients = torch.autograd.grad(model(data).square().mean(), weights)
        with torch.no_grad():
            torch._foreach_add_(weights, gradients, alpha=-1e-4)

    return step


@functools.cache
def step_of(name):
    if name == "triton":
        return softmax_step()
    return training_step(1024, 6, 32, 1024) if name == "torch-gpu" else training_step(128, 6, 4, 32)


def take_step(name):
    step_of(name)()
    torch.cuda.synchronize()
    return 0


def start_peer(peer):
    """It is never stopped, so what it does with its data afterwards is not charged to it."""
    if peer == "torch.profiler":
        return steps.start_torch_profiler()
    if peer == "proton":
        import triton.profiler as proton

        torch.zeros(1, device="cuda")
        return proton.start("proton", backend="cupti", mode="pcsampling")


def serve(requests, answers, peer):
    _running = start_peer(peer)
    for name, seconds in map(str.split, requests):
        print(*steps.time_epochs(functools.partial(take_step, name), 1, float(seconds)), file=answers, flush=True)


if __name__ == "__main__":
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    for directory, env, peer, requests, answers in map(json.loads, sys.stdin):
        if (pid := os.fork()) == 0:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            os.chdir(directory)
            os.environ.update(env)
            serve(open(requests), open(answers, "w"), peer)
            break
        print(pid, flush=True)
