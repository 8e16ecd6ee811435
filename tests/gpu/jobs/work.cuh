// What the jobs share. The kernel counts its runs, and verify() fails unless all launches have run.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cuda.h>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <unistd.h>
#include <vector>

#define CHECK(call)                                                        \
    do {                                                                   \
        if (int result = (call)) {                                         \
            fprintf(stderr, "line %d: CUDA error %d\n", __LINE__, result); \
            _exit(1);                                                      \
        }                                                                  \
    } while (0)

constexpr int BLOCKS = 1056, THREADS = 256;
constexpr int ROUNDS_PER_US = 120; // on an H100

__device__ unsigned long long runs;
__device__ float sink;

extern "C" __global__ void work(int rounds)
{
    float x = threadIdx.x;
#pragma unroll 64
    for (int round = 0; round < rounds; round++)
        x = x * 0.999f + 0.001f; // hot: work
    if (x < 0)
        sink = x;
    if (blockIdx.x + threadIdx.x == 0)
        atomicAdd(&runs, 1);
}

static std::atomic<unsigned long long> launched;
static std::atomic<bool> told_to_end;
static int number[2];

static void launch(int microseconds, int count = 1, cudaStream_t stream = 0, int blocks = BLOCKS)
{
    for (int i = 0; i < count; i++)
        work<<<blocks, THREADS, 0, stream>>>(microseconds * ROUNDS_PER_US);
    CHECK(cudaGetLastError());
    launched += count;
}

static void verify(bool say = true)
{
    unsigned long long counted;

    CHECK(cudaDeviceSynchronize());
    CHECK(cudaMemcpyFromSymbol(&counted, runs, sizeof(counted)));
    CHECK(counted != launched.exchange(0));
    if (say)
        printf("ran %llu\n", counted);
}

static cudaStream_t new_stream()
{
    cudaStream_t stream;

    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

// `fill` puts work into the stream.
static cudaGraphExec_t build_graph(cudaStream_t stream, const std::function<void()> &fill,
                                   unsigned long long flags = 0)
{
    cudaGraph_t graph;
    cudaGraphExec_t runnable;

    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    fill();
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&runnable, graph, flags));
    return runnable;
}

static void await_line()
{
    puts("ready");
    getchar();
}

using Modes = std::map<std::string, std::function<void()>>;

static void run_mode(const Modes &modes, int argc, char **argv)
{
    setvbuf(stdout, nullptr, _IONBF, 0);
    for (int i = 2; i < argc && i < 4; i++)
        number[i - 2] = atoi(argv[i]);
    modes.at(argv[1])();
}
