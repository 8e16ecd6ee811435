// Jobs that keep busy until their input ends, and then check their results: endless MODE
// [NUMBER]...
#include "work.cuh"

#include <algorithm>
#include <dlfcn.h>

using Clock = std::chrono::steady_clock;

// The shortest and the longest step since the last report, in milliseconds.
static std::atomic<double> best_step{1e9}, worst_step;
// Since then, of one thread.
static std::atomic<double> total_time;
static std::atomic<long> step_count;
// An "r" in the input says that the job was suspended until now. Steps are timed from then on.
static std::atomic<Clock::time_point> resumed_at;

static void timed_step(const std::function<void()> &step)
{
    Clock::time_point start = Clock::now();

    step();
    start = std::max(start, resumed_at.load());
    double took = std::chrono::duration<double, std::milli>(Clock::now() - start).count();
    best_step = std::min(best_step.load(), took);
    worst_step = std::max(worst_step.load(), took);
    total_time = total_time + took;
    step_count++;
}

static void report_steps()
{
    printf("best %.5f worst %.3f steps %ld total %.3f\n", best_step.exchange(1e9),
           worst_step.exchange(0), step_count.exchange(0), total_time.exchange(0));
}

// Runs each body over and over, on a thread and with a stream of its own.
static void repeat_in_threads(const std::vector<std::function<void(cudaStream_t)>> &bodies,
                              const std::function<void()> &on_line = report_steps)
{
    std::vector<std::thread> threads;

    launch(10);
    CHECK(cudaDeviceSynchronize());
    for (const auto &body : bodies) {
        threads.emplace_back([&body, stream = new_stream()] {
            CHECK(cudaSetDevice(0));
            while (!told_to_end)
                timed_step([&] { body(stream); });
        });
    }
    usleep(100000);
    puts("ready");
    for (int letter; (letter = getchar()) != EOF;) {
        if (letter == 'r')
            resumed_at = Clock::now();
        else
            on_line();
    }
    told_to_end = true;
    for (std::thread &thread : threads)
        thread.join();
    verify();
}

static void launch_some(cudaStream_t stream)
{
    launch(50, 20, stream);
    CHECK(cudaStreamSynchronize(stream));
}

static long resident_kib()
{
    FILE *file = fopen("/proc/self/statm", "r");
    long pages = 0;

    CHECK(!file || fscanf(file, "%*d %ld", &pages) != 1);
    fclose(file);
    return pages * getpagesize() / 1024;
}

// A step is 1,000 launches, or the second number. Each line is answered with the time per launch
// since the last: the mean, and the best of a step.
static void paced()
{
    int count = number[1] ? number[1] : 1000;
    static std::atomic<double> best{1e9};
    unsigned long long before = 0;
    Clock::time_point since = Clock::now();
    auto microseconds = [](Clock::time_point start) {
        return std::chrono::duration<double, std::micro>(Clock::now() - start).count();
    };

    repeat_in_threads({[&](cudaStream_t stream) {
                          Clock::time_point start = Clock::now();
                          launch(number[0], count, stream, number[0] ? BLOCKS : 1);
                          CHECK(cudaStreamSynchronize(stream));
                          best = std::min(best.load(), microseconds(start) / count);
                      }},
                      [&] {
                          printf(
                              "mean %.4f best %.4f worst %.3f resident %ld steps %ld total %.3f\n",
                              microseconds(since) / (launched - before), best.exchange(1e9),
                              worst_step.exchange(0), resident_kib(), step_count.exchange(0),
                              total_time.exchange(0));
                          before = launched;
                          since = Clock::now();
                      });
}

static void load_run_unload(cudaStream_t stream)
{
    int rounds = 100 * ROUNDS_PER_US;
    void *arguments[] = {&rounds};
    unsigned long long counted;
    CUmodule module;
    CUfunction function;
    CUdeviceptr counter;

    CHECK(cuModuleLoad(&module, getenv("CUBIN")));
    CHECK(cuModuleGetFunction(&function, module, "work"));
    CHECK(cuModuleGetGlobal(&counter, nullptr, module, "runs"));
    CHECK(cuLaunchKernel(function, BLOCKS, 1, 1, THREADS, 1, 1, 0, stream, arguments, nullptr));
    CHECK(cuMemcpyDtoHAsync(&counted, counter, sizeof(counted), stream));
    CHECK(cuStreamSynchronize(stream));
    CHECK(counted != 1);
    CHECK(cuModuleUnload(module));
}

