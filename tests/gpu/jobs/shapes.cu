// One job for each way of using CUDA that the hardware suite covers: shapes MODE [NUMBER]...
#include "work.cuh"

#include <sys/wait.h>
#include <utility>

template <int... Numbers> __global__ void long_name(int rounds)
{
    float x = threadIdx.x;
    for (int round = 0; round < rounds; round++)
        x = x * 0.999f + 0.001f;
    if (x < 0)
        sink = x;
}

// Its warps wait long at its start, where tracing takes their samples.
template <int Number> __global__ void phase(int rounds)
{
    float x = threadIdx.x, y = blockIdx.x;
#pragma unroll 64
    for (int round = 0; round < rounds / 2; round++)
        x = x * 0.999f + 0.001f;
#pragma unroll 64
    for (int round = 0; round < rounds / 2; round++)
        y = y * 0.998f + x;
    if (y < 0)
        sink = y;
}

template <int Number> static void run_phase(int microseconds, int steps, int launches)
{
    for (int step = 0; step < steps; step++) {
        for (int i = 0; i < launches; i++)
            phase<Number><<<BLOCKS, THREADS>>>(microseconds * ROUNDS_PER_US);
        CHECK(cudaDeviceSynchronize());
    }
}

// Three of two seconds each, and a brief one.
static void phases()
{
    run_phase<0>(100, 180, 100);
    run_phase<1>(250, 180, 40);
    run_phase<2>(700, 180, 15);
    run_phase<3>(100, 1, 3);
}

static void timed(const std::function<void()> &body)
{
    launch(1000, 200);
    CHECK(cudaDeviceSynchronize());
    auto start = std::chrono::steady_clock::now();
    body();
    CHECK(cudaDeviceSynchronize());
    std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
    printf("seconds %.6f\n", seconds.count());
    verify();
}

// Ten kernels and a memset. `inside` runs while the stream is being captured.
static cudaGraphExec_t capture(cudaStream_t stream, const std::function<void()> &inside)
{
    void *target;

    CHECK(cudaGetSymbolAddress(&target, sink));
    return build_graph(stream, [&] {
        CHECK(cudaMemsetAsync(target, 0, sizeof(float), stream));
        launch(100, 10, stream);
        launched -= 10;
        inside();
    });
}

static void replay(cudaGraphExec_t graph, cudaStream_t stream, int count)
{
    for (int i = 0; i < count; i++)
        CHECK(cudaGraphLaunch(graph, stream));
    launched += 10 * count;
}

template <int... Numbers> static void launch_long_name(std::integer_sequence<int, Numbers...>)
{
    for (int i = 0; i < 50; i++)
        long_name<Numbers...><<<BLOCKS, THREADS>>>(50000);
}

static void steady()
{
    timed([] { launch(number[0], number[1]); });
}

// Four streams whose kernels each fill an eighth of the GPU, so that serializing them costs most.
static void concurrent()
{
    cudaStream_t streams[] = {new_stream(), new_stream(), new_stream(), new_stream()};

    timed([&] {
        for (int step = 0; step < number[0]; step++) {
            for (int i = 0; i < 40; i++)
                launch(1000, 1, streams[i % 4], 16);
            CHECK(cudaDeviceSynchronize());
        }
    });
}

static void graph()
{
    cudaStream_t stream = new_stream();
    cudaGraphExec_t runnable = capture(stream, [] {});

    launch(1000, number[0], stream);
    replay(runnable, stream, number[1]);
    verify();
}

static void threads()
{
    std::vector<std::thread> launchers;

    for (int i = 0; i < 4; i++) {
        launchers.emplace_back([] {
            for (cudaStream_t stream = new_stream(); !told_to_end;) {
                launch(number[0], number[1], stream);
                CHECK(cudaStreamSynchronize(stream));
            }
        });
    }
    launch(1000, 100);
    CHECK(cudaStreamSynchronize(0));
    await_line();
    told_to_end = true;
    for (std::thread &launcher : launchers)
        launcher.join();
    verify();
}

static void capturing()
{
    cudaStream_t stream = new_stream();

    launch(1000, 100, stream);
    CHECK(cudaStreamSynchronize(stream));
    replay(capture(stream, await_line), stream, 10);
    await_line();
    verify();
}

static void two_contexts()
{
    CUcontext second;

    launch(1000, 100);
    CHECK(cudaDeviceSynchronize());
    launched = 0;
#if CUDA_VERSION >= 13000
    CHECK(cuCtxCreate(&second, nullptr, 0, 0));
#else
    CHECK(cuCtxCreate(&second, 0, 0));
#endif
    launch(1000, 100);
    verify();
    CHECK(cuCtxDestroy(second));
    CHECK(cudaSetDevice(0));
    launch(1000, 100);
    CHECK(cudaDeviceSynchronize());
}

static void reset()
{
    for (int round = 0; round < 3; round++) {
        launch(1000, 50);
        verify();
        CHECK(cudaDeviceReset());
    }
}

// Loads, runs and unloads a module that many times: CUBIN, or if there is one, every third time
// OTHER_CUBIN, whose kernel is called toil. With a second number, the kernel runs in a graph.
static void reload()
{
    int rounds = 1000 * ROUNDS_PER_US;
    void *arguments[] = {&rounds};
    cudaStream_t stream = new_stream();

    for (int i = 0; i < number[0]; i++) {
        bool other = i % 3 == 0 && getenv("OTHER_CUBIN");
        CUmodule module;
        CUfunction function;
        auto run = [&] {
            CHECK(cuLaunchKernel(function, BLOCKS, 1, 1, THREADS, 1, 1, 0, stream, arguments, 0));
        };

        CHECK(cuModuleLoad(&module, getenv(other ? "OTHER_CUBIN" : "CUBIN")));
        CHECK(cuModuleGetFunction(&function, module, other ? "toil" : "work"));
        cudaGraphExec_t runnable = number[1] ? build_graph(stream, [&] { run(), run(); }) : nullptr;
        runnable ? (void)cudaGraphLaunch(runnable, stream) : run();
        CHECK(cuCtxSynchronize());
        CHECK(runnable && cudaGraphExecDestroy(runnable));
        CHECK(cuModuleUnload(module));
    }
}

static void forking()
{
    int status;

    launch(1000, 50);
    if (fork() == 0)
        exit(7);
    wait(&status);
    CHECK(!WIFEXITED(status) || WEXITSTATUS(status) != 7);
    launch(1000, 50);
    verify();
}

int main(int argc, char **argv)
{
    const Modes modes = {
        {"steady", steady},
        {"phases", phases},
        {"one-phase", [] { run_phase<0>(number[0], number[1], 800); }},
        {"concurrent", concurrent},
        {"graph", graph},
        {"threads", threads},
        {"capturing", capturing},
        {"two-contexts", two_contexts},
        {"reset", reset},
        {"reload", reload},
        {"fork", forking},
        {"no-sync", [] { launch(1000, 20), launch(number[0], number[1]); }},
        {"long-name", [] { launch_long_name(std::make_integer_sequence<int, 250>()), verify(); }},
        {"first",
         [] {
             CHECK(cuInit(0));
             fputs("initialized, with no context yet\n", stderr);
             launch(1000), verify();
         }},
    };

    run_mode(modes, argc, argv);
}
