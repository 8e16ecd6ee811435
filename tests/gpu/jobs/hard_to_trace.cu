// Work that CUPTI records badly: hard_to_trace MODE [NUMBER]. Build it with -DCHILDREN -rdc=true
// for the mode `children`.
#include "work.cuh"

#include <cassert>
#include <poll.h>

__device__ __forceinline__ void spin(int rounds)
{
    float x = threadIdx.x;
#pragma unroll 64
    for (int round = 0; round < rounds; round++)
        x = x * 0.999f + 0.001f;
    if (x < 0)
        sink = x;
}

extern "C" __global__ void inner(int rounds)
{
    spin(rounds);
}

#ifdef CHILDREN
extern "C" __global__ void parent(int rounds)
{
    inner<<<BLOCKS, THREADS>>>(rounds);
}

static void children()
{
    for (int i = 0; i < 100; i++) {
        launch(500);
        parent<<<1, 1>>>(2000 * ROUNDS_PER_US);
    }
    verify();
}
#else
__device__ unsigned passes;

extern "C" __global__ void again(cudaGraphConditionalHandle handle, unsigned count)
{
    cudaGraphSetConditional(handle, ++passes % count != 0);
}

// `inner` runs for a millisecond in each pass.
static cudaGraphExec_t build_loop(cudaStream_t stream, unsigned count)
{
    cudaGraphNodeParams loop = {cudaGraphNodeTypeConditional};
    cudaGraphExec_t runnable;
    cudaGraphNode_t node;
    cudaGraph_t graph;

    CHECK(cudaGraphCreate(&graph, 0));
    CHECK(cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph, 1,
                                           cudaGraphCondAssignDefault));
    loop.conditional.type = cudaGraphCondTypeWhile;
    loop.conditional.size = 1;
#if CUDART_VERSION >= 13000
    CHECK(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop));
#else
    CHECK(cudaGraphAddNode(&node, graph, nullptr, 0, &loop));
#endif
    CHECK(cudaStreamBeginCaptureToGraph(stream, loop.conditional.phGraph_out[0], nullptr, nullptr,
                                        0, cudaStreamCaptureModeGlobal));
    inner<<<BLOCKS, THREADS, 0, stream>>>(1000 * ROUNDS_PER_US);
    again<<<1, 1, 0, stream>>>(loop.conditional.handle, count);
    CHECK(cudaStreamEndCapture(stream, nullptr));
    CHECK(cudaGraphInstantiate(&runnable, graph));
    CHECK(cudaGraphDestroy(graph));
    return runnable;
}

static void loop()
{
    cudaStream_t stream = new_stream();
    cudaGraphExec_t runnable = build_loop(stream, 25);

    for (int i = 0; i < 20; i++) {
        launch(2000, 1, stream);
        CHECK(cudaGraphLaunch(runnable, stream));
    }
    verify();
}

// A step that never answers, and ends with the input.
static void until_told(const std::function<void()> &step)
{
    pollfd input = {STDIN_FILENO, POLLIN};

    step();
    for (puts("ready"); poll(&input, 1, 0) == 0;)
        step();
    verify();
}

// With the number 1, each launch is of a new graph.
static void loops()
{
    cudaStream_t stream = new_stream();
    cudaGraphExec_t runnable = build_loop(stream, 3);

    until_told([&] {
        CHECK(cudaGraphLaunch(runnable, stream));
        CHECK(cudaStreamSynchronize(stream));
        if (number[0]) {
            CHECK(cudaGraphExecDestroy(runnable));
            runnable = build_loop(stream, 3);
        }
    });
}