static void capture_and_replay(cudaStream_t stream, cudaStreamCaptureMode mode,
                               const std::function<void()> &inside)
{
    cudaGraph_t graph;
    cudaGraphExec_t runnable;

    CHECK(cudaStreamBeginCapture(stream, mode));
    launch(100, 10, stream);
    inside();
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&runnable, graph));
    CHECK(cudaGraphLaunch(runnable, stream));
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaGraphExecDestroy(runnable));
    CHECK(cudaGraphDestroy(graph));
}

static void captures_alone()
{
    repeat_in_threads({[](cudaStream_t stream) {
        capture_and_replay(stream, cudaStreamCaptureModeGlobal, [] { usleep(5000); });
    }});
}

static void captures_beside_launches()
{
    repeat_in_threads({launch_some, [](cudaStream_t stream) {
                           capture_and_replay(stream, cudaStreamCaptureModeThreadLocal,
                                              [] { usleep(5000); });
                       }});
}

// One capture, which makes no call at all until a line comes, beside a thread that launches.
static void paused_capture()
{
    static std::atomic<bool> resumed;

    repeat_in_threads({launch_some,
                       [](cudaStream_t stream) {
                           capture_and_replay(stream, cudaStreamCaptureModeThreadLocal, [] {
                               do
                                   usleep(1000);
                               while (!resumed && !told_to_end);
                           });
                       }},
                      [] { resumed = true; });
}

__device__ volatile int arrived[2];
__device__ int stood_up;

// Gives up after some twenty seconds, so that a hang ends as a failure.
__global__ void meet(int side, int round)
{
    long long start = clock64();

    arrived[side] = round;
    while (arrived[1 - side] < round && !stood_up) {
        if (clock64() - start > 40000000000)
            stood_up = 1;
    }
}

// Each round, one thread launches a kernel that waits for the one that another launches later.
static void mutual()
{
    static std::atomic<int> begun;
    static std::atomic<bool> first_has_ended;
    cudaStream_t late_stream = new_stream();
    int failed;

    meet<<<1, 1>>>(0, 0);
    std::thread late([&] {
        for (int round = 1; !first_has_ended; usleep(500)) {
            if (round <= begun) {
                meet<<<1, 1, 0, late_stream>>>(1, round++);
                CHECK(cudaStreamSynchronize(late_stream));
            }
        }
    });
    repeat_in_threads({[](cudaStream_t stream) {
        meet<<<1, 1, 0, stream>>>(0, begun + 1);
        begun++;
        CHECK(cudaStreamSynchronize(stream));
    }});
    first_has_ended = true;
    late.join();
    CHECK(cudaMemcpyFromSymbol(&failed, stood_up, sizeof(failed)));
    CHECK(failed);
}

__global__ void nothing()
{
}

static void transfer(int kind, char *memory, cudaStream_t stream)
{
    char byte = 0;

    CHECK(kind == 0   ? cudaMemcpyAsync(&byte, memory, 1, cudaMemcpyDeviceToHost, stream)
          : kind == 1 ? cudaMemcpyAsync(memory, &byte, 1, cudaMemcpyHostToDevice, stream)
          : kind == 2 ? cudaMemcpyAsync(memory + 256, memory, 256, cudaMemcpyDeviceToDevice, stream)
                      : cudaMemsetAsync(memory, 0, 256, stream));
}

// Each line moves four threads on to the next of three phases: 25 launches and 4 transfers each;
// launching flat out, or transferring if the number is 1; rest.
static void flat_out()
{
    static std::atomic<int> lines, answers, threads;
    char *memory;

    CHECK(cudaMalloc(&memory, 512));
    auto body = [memory](cudaStream_t stream) {
        thread_local int answered, thread = threads++;

        if (answered % 3 != 2)
            usleep(200);
        else if (number[0])
            transfer(thread, memory, stream);
        else
            nothing<<<1, 1, 0, stream>>>();
        if (answered == lines)
            return;
        if (++answered % 3 == 1) {
            launch(1, 25, stream, 1);
            for (int kind = 0; kind < 4; kind++)
                transfer(kind, memory, stream);
        }
        CHECK(cudaStreamSynchronize(stream));
        answers++;
    };
    repeat_in_threads({body, body, body, body}, [] {
        for (lines++; answers < 4 * lines;)
            usleep(1000);
        printf("phase %d\n", lines % 3);
    });
}

