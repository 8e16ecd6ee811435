#include "tests/host/probe/probe.h"

#include <math.h>
#include <time.h>

enum {
    DEPTH_MOST = 128,
};

static volatile uint64_t sink;

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

double probe_time_python(size_t depth, unsigned rounds)
{
    struct python_frame frames[DEPTH_MOST];
    bool truncated;
    double start = now();

    for (unsigned round = 0; round < rounds; round++) {
        uint64_t identity = 0;
        if (depth > DEPTH_MOST || python_walk(&probe_python, frames, depth, &truncated) != depth)
            return NAN;
        for (size_t i = 0; i < depth; i++)
            identity = (identity << 5 | identity >> 59) * 0x9e3779b97f4a7c15 ^ frames[i].key;
        sink = identity;
    }
    return (now() - start) / rounds;
}

double probe_time_native(size_t depth, unsigned rounds)
{
    uintptr_t addresses[DEPTH_MOST];
    bool truncated;
    double start = now();

    for (unsigned round = 0; round < rounds; round++) {
        if (depth > DEPTH_MOST ||
            native_walk(addresses, depth, (struct extent){0}, &truncated) != depth)
            return NAN;
    }
    return (now() - start) / rounds;
}