// The graph's one node is set to `work` of the module CUBIN, which runs in no other way.
static void updated_node()
{
    cudaStream_t stream = new_stream();
    int rounds = 1000 * ROUNDS_PER_US;
    void *arguments[] = {&rounds};
    CUDA_KERNEL_NODE_PARAMS kernel = {nullptr, BLOCKS, 1, 1, THREADS, 1, 1, 0, arguments};
    cudaGraphExec_t runnable;
    cudaGraphNode_t node;
    cudaGraph_t graph;
    CUmodule module;

    CHECK(cudaGetFuncBySymbol(&kernel.func, (const void *)inner));
    CHECK(cudaGraphCreate(&graph, 0));
    CHECK(cuGraphAddKernelNode(&node, graph, nullptr, 0, &kernel));
    CHECK(cudaGraphInstantiate(&runnable, graph));
    CHECK(cuModuleLoad(&module, getenv("CUBIN")));
    CHECK(cuModuleGetFunction(&kernel.func, module, "work"));
    CHECK(cuGraphExecKernelNodeSetParams(runnable, node, &kernel));
    until_told([&] {
        CHECK(cudaGraphLaunch(runnable, stream));
        CHECK(cudaStreamSynchronize(stream));
    });
}

extern "C" __global__ void leader(int rounds)
{
#if __CUDA_ARCH__ >= 900
    cudaTriggerProgrammaticLaunchCompletion();
#endif
    spin(rounds);
}

extern "C" __global__ void follower(int rounds)
{
#if __CUDA_ARCH__ >= 900
    cudaGridDependencySynchronize();
#endif
    spin(rounds);
}

// The follower does a tenth of the leader's work. With the number 1, the pair is a graph.
static void dependent()
{
    cudaStream_t stream = new_stream();
    cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
    cudaLaunchConfig_t config = {BLOCKS / 2, THREADS, 0, stream, &early, 1};
    auto pair = [&] {
        leader<<<BLOCKS / 2, THREADS, 0, stream>>>(2000 * ROUNDS_PER_US);
        CHECK(cudaLaunchKernelEx(&config, follower, 200 * ROUNDS_PER_US));
    };

    early.val.programmaticStreamSerializationAllowed = 1;
    cudaGraphExec_t runnable = build_graph(stream, pair);
    for (int i = 0; i < 200; i++) {
        if (number[0])
            CHECK(cudaGraphLaunch(runnable, stream));
        else
            pair();
    }
    verify();
}

// A graph whose 40 branches overlap with no dependent launch.
static void branches()
{
    cudaStream_t stream = new_stream();
    cudaEvent_t start, end;

    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&end));
    cudaGraphExec_t runnable = build_graph(stream, [&] {
        CHECK(cudaEventRecord(start, stream));
        for (int i = 0; i < 40; i++) {
            cudaStream_t branch = new_stream();

            CHECK(cudaStreamWaitEvent(branch, start));
            inner<<<1, 32, 0, branch>>>((1000 + 50 * i) * ROUNDS_PER_US);
            CHECK(cudaEventRecord(end, branch));
            CHECK(cudaStreamWaitEvent(stream, end));
        }
    });
    for (int i = 0; i < 20; i++)
        CHECK(cudaGraphLaunch(runnable, stream));
    verify();
}

extern "C" __global__ void culprit(int *nowhere, bool stores)
{
    if (stores)
        *nowhere = 0;
    else
        assert(nowhere);
}

// An assertion fails, or with the number 1 a store.
static void fault()
{
    launch(1000, 200);
    verify();
    culprit<<<1, 1>>>(nullptr, number[0]);
    printf("error %d\n", cudaDeviceSynchronize());
    exit(3);
}

static void immediate_exit()
{
    launch(1000, 300);
    verify();
    _exit(0);
}
#endif

int main(int argc, char **argv)
{
    const Modes modes = {
#ifdef CHILDREN
        {"children", children},
#else
        {"loop", loop},
        {"loops", loops},
        {"updated-node", updated_node},
        {"dependent", dependent},
        {"branches", branches},
        {"fault", fault},
        {"immediate-exit", immediate_exit},
#endif
    };

    run_mode(modes, argc, argv);
}
