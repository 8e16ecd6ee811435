// Kernels for the comparison with Nsight Compute: bottlenecks five|lengths LAUNCHES [WARM-UP
// LAUNCHES]
#include "work.cuh"

constexpr unsigned WORDS = 1u << 26; // far more than the L2 cache holds

extern "C" __global__ void loads(const float *in, int rounds)
{
    unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int round = 0; round < rounds; round++) {
        index = index * 1664525u + 1013904223u;
        sum += in[index >> 6];
    }
    if (sum < 0)
        sink = sum;
}

extern "C" __global__ void arithmetic(int rounds)
{
    float x = threadIdx.x, y = blockIdx.x;
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        x = ((((x * 0.5f + 0.1f) * x + 0.2f) * x + 0.3f) * x + 0.4f) * (x * 0.1f + 0.5f) * x + 0.6f;
        y = (y * 0.25f + 0.5f) * y + 0.125f;
        x = fminf(x, y);
    }
    if (x < 0)
        sink = x;
}

extern "C" __global__ void barriers(int rounds)
{
    float x = threadIdx.x;
    for (int round = 0; round < rounds; round++) {
        if (threadIdx.x < 32) {
            for (int i = 0; i < 64; i++)
                x = x * 0.999f + 0.001f;
        }
        __syncthreads();
    }
    if (x < 0)
        sink = x;
}

extern "C" __global__ void conflicts(int rounds)
{
    __shared__ volatile float banks[32 * 32];
    float sum = 0;
    for (int i = threadIdx.x; i < 32 * 32; i += blockDim.x)
        banks[i] = i;
    __syncthreads();
    for (int round = 0; round < rounds; round++) {
        sum += banks[threadIdx.x % 32 * 32 + round % 32];
    }
    if (sum < 0)
        sink = sum;
}

extern "C" __global__ void atomics(unsigned *counts, int rounds)
{
    unsigned index = threadIdx.x;
    for (int round = 0; round < rounds; round++) {
        index += atomicAdd(&counts[index % 1024], 1);
        index = index * 5 + 1;
    }
    if (index == 7)
        sink = 1;
}

// Three equal stretches, one after the other, so that samples missing from any part of a run show.
template <int Microseconds> __global__ void thirds(int rounds)
{
    float x = threadIdx.x;
#pragma unroll 16
    for (int round = 0; round < rounds; round++)
        x = x * 0.999f + 0.001f;
#pragma unroll 16
    for (int round = 0; round < rounds; round++)
        x = x * 0.998f + 0.002f;
#pragma unroll 16
    for (int round = 0; round < rounds; round++)
        x = x * 0.997f + 0.003f;
    if (x < 0)
        sink = x;
}

template <int... Lengths> static void launch_thirds()
{
    auto run = [](void (*kernel)(int), int microseconds) {
        for (int i = 0; i < number[0] * 1000 / microseconds; i++)
            kernel<<<BLOCKS, THREADS>>>(microseconds * ROUNDS_PER_US / 3 / 16 * 16);
        CHECK(cudaDeviceSynchronize());
    };

    (run(thirds<Lengths>, Lengths), ...);
}

static void five()
{
    float *memory;

    CHECK(cudaMalloc(&memory, WORDS * sizeof(float)));
    CHECK(cudaMemset(memory, 0, WORDS * sizeof(float)));
    launch(1000, number[1]);
    for (int i = 0; i < number[0]; i++) {
        loads<<<BLOCKS, THREADS>>>(memory, 128);
        arithmetic<<<BLOCKS, THREADS>>>(8000);
        barriers<<<BLOCKS, THREADS>>>(3000);
        conflicts<<<BLOCKS, THREADS>>>(1000);
        atomics<<<BLOCKS, THREADS>>>(reinterpret_cast<unsigned *>(memory), 24);
    }
    CHECK(cudaDeviceSynchronize());
}

int main(int argc, char **argv)
{
    run_mode({{"five", five}, {"lengths", launch_thirds<3000, 1000, 300, 100, 30, 10>}}, argc,
             argv);
}
