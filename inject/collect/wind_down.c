#include "inject/collect/wind_down.h"

#include "inject/log.h"

static const int64_t GATE_LIMIT = 250 * MILLISECOND;
static const int64_t POLL = 2 * MILLISECOND;
/* By then, CUPTI has decoded the samples of every kernel that has ended. */
static const int64_t SILENCE = 35 * MILLISECOND;
static const int64_t CONFIRM_LIMIT = 100 * MILLISECOND;

/* Short enough for the daemon's wait on a flush, and for the exiting thread's wait on us. */
static const int64_t STOP_LIMIT = 600 * MILLISECOND;
static const int64_t EXIT_LIMIT = SECOND;
static const int64_t RETRY_LIMIT = 3 * SECOND;

/* Waits until the trace is complete and the samples have stopped coming. */
static bool await_last_data(struct collector *collector, int64_t limit)
{
    bool continuous = collector->settings.tier == TIER_CONTINUOUS && collector->sampling;
    int64_t now = clock_monotonic();
    int64_t deadline = now + limit;
    int64_t last_sample = now;

    for (; now < deadline; now = clock_monotonic()) {
        bool traced_all = tracer_flush(&collector->tracer);

        if (continuous && contexts_drain(&collector->contexts))
            last_sample = now;
        if (traced_all && (!continuous || now - last_sample >= SILENCE))
            return true;
        thread_sleep(POLL);
    }
    return false;
}

/*
 * Disable waits for every queued kernel, without limit, and a launch that arrives meanwhile hangs.
 * The data can miss a kernel that gives no samples or has yet to start, so the driver is asked too.
 */
bool with_idle_gpu(struct collector *collector, int64_t limit, void (*action)(struct contexts *))
{
    if (collector->gate.captures > 0 || !gate_close(&collector->gate, GATE_LIMIT))
        return false;

    bool idle = collector->gate.captures == 0 && await_last_data(collector, limit) &&
                !collector->gate.breached &&
                contexts_await_idle(&collector->contexts, clock_monotonic() + CONFIRM_LIMIT) &&
                !collector->gate.breached;
    if (idle)
        action(&collector->contexts);
    gate_open(&collector->gate);
    return idle;
}

int64_t wind_down_deliver(struct collector *collector, enum collector_goal goal)
{
    struct contexts *contexts = &collector->contexts;
    int64_t limit = goal == GOAL_EXIT ? EXIT_LIMIT : STOP_LIMIT;

    contexts->closed = true;
    bursts_end(&collector->bursts);
    if (contexts->enabled == 0) {
        contexts_return_unused_leases(contexts);
        if (goal == GOAL_EXIT)
            await_last_data(collector, limit);
    } else if (!with_idle_gpu(collector, limit, contexts_disable)) {
        log_line("the GPU is busy or a stream is being captured; the sampler stays on for now");
        contexts_drain(contexts);
    }

    /* After a stop, a kernel that is still running lies outside the capture and is no loss. */
    uint64_t unfinished = tracer_close(&collector->tracer);
    if (goal == GOAL_EXIT)
        inbox_count(collector->inbox, COUNTER_UNFINISHED, unfinished);
    return collector->settings.tier == TIER_SERIALIZED ? bursts_account(&collector->bursts)
                                                       : clock_monotonic();
}

bool wind_down_finish(struct collector *collector)
{
    struct contexts *contexts = &collector->contexts;

    bursts_end(&collector->bursts);
    if (collector->bursts.open && !contexts->frozen)
        return false;

    /*
     * With running kernels forced out of the trace, an old driver leaves no way to tell whether
     * the GPU is idle. A stopped serialized sampler costs nothing, and goes with its context.
     */
    bool blind = collector->settings.tier == TIER_SERIALIZED && collector->tracer.unfinished > 0;
    if (contexts->enabled > 0 && !contexts->frozen && !blind &&
        !with_idle_gpu(collector, RETRY_LIMIT, contexts_disable))
        return false;

    tracer_disable(&collector->tracer);
    callbacks_disable(&collector->callbacks);
    log_line("collection has ended");
    return true;
}
