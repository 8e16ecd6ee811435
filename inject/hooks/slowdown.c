#include "inject/hooks/slowdown.h"

#include "protocol/base/clock.h"

#include <sys/param.h>

enum {
    TIMED_ONE_IN = 16,
    KERNEL_NS = 2000,
    /* A call that takes longer waits, as for a full queue. */
    CALL_NS_MAX = 25000,
    CALL_TIME_FACTOR = 2,
    SAMPLER_PER_MILLE = 7,
    ATTACHED_PER_DORMANT = 100,
};

static const int64_t WINDOW_MIN = SECOND / 2;

/* When the thread entered its call, if that is timed; otherwise 0. */
static _Thread_local int64_t entered;

/* At random, as a job's calls repeat. */
static bool is_timed(void)
{
    static _Thread_local uint32_t state;

    state = state * 1664525 + 1013904223;
    return state <= UINT32_MAX / TIMED_ONE_IN;
}

void slowdown_enter(struct slowdown *slowdown)
{
    if (slowdown->timing)
        entered = is_timed() ? clock_monotonic() : 0;
}

void slowdown_leave(struct slowdown *slowdown)
{
    if (!slowdown->timing || !entered)
        return;

    int64_t took = clock_monotonic() - entered;
    slowdown->in_calls += MIN(took, CALL_NS_MAX) * TIMED_ONE_IN;
    entered = 0;
}

void slowdown_add(struct slowdown *slowdown, int64_t since)
{
    if (slowdown->timing)
        slowdown->own_work += clock_monotonic() - since;
}

void slowdown_begin_period(struct slowdown *slowdown)
{
    slowdown->window = slowdown->least = (struct slowdown_window){0};
}

/* Work is added when it ends, and may be longer than this interval. The next one takes the rest. */
static int64_t take_own_work(struct slowdown *slowdown, int64_t elapsed)
{
    int64_t work = slowdown->own_work;
    int64_t taken = MIN(work, elapsed);

    slowdown->own_work -= taken;
    return taken;
}

static double share_of(struct slowdown_window window)
{
    return window.elapsed ? (double)window.on_host / (double)window.elapsed : 0;
}

/* A client's requests can cut the intervals short, and a short one says little. */
static void follow_least(struct slowdown *slowdown, int64_t on_host, int64_t elapsed)
{
    slowdown->window.on_host += on_host;
    slowdown->window.elapsed += elapsed;
    if (slowdown->window.elapsed < WINDOW_MIN)
        return;
    if (!slowdown->least.elapsed || share_of(slowdown->window) < share_of(slowdown->least))
        slowdown->least = slowdown->window;
    slowdown->window = (struct slowdown_window){0};
}

int64_t slowdown_take(struct slowdown *slowdown, const struct settings *settings,
                      struct stream_load load, int64_t elapsed)
{
    int64_t on_host = atomic_exchange(&slowdown->in_calls, 0) * CALL_TIME_FACTOR +
                      take_own_work(slowdown, elapsed);
    int64_t on_gpu = (int64_t)load.kernels * KERNEL_NS + elapsed / 100 * settings->burst_percent +
                     (settings->tier == TIER_CONTINUOUS ? elapsed / 1000 * SAMPLER_PER_MILLE : 0);
    int64_t idle = elapsed - load.main_busy - slowdown->busy_ahead;
    int64_t delay = MIN(on_host, MAX(idle, 0));

    slowdown->busy_ahead = MIN(MAX(-idle, 0), SECOND);
    follow_least(slowdown, delay, elapsed);
    return MIN(delay + on_gpu, elapsed);
}

unsigned slowdown_dormant(const struct slowdown *slowdown)
{
    return (unsigned)(share_of(slowdown->least) * OVERHEAD_ANY) / ATTACHED_PER_DORMANT;
}
