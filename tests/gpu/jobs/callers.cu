// Host code whose share of the GPU's time is known.
#include "work.cuh"

#include <nvtx3/nvToolsExt.h>

// The empty statements keep each call from becoming a jump.
__attribute__((noinline)) void heavy_caller(int microseconds)
{
    launch(microseconds, 3);
    asm volatile("");
}

__attribute__((noinline)) void light_caller(int microseconds)
{
    launch(microseconds);
    asm volatile("");
}

__attribute__((noinline)) void move_memory(void *device, std::vector<char> &host)
{
    CHECK(cudaMemcpy(device, host.data(), host.size(), cudaMemcpyHostToDevice));
    CHECK(cudaMemset(device, 0, host.size()));
    CHECK(cudaMemcpy(host.data(), device, host.size(), cudaMemcpyDeviceToHost));
}

__attribute__((noinline)) void replay_graph(cudaGraphExec_t graph)
{
    CHECK(cudaGraphLaunch(graph, 0));
}

static void callers()
{
    for (int i = 0; i < number[1]; i++) {
        heavy_caller(number[0]);
        light_caller(number[0]);
    }
    verify();
}

static void mixed()
{
    std::vector<char> host(8 << 20);
    cudaStream_t stream = new_stream();
    void *device;

    CHECK(cudaMalloc(&device, host.size()));
    move_memory(device, host);
    cudaGraphExec_t executable = build_graph(stream, [&] { launch(100, 5, stream); });
    for (int i = 0; i < 20; i++)
        replay_graph(executable);
    launched = 100;
    verify();
}

static void ranges()
{
    launch(1);
    CHECK(cudaDeviceSynchronize());
    nvtxRangePushA("before the attach");
    await_line();
    nvtxRangePushA("inner");
    launch(200, 100);
    nvtxRangePop();
    nvtxRangePop();
    verify();
}

int main(int argc, char **argv)
{
    run_mode({{"callers", callers}, {"mixed", mixed}, {"ranges", ranges}}, argc, argv);
    return 0;
}
