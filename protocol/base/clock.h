/* Clocks and units of time. All times are int64_t nanoseconds. */
#ifndef PCSAMP_PROTOCOL_BASE_CLOCK_H
#define PCSAMP_PROTOCOL_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

static inline int64_t clock_read(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

static inline int64_t clock_monotonic(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

static inline int64_t clock_wall(void)
{
    return clock_read(CLOCK_REALTIME);
}

static inline struct timespec clock_timespec(int64_t nanoseconds)
{
    return (struct timespec){nanoseconds / SECOND, nanoseconds % SECOND};
}

/* The time left until a monotonic deadline, as poll() wants it. */
static inline int clock_milliseconds_until(int64_t deadline)
{
    int64_t left = deadline - clock_monotonic();

    return left <= 0 ? 0 : (int)((left + MILLISECOND - 1) / MILLISECOND);
}

#endif
