#include "tests/host/probe/probe.h"

#include "inject/util/memo.h"

#include <math.h>
#include <time.h>

enum {
    DEPTH_MAX = 128,
};

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

/* A walk and the look-up of its fingerprint, which is all that a launch from a known stack does. */
double probe_time_python(size_t depth, unsigned rounds)
{
    static struct memo leaves;
    struct python_frame frames[DEPTH_MAX];
    double start = now();

    for (unsigned round = 0; round < rounds; round++) {
        struct python_stack stack =
            python_walk(&probe_python, frames, depth < DEPTH_MAX ? depth : DEPTH_MAX);
        uint64_t leaf;

        if (stack.count != depth)
            return NAN;
        if (!memo_find(&leaves, stack.fingerprint, &leaf) && python_set_keys(&probe_python, &stack))
            memo_add(&leaves, stack.fingerprint, frames[0].key);
    }
    return (now() - start) / rounds;
}

double probe_time_native(size_t depth, unsigned rounds)
{
    uintptr_t addresses[DEPTH_MAX];
    bool truncated;
    double start = now();

    for (unsigned round = 0; round < rounds; round++) {
        if (depth > DEPTH_MAX ||
            native_walk(addresses, depth, (struct extent){0}, &truncated) != depth)
            return NAN;
    }
    return (now() - start) / rounds;
}
