// Workloads for tests/gpu/bench. For each line "WORKLOAD SECONDS" it runs steps for that long, and
// prints the wall clock before the first and after each.
#include "work.cuh"

static __global__ void empty()
{
}

static double now()
{
    return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch())
        .count();
}

int main()
{
    cudaStream_t stream = new_stream();
    const Modes steps = {
        {"1ms", [&] { launch(1000, 20, stream); }},
        {"28us", [&] { launch(25, 500, stream); }},
        {"empty",
         [&] {
             for (int i = 0; i < 1000; i++)
                 empty<<<1, 1, 0, stream>>>();
         }},
        {"graph",
         [&] {
             static cudaGraphExec_t graph = build_graph(stream, [&] { launch(4, 50, stream); });
             for (int i = 0; i < 20; i++)
                 CHECK(cudaGraphLaunch(graph, stream));
         }},
    };
    char name[16];

    for (double seconds; scanf("%15s %lf", name, &seconds) == 2;) {
        std::vector<double> times = {now()};

        do {
            steps.at(name)();
            CHECK(cudaStreamSynchronize(stream));
            times.push_back(now());
        } while (times.back() < times[0] + seconds);
        for (double time : times)
            printf("%.6f ", time);
        puts("");
        fflush(stdout);
    }
    _exit(0);
}
