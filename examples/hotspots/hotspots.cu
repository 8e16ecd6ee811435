// Five kernels of about a millisecond each on an H100. Four have one planted hot line, marked
// "hot:"; the fifth is built without line information, as a library's kernels are.
#include "scramble.cuh"

#include <cstdio>
#include <cstdlib>

constexpr int BLOCKS = 1056, THREADS = 256, LAUNCHES = 100;
constexpr unsigned TABLE_SIZE = 1U << 26;

__global__ void smooth(float *out, int rounds); // in library.cu

// Bound by arithmetic.
__global__ void polynomial(float *out, int rounds)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    float x = out[i];
#pragma unroll 64
    for (int round = 0; round < rounds; round++)
        x = x * 0.999f + 0.001f; // hot: polynomial
    out[i] = x;
}

// Bound by memory: no two threads of a warp read the same cache line.
__global__ void gather(float *out, const float *table, int rounds)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned index = i;
    float sum = 0;
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        index = index * 747796405U + 2891336453U;
        sum += table[index >> 6]; // hot: gather
    }
    out[i] = sum;
}

__global__ void hash_keys(float *out, int rounds)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned key = i;
#pragma unroll 16
    for (int round = 0; round < rounds; round++)
        key = scramble(key);
    out[i] = key & 1;
}

__device__ __noinline__ float oscillate(float x, int rounds)
{
#pragma unroll 16
    for (int round = 0; round < rounds; round++)
        x = __sinf(x); // hot: waves
    return x;
}

__global__ void waves(float *out, int rounds)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = oscillate(out[i], rounds);
}

static void check(cudaError_t result)
{
    if (result == cudaSuccess)
        return;
    fprintf(stderr, "hotspots: %s\n", cudaGetErrorString(result));
    exit(EXIT_FAILURE);
}

template <typename... Arguments>
static void measure(const char *name, void (*kernel)(Arguments...), Arguments... arguments)
{
    cudaFuncAttributes attributes;
    cudaEvent_t start, end;
    float milliseconds;

    check(cudaFuncGetAttributes(&attributes, kernel)); // loads it before the clock starts
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&end));
    check(cudaEventRecord(start));
    for (int launch = 0; launch < LAUNCHES; launch++)
        kernel<<<BLOCKS, THREADS>>>(arguments...);
    check(cudaGetLastError());
    check(cudaEventRecord(end));
    check(cudaEventSynchronize(end));
    check(cudaEventElapsedTime(&milliseconds, start, end));
    printf("%-10s %d launches, %.2f ms by CUDA events\n", name, LAUNCHES, milliseconds);
}

int main()
{
    float *out, *table;

    check(cudaMalloc(&out, BLOCKS * THREADS * sizeof(float)));
    check(cudaMalloc(&table, TABLE_SIZE * sizeof(float)));
    check(cudaMemset(out, 0, BLOCKS * THREADS * sizeof(float)));
    check(cudaMemset(table, 0, TABLE_SIZE * sizeof(float)));

    measure("polynomial", polynomial, out, 120000);
    measure("gather", gather, out, (const float *)table, 200);
    measure("hash_keys", hash_keys, out, 20000);
    measure("waves", waves, out, 15000);
    measure("smooth", smooth, out, 60000);
}
