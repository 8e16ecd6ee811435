#include "tests/host/probe/probe.h"

#include "inject/stack/python/methods.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    FEW = 16,
    MANY = 64,
    UNANSWERED = -1000,
};

struct python probe_python;
static atomic_long answer;

int probe_find(struct error *why)
{
    return (int)python_find(&probe_python, why);
}

static void name_class(const struct python_frame *frame, struct probe_frame *out)
{
    const char *name = python_class_name(&probe_python, frame);

    snprintf(out->module, sizeof(out->module), "%s",
             python_is_module_call(&probe_python, frame) ? name : "");
    snprintf(out->optimizer, sizeof(out->optimizer), "%s",
             python_is_optimizer_step(&probe_python, frame) ? name : "");
}

long probe_frames(struct probe_frame *out, size_t max)
{
    struct python_frame *frames = calloc(max + 1, sizeof(*frames));
    struct python_stack stack = python_walk(&probe_python, frames, max);
    uint64_t walked = stack.fingerprint;
    size_t count = python_set_keys(&probe_python, &stack) ? stack.count : 0;

    for (size_t i = 0; i < count; i++) {
        out[i].key = frames[i].key;
        out[i].walked = walked;
        out[i].renewed = stack.fingerprint;
        name_class(&frames[i], &out[i]);
        if (!python_describe(&probe_python, &frames[i], &out[i].place))
            count = 0;
    }
    free(frames);
    return stack.truncated ? -(long)count : (long)count;
}

void probe_walk(void)
{
    struct python_frame frames[MANY];

    python_walk(&probe_python, frames, MANY);
}

int probe_may_hold_gil(void)
{
    return python_may_hold_gil(&probe_python);
}

bool probe_has_innermost(void)
{
    return python_innermost(&probe_python);
}

static long count_frames(void)
{
    struct probe_frame frames[FEW];

    return probe_frames(frames, FEW);
}

static void *count_into(void *count)
{
    *(long *)count = count_frames();
    return NULL;
}

long probe_foreign_thread(void)
{
    pthread_t thread;
    long count = UNANSWERED;

    if (pthread_create(&thread, NULL, count_into, &count) == 0)
        pthread_join(thread, NULL);
    return count;
}

void probe_park(int restless)
{
    for (;;) {
        if (answer == UNANSWERED)
            answer = count_frames();
        else if (restless)
            count_frames();
        else
            usleep(1000);
    }
}

void probe_ask(void)
{
    answer = UNANSWERED;
    while (answer == UNANSWERED)
        usleep(1000);
    dprintf(STDOUT_FILENO, "%ld %ld\n", answer, count_frames());
}

static int (*is_finalizing)(void);
static atomic_int checks_left;
static atomic_bool finalized, walked;

/* One check gives its answer from before finalization only after that has ended. */
static int stall(void)
{
    int stale = is_finalizing();

    if (--checks_left == 0) {
        while (!finalized)
            usleep(1000);
    }
    return stale;
}

static void resume(void)
{
    finalized = true;
    while (!walked)
        usleep(1000);
    dprintf(STDOUT_FILENO, "%ld\n", answer);
}

void probe_stall(int check)
{
    atexit(resume);
    checks_left = check;
    is_finalizing = atomic_exchange(&python_is_finalizing, stall);
    while (!finalized)
        answer = count_frames();
    walked = true;
    for (;;)
        pause();
}

void probe_await_stall(void)
{
    while (python_is_finalizing != stall || checks_left != 0)
        usleep(1000);
}

void probe_ask_at_exit(void)
{
    atexit(probe_ask);
}
