"""Filters an image with CuPy's SciPy routines, cuFFT and cuBLAS."""

import cupy
import steps
from cupyx.scipy import ndimage

steps.await_turn()
image = cupy.random.default_rng(0).random((4096, 4096), dtype=cupy.float32)
sharpen = cupy.ElementwiseKernel("float32 x, float32 blurred", "float32 y", "y = x + sinf(x - blurred)", "sharpen", options=("-lineinfo",))


def step():
    sharp = sharpen(image, ndimage.gaussian_filter(image, 3))
    spectrum = cupy.abs(cupy.fft.rfft2(sharp))
    return float((spectrum.T @ spectrum).sum(dtype=cupy.float64))


steps.main(step, 40)
