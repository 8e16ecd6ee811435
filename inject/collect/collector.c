#include "inject/collect/collector.h"

#include "inject/collect/null_guard.h"
#include "inject/collect/wind_down.h"
#include "inject/log.h"

static const int64_t TICK = 100 * MILLISECOND;
/* CUPTI's worker needs a few of its rounds to decode the samples of a kernel that just ended. */
static const int64_t DECODE_LAG = 30 * MILLISECOND;

enum {
    SILENT_TICKS_MOST = 10
};

void collector_init(struct collector *collector, struct inbox *inbox, struct modules *modules)
{
    collector->inbox = inbox;
    collector->callbacks = (struct callbacks){
        .cupti = &collector->cupti, .contexts = &collector->contexts, .modules = modules};
    pthread_mutex_init(&collector->lock, NULL);
    pthread_cond_init(&collector->changed, NULL);
    gate_init(&collector->gate);
    leases_init(&collector->leases, inbox);
}

static bool is_serialized(const struct collector *collector)
{
    return collector->settings.tier == TIER_SERIALIZED;
}

/* On Blackwell, setting the period or the hardware buffer's size has silenced the sampler. */
static void watch_for_silence(struct collector *collector)
{
    uint64_t launches = collector->gate.passed;

    if (launches == collector->launches_seen)
        return;
    collector->launches_seen = launches;
    if (++collector->silent_ticks % SILENT_TICKS_MOST == 0 &&
        contexts_any_silent(&collector->contexts)) {
        log_line("the sampler is silent; trying CUPTI's default period and buffer");
        with_idle_gpu(collector, SECOND, contexts_restart_untuned);
    }
}

/* Returns the time up to which the windows are complete. */
static int64_t collect(struct collector *collector)
{
    /* In a burst the launching threads can starve a flush, and then nobody would close it. */
    if (collector->bursts.open)
        return collector->bursts.accounted;
    tracer_tick(&collector->tracer);
    if (collector->sampling) {
        contexts_enable_waiting(&collector->contexts);
        contexts_drain(&collector->contexts);
        watch_for_silence(collector);
    }
    return is_serialized(collector) ? bursts_account(&collector->bursts) : clock_monotonic();
}

static void post_flushed(struct collector *collector, uint64_t id, int64_t until)
{
    struct item *item = id ? item_create(ITEM_FLUSHED, 0, 0) : NULL;

    if (item) {
        item->flushed.id = id;
        item->flushed.until = until;
        inbox_post(collector->inbox, item);
    }
}

static void flush(struct collector *collector, uint64_t id)
{
    if (is_serialized(collector))
        bursts_interrupt(&collector->bursts);
    else if (collector->sampling)
        thread_sleep(DECODE_LAG);
    post_flushed(collector, id, collect(collector));
}

/* Sleeps until the deadline or a request. Takes the id of a flush only while it may collect. */
static enum collector_goal await(struct collector *collector, int64_t deadline, uint64_t *flush_id)
{
    pthread_mutex_lock(&collector->lock);
    while (collector->goal == GOAL_COLLECT && !collector->flush_wanted && !collector->woken &&
           wait_until(&collector->changed, &collector->lock, deadline))
        continue;
    enum collector_goal goal = collector->goal;
    collector->woken = false;
    *flush_id = goal == GOAL_COLLECT ? collector->flush_wanted : 0;
    collector->flush_wanted -= *flush_id;
    pthread_mutex_unlock(&collector->lock);
    return goal;
}

static enum collector_goal collect_until_told(struct collector *collector)
{
    int64_t next_tick = clock_monotonic() + TICK;
    enum collector_goal goal;
    uint64_t flush_id;

    do {
        int64_t next = is_serialized(collector) ? bursts_step(&collector->bursts) : next_tick;

        goal = await(collector, next < next_tick ? next : next_tick, &flush_id);
        if (flush_id) {
            flush(collector, flush_id);
        } else if (goal == GOAL_COLLECT && clock_monotonic() >= next_tick) {
            collect(collector);
            next_tick = clock_monotonic() + TICK;
        }
    } while (goal == GOAL_COLLECT);
    return goal;
}

