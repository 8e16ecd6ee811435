#include "tests/sim/driver/util.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_SECOND UINT64_C(1000000000)
/* Shorter waits spin, as a sleep overshoots by about this much. */
#define SHORTEST_SLEEP_NS 100000

void sim_misuse(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    fputs("sim: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    _exit(2);
}

uint64_t sim_number(const char *text, uint64_t limit)
{
    char *end;

    errno = 0;
    uint64_t value = strtoull(text, &end, strncmp(text, "0x", 2) == 0 ? 16 : 10);
    if (!isdigit((unsigned char)*text) || *end || errno || value > limit)
        sim_misuse("'%s' is not a number from 0 to %" PRIu64, text, limit);
    return value;
}

void *sim_allocate(size_t size)
{
    void *memory = calloc(1, size);

    if (!memory)
        sim_misuse("out of memory");
    return memory;
}

void *sim_copy(const void *bytes, size_t size)
{
    return memcpy(sim_allocate(size + 1), bytes, size);
}

static int compare_texts(const void *left, const void *right)
{
    return strcmp(left, right);
}

const char *sim_intern(const char *text)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static void *texts;

    pthread_mutex_lock(&lock);
    const char **node = tfind(text, &texts, compare_texts);
    if (!node)
        node = tsearch(sim_copy(text, strlen(text)), &texts, compare_texts);
    if (!node)
        sim_misuse("out of memory");
    const char *interned = *node;
    pthread_mutex_unlock(&lock);
    return interned;
}

static _Atomic int64_t clock_step;

void sim_step_clock(int64_t nanoseconds)
{
    clock_step += nanoseconds;
}

int64_t sim_clock_step(void)
{
    return clock_step;
}

uint64_t sim_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec + (uint64_t)clock_step;
}

void sim_wait_until(uint64_t time)
{
    /* A step of the clock in the meantime does not change how long it waits. */
    int64_t step = clock_step;
    uint64_t real = time - (uint64_t)step;
    struct timespec end = {(time_t)(real / NS_PER_SECOND), (long)(real % NS_PER_SECOND)};

    for (uint64_t now = sim_now(); now < time && clock_step == step; now = sim_now()) {
        if (time - now >= SHORTEST_SLEEP_NS)
            clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &end, NULL);
    }
}