// Each line replays a graph of 100 kernels, 10 copies and 10 memsets until a million kernels have
// run.
static void graph_flood()
{
    cudaStream_t stream = new_stream();
    char *memory;
    size_t free, total;

    CHECK(cudaMalloc(&memory, 512));
    cudaGraphExec_t runnable = build_graph(stream, [&] {
        for (int i = 0; i < 10; i++) {
            CHECK(cudaMemsetAsync(memory, i, 256, stream));
            CHECK(cudaMemcpyAsync(memory + 256, memory, 256, cudaMemcpyDeviceToDevice, stream));
            launch(0, 10, stream, 1);
        }
    });
    launched = 0;
    for (puts("ready"); getchar() != EOF; launched += 1000000) {
        for (int i = 0; i < 10000; i++)
            CHECK(cudaGraphLaunch(runnable, stream));
        CHECK(cudaStreamSynchronize(stream));
        CHECK(cudaMemGetInfo(&free, &total));
        printf("resident %ld gpu %zu\n", resident_kib(), (total - free) / 1024);
    }
    verify();
}

// One graph: an empty kernel, and then ten of the given length from the module CUBIN, which are
// never launched in any other way.
static void graph_replays()
{
    cudaStream_t capturing = new_stream();
    int rounds = number[0] * ROUNDS_PER_US;
    void *arguments[] = {&rounds};
    CUmodule module;
    CUfunction function;

    CHECK(cuModuleLoad(&module, getenv("CUBIN")));
    CHECK(cuModuleGetFunction(&function, module, "work"));
    cudaGraphExec_t runnable = build_graph(capturing, [&] {
        nothing<<<1, 1, 0, capturing>>>();
        for (int i = 0; i < 10; i++)
            CHECK(cuLaunchKernel(function, number[0] ? BLOCKS : 1, 1, 1, THREADS, 1, 1, 0,
                                 capturing, arguments, nullptr));
    });
    repeat_in_threads({[=](cudaStream_t stream) {
        for (int i = 0; i < 10; i++)
            CHECK(cudaGraphLaunch(runnable, stream));
        CHECK(cudaStreamSynchronize(stream));
    }});
}

__global__ void launch_from_device(cudaGraphExec_t runnable)
{
    cudaGraphLaunch(runnable, cudaStreamGraphFireAndForget);
}

// A kernel that runs both from the host and in a graph that the device launches.
static void device_graphs()
{
    cudaStream_t capturing = new_stream();
    unsigned long long flags = cudaGraphInstantiateFlagDeviceLaunch;
    cudaGraphExec_t inner = build_graph(
        capturing, [&] { launch(200, 1, capturing); }, flags);
    CHECK(cudaGraphUpload(inner, capturing));
    cudaGraphExec_t outer =
        build_graph(capturing, [&] { launch_from_device<<<1, 1, 0, capturing>>>(inner); });

    launched = 0;
    repeat_in_threads({[=](cudaStream_t stream) {
        launch(200, 1, stream);
        CHECK(cudaGraphLaunch(outer, stream));
        CHECK(cudaStreamSynchronize(stream));
        launched++;
    }});
}

__global__ void linger(long long cycles)
{
    for (long long start = clock64(); clock64() - start < cycles;)
        continue;
}

// Without a stream capture, which would restrict the other thread.
static void linger_in_a_new_graph(long long cycles, cudaStream_t stream)
{
    void *arguments[] = {&cycles};
    cudaKernelNodeParams kernel = {(void *)linger, 1, 1, 0, arguments, nullptr};
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphExec_t runnable;

    CHECK(cudaGraphCreate(&graph, 0));
    CHECK(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &kernel));
    CHECK(cudaGraphInstantiate(&runnable, graph));
    CHECK(cudaGraphLaunch(runnable, stream));
}

// Short kernels come and go. Each line also begins a kernel that stays for about the given
// milliseconds. In the second number, 1 adds a graph to each step, and 2 builds one for that
// kernel.
static void resident()
{
    cudaStream_t own = new_stream();
    cudaGraphExec_t graph =
        number[1] & 1 ? build_graph(own, [own] { nothing<<<1, 1, 0, own>>>(); }) : 0;
    auto step = [graph](cudaStream_t stream) {
        CHECK(graph && cudaGraphLaunch(graph, stream));
        launch_some(stream);
    };

    linger<<<1, 1, 0, own>>>(0);
    repeat_in_threads({step}, [own] {
        long long cycles = 2000000LL * number[0];

        if (number[1] & 2)
            linger_in_a_new_graph(cycles, own);
        else if (cudaStreamQuery(own) == cudaSuccess)
            linger<<<1, 1, 0, own>>>(cycles);
        report_steps();
    });
}

