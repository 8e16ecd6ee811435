#include "inject/collect/quiesce.h"

#include "inject/pace.h"

static const int64_t FIRST_ROUND = 20 * MILLISECOND;
static const int64_t LAUNCHES_ROUND_MOST = 160 * MILLISECOND;
static const int64_t CAPTURE_WAIT_MOST = 100 * MILLISECOND;
static const int64_t ASK_MOST = 50 * MILLISECOND;
static const int64_t OTHER_CALLS_WAIT_MOST = 5 * MILLISECOND;
static const int64_t YIELD_AFTER = 250 * MILLISECOND;
static const int64_t SILENCE_WAIT_MOST = 200 * MILLISECOND;
static const int64_t POLL = PACE(MILLISECOND);
/* By then, a call that began before its callback was on has returned, or is waiting for the GPU. */
static const int64_t SETTLING = PACE(10 * MILLISECOND);
/* By then, CUPTI has decoded the samples of every kernel that has ended. */
static const int64_t SILENCE = PACE(35 * MILLISECOND);

static const char CAPTURING[] = "waits for a stream capture to end";
static const char DOUBTING[] =
    "waits up to 30 s, as a stream capture that began unseen may still be open";
static const char BUSY[] = "waits for a moment when the GPU is idle";
static const char LAUNCHING[] = "waits for a launch to return";

bool quiesce_may_be_capturing(struct collector *collector)
{
    CUcontext any;
    size_t count = contexts_count(&collector->contexts, &any);

    return captures_are_possible(&collector->captures, count == 1 ? any : NULL, clock_monotonic());
}

/* What forbids going on with these flags, or NULL. */
static const char *capture_in_the_way(struct collector *collector, unsigned flags)
{
    if (!(flags & QUIESCE_NO_CAPTURE) && (collector->tracer.enabled || !collector->several_streams))
        return NULL;
    if (collector->captures.open > 0)
        return CAPTURING;
    return collector->captures.surveyed && quiesce_may_be_capturing(collector) ? DOUBTING : NULL;
}

static bool must_give_up(struct collector *collector, int64_t deadline, unsigned flags)
{
    int64_t now = clock_monotonic();
    int64_t mail_since = collector->mail_since;

    return now >= deadline || collector->gate.breached || collector->gate.rivals > 0 ||
           collector->contexts.frozen ||
           ((flags & QUIESCE_YIELDING) && mail_since && now >= mail_since + YIELD_AFTER);
}

/*
 * Asking the driver would break a capture, and then only the trace can tell. Without one, it is
 * enough that kernels on a single stream cannot be waiting for each other.
 */
static bool is_idle(struct collector *collector)
{
    if (quiesce_may_be_capturing(collector))
        return collector->tracer.enabled ? tracer_flush(&collector->tracer)
                                         : !collector->several_streams;
    enum activity activity =
        contexts_await_idle(&collector->contexts, clock_monotonic() + ASK_MOST);
    return activity == ACTIVITY_IDLE ||
           (activity == ACTIVITY_UNKNOWN && tracer_flush(&collector->tracer));
}

/* With launches held and none inside. On success, all calls are held. */
static bool try_to_rest(struct collector *collector)
{
    struct gate *gate = &collector->gate;

    if (collector->captures.surveyed && !is_idle(collector))
        return false;
    gate_move(gate, GATE_ALL);
    if (gate_await_clear(gate, clock_monotonic() + OTHER_CALLS_WAIT_MOST)) {
        if (collector->captures.surveyed)
            return true;
        captures_survey(&collector->captures, contexts_next_capture_id(&collector->contexts),
                        clock_monotonic());
    }
    gate_move(gate, GATE_LAUNCHES);
    return false;
}

/*
 * A running kernel may be waiting for a launch that the gate holds. So each round ends by letting
 * the held ones pass; rounds get longer, so that a queue of long kernels still empties.
 */
static const char *await_rest(struct collector *collector, int64_t deadline, unsigned flags)
{
    int64_t round = FIRST_ROUND;
    int64_t round_end = clock_monotonic() + round;

    while (!must_give_up(collector, deadline, flags)) {
        bool clear = gate_is_clear(&collector->gate, GATE_LAUNCHES);
        const char *obstacle = capture_in_the_way(collector, flags);

        if (obstacle)
            return obstacle;
        if (clear && try_to_rest(collector))
            return collector->gate.breached ? BUSY : capture_in_the_way(collector, flags);
        sampling_drain(&collector->sampling);
        if (clock_monotonic() >= round_end) {
            gate_admit_launches(&collector->gate);
            round *= 2;
            round_end = clock_monotonic() + round;
        }
        thread_sleep(POLL);
    }
    return BUSY;
}

/* Samples that keep coming also betray a kernel that an old driver cannot tell of. */
static bool await_last_samples(struct collector *collector)
{
    int64_t last_sample = clock_monotonic();
    int64_t deadline = last_sample + SILENCE_WAIT_MOST;

    if (collector->sampling.live == 0 || collector->sampling.settings.tier != TIER_CONTINUOUS)
        return true;
    for (int64_t now = last_sample; now - last_sample < SILENCE; now = clock_monotonic()) {
        if (sampling_drain(&collector->sampling))
            last_sample = now;
        if (last_sample > deadline)
            return false;
        thread_sleep(POLL);
    }
    return true;
}

/* Holding only the next capture's beginning catches the gap between two, and stalls nothing else.
 */
static const char *await_end_of_capture(struct collector *collector, unsigned flags)
{
    int64_t deadline = clock_monotonic() + CAPTURE_WAIT_MOST;
    while (collector->captures.open > 0 && clock_monotonic() < deadline)
        thread_sleep(POLL);
    return capture_in_the_way(collector, flags);
}

const char *quiesce(struct collector *collector, int64_t limit, unsigned flags)
{
    int64_t now = clock_monotonic();
    struct gate *gate = &collector->gate;

    if (capture_in_the_way(collector, flags) == DOUBTING)
        return DOUBTING;
    if (now < collector->watching_since + SETTLING)
        thread_sleep(collector->watching_since + SETTLING - now);
    if (!gate_close(gate, GATE_CAPTURES, CAPTURE_WAIT_MOST))
        return CAPTURING;

    const char *obstacle = await_end_of_capture(collector, flags);
    if (!obstacle) {
        gate_move(gate, GATE_LAUNCHES);
        contexts_release_launches(&collector->contexts);
        obstacle = await_rest(collector, now + limit, flags);
    }
    if (!obstacle && (flags & QUIESCE_NO_CAPTURE) && !await_last_samples(collector))
        obstacle = BUSY;
    if (obstacle)
        gate_open(gate);
    return obstacle;
}

/* A launch may be waiting for one that is held, so the gate opens between the rounds. */
const char *quiesce_launches(struct collector *collector)
{
    for (int64_t round = FIRST_ROUND; round <= LAUNCHES_ROUND_MOST; round *= 2) {
        if (gate_close(&collector->gate, GATE_LAUNCHES, round))
            return NULL;
        if (collector->mail_since)
            break;
    }
    return LAUNCHING;
}