/* Returns false if the job begins to exit first. */
static bool pause_for(struct collector *collector, int64_t span)
{
    int64_t deadline = clock_monotonic() + span;

    pthread_mutex_lock(&collector->lock);
    while (collector->goal != GOAL_EXIT &&
           wait_until(&collector->changed, &collector->lock, deadline))
        continue;
    bool exiting = collector->goal == GOAL_EXIT;
    pthread_mutex_unlock(&collector->lock);
    return !exiting;
}

static void *run(void *argument)
{
    struct collector *collector = argument;
    enum collector_goal goal = collect_until_told(collector);
    int64_t until = wind_down_deliver(collector, goal);

    pthread_mutex_lock(&collector->lock);
    post_flushed(collector, collector->flush_wanted, until);
    collector->delivering = false;
    pthread_mutex_unlock(&collector->lock);

    /* Each attempt can hold the job's launches, so they come ever more rarely. */
    for (int64_t pause = SECOND; goal == GOAL_STOP && !wind_down_finish(collector); pause *= 2) {
        if (!pause_for(collector, pause))
            break;
    }
    collector->contexts.frozen = true;
    collector->running = false;
    return NULL;
}

static void wake(void *argument)
{
    struct collector *collector = argument;

    pthread_mutex_lock(&collector->lock);
    collector->woken = true;
    pthread_cond_signal(&collector->changed);
    pthread_mutex_unlock(&collector->lock);
}

static void start_sampling(struct collector *collector)
{
    struct error error;

    if (cupti_pin_nvperf(&collector->cupti, &error) < 0) {
        inbox_trouble(collector->inbox, COUNTER_SAMPLER_FAILED, "%s", error.text);
        return;
    }
    if (!null_guard_install(collector->cupti.library))
        log_line("this CUPTI has no strdup to guard");
    collector->callbacks.bursts = is_serialized(collector) ? &collector->bursts : NULL;
    collector->sampling = callbacks_enable(&collector->callbacks, &error) == 0;
    if (!collector->sampling) {
        collector->contexts.closed = true;
        inbox_trouble(collector->inbox, COUNTER_SAMPLER_FAILED, "%s", error.text);
    }
}

void collector_attach(struct collector *collector, const struct settings *settings)
{
    struct sampler_plan plan = {
        .cupti = &collector->cupti, .inbox = collector->inbox, .settings = *settings};
    struct error error;

    collector->settings = *settings;
    contexts_init(&collector->contexts, &plan, &collector->gate, &collector->leases);
    bursts_init(&collector->bursts, &collector->contexts, wake, collector);
    if (cupti_load(&collector->cupti, &error) < 0) {
        inbox_trouble(collector->inbox, COUNTER_CUPTI_MISSING, "%s", error.text);
        return;
    }
    /* Even with nothing to be called back for: tracing would take another tool's records. */
    CUptiResult result = callbacks_subscribe(&collector->callbacks, &error);
    if (result != CUPTI_SUCCESS) {
        bool held = result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
        inbox_trouble(collector->inbox, held ? COUNTER_CUPTI_HELD : COUNTER_CUPTI_FAILED, "%s",
                      error.text);
        return;
    }
    if (settings->trace &&
        tracer_start(&collector->tracer, &collector->cupti, collector->inbox, &error) < 0)
        inbox_trouble(collector->inbox, COUNTER_CUPTI_FAILED, "%s", error.text);
    if (settings->tier != TIER_OFF)
        start_sampling(collector);

    collector->running = collector->delivering = true;
    if (thread_start("pcsamp-collect", run, collector))
        return;
    collector->running = collector->delivering = false;
    collector->contexts.closed = true;
    wind_down_finish(collector);
    inbox_trouble(collector->inbox, COUNTER_CUPTI_FAILED, "the job cannot start another thread");
}

void collector_request(struct collector *collector, enum collector_goal goal)
{
    pthread_mutex_lock(&collector->lock);
    if (goal > collector->goal)
        collector->goal = goal;
    pthread_cond_signal(&collector->changed);
    pthread_mutex_unlock(&collector->lock);
}

bool collector_flush(struct collector *collector, uint64_t id)
{
    pthread_mutex_lock(&collector->lock);
    bool delivering = collector->delivering;
    collector->flush_wanted = id;
    pthread_cond_signal(&collector->changed);
    pthread_mutex_unlock(&collector->lock);
    return delivering;
}

bool collector_is_delivering(struct collector *collector)
{
    pthread_mutex_lock(&collector->lock);
    bool delivering = collector->delivering;
    pthread_mutex_unlock(&collector->lock);
    return delivering;
}
