"""Simulates random walks with Numba, which reaches the driver through NVIDIA's Python bindings."""

import math

import numpy
import steps

numpy.row_stack = numpy.vstack  # NumPy 2.5 has dropped it, and Numba's CUDA target still asks for it

from numba import cuda
from numba.cuda.random import create_xoroshiro128p_states, xoroshiro128p_normal_float32

PATHS = 1 << 17


@cuda.jit(lineinfo=True)
def walk(states, ends):
    path = cuda.grid(1)
    price = 1.0
    for _ in range(500):
        price *= math.exp(0.01 * xoroshiro128p_normal_float32(states, path))
    ends[path] = price


steps.await_turn()
seeds = create_xoroshiro128p_states(PATHS, seed=0).copy_to_host()
ends = cuda.device_array(PATHS, numpy.float64)


def step():
    walk[PATHS // 256, 256](cuda.to_device(seeds), ends)
    return float(ends.copy_to_host().sum())


steps.main(step, 40)