// It stays the given number of milliseconds ahead of the GPU, and never lets it drain.
static void deep_queue()
{
    std::vector<cudaEvent_t> events(number[0]);
    size_t next = 0;

    for (cudaEvent_t &event : events)
        CHECK(cudaEventCreate(&event));
    repeat_in_threads({[&](cudaStream_t stream) {
        cudaEvent_t event = events[next++ % events.size()];

        CHECK(cudaEventSynchronize(event));
        launch(1000, 1, stream);
        CHECK(cudaEventRecord(event, stream));
    }});
}

static void resets()
{
    std::thread resetter([] {
        while (!told_to_end) {
            for (int i = 0; i < 200; i++)
                timed_step([] { launch_some(0); });
            verify(false);
            CHECK(cudaDeviceReset());
        }
    });

    CHECK(cuInit(0));
    for (puts("ready"); getchar() != EOF;)
        report_steps();
    told_to_end = true;
    resetter.join();
    verify();
}

// Returns from main the given number of milliseconds after a line has come.
static void brief()
{
    launch_some(0);
    await_line();
    for (auto end = Clock::now() + std::chrono::milliseconds(number[0]); Clock::now() < end;)
        launch_some(0);
    verify();
}

template <class Call> static double nanoseconds_each(int count, const Call &call)
{
    Clock::time_point start = Clock::now();

    for (int i = 0; i < count; i++)
        call();
    return std::chrono::duration<double, std::nano>(Clock::now() - start).count() / count;
}

// Even two ways that are the same differ by 1% in their best turns, so neighbours are compared.
static void report_ways(const char *name, const std::function<double(int)> &time)
{
    std::vector<double> around, added;
    auto median = [](std::vector<double> &values) {
        std::sort(values.begin(), values.end());
        return values[values.size() / 2];
    };

    for (int turn = 0; turn < 1000; turn++) {
        double times[2];

        for (int way : {turn % 2, 1 - turn % 2})
            times[way] = time(way);
        around.push_back(times[1]);
        added.push_back(times[0] - times[1]);
    }
    printf("gated_%s %.2f %s %.2f ", name, median(around) + median(added), name, median(around));
}

// Each line is answered with the nanoseconds per empty launch, and per call that does nothing,
// through the gate and around it.
static void both_ways()
{
    auto *own_dlsym = (decltype(&dlsym))dlsym(dlopen("libc.so.6", RTLD_LAZY), "dlsym");
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    decltype(&cuLaunchKernel) launchers[] = {
        cuLaunchKernel, (decltype(&cuLaunchKernel))own_dlsym(driver, "cuLaunchKernel")};
    decltype(&cuCtxGetCurrent) askers[] = {
        cuCtxGetCurrent, (decltype(&cuCtxGetCurrent))own_dlsym(driver, "cuCtxGetCurrent")};
    cudaStream_t stream = new_stream();
    CUfunction function;
    CUcontext context;

    CHECK(cudaGetFuncBySymbol(&function, (const void *)nothing));
    for (puts("ready"); getchar() != EOF; puts("")) {
        report_ways("launch", [&](int way) {
            CHECK(cudaStreamSynchronize(stream));
            return nanoseconds_each(200, [&] {
                launchers[way](function, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, nullptr);
            });
        });
        report_ways("call", [&](int way) {
            return nanoseconds_each(2000, [&] { askers[way](&context); });
        });
    }
    verify();
}

// Each line runs 50 short kernels and, without waiting, one of the given length. In between it
// idles.
static void on_demand()
{
    launch(10);
    CHECK(cudaDeviceSynchronize());
    for (puts("ready"); getchar() != EOF; puts("launched 51")) {
        launch(1000, 50);
        CHECK(cudaStreamSynchronize(0));
        launch(number[0]);
    }
    verify();
}

int main(int argc, char **argv)
{
    const Modes modes = {
        {"threads",
         [] {
             repeat_in_threads({launch_some, launch_some, launch_some, launch_some});
         }},
        {"one-stream", [] { repeat_in_threads({[](cudaStream_t) { launch_some(0); }}); }},
        {"paced", paced},
        {"modules",
         [] {
             repeat_in_threads({load_run_unload, load_run_unload});
         }},
        {"captures-alone", captures_alone},
        {"captures-beside-launches", captures_beside_launches},
        {"paused-capture", paused_capture},
        {"mutual", mutual},
        {"flat-out", flat_out},
        {"graph-flood", graph_flood},
        {"graph-replays", graph_replays},
        {"device-graphs", device_graphs},
        {"resident", resident},
        {"deep-queue", deep_queue},
        {"resets", resets},
        {"brief", brief},
        {"both-ways", both_ways},
        {"on-demand", on_demand},
    };

    run_mode(modes, argc, argv);
}
