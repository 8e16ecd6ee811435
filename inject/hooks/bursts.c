#include "inject/hooks/bursts.h"

/* Bursts are reported this much wider on each side, as CUPTI only approximates the host's clock. */
static const int64_t GUARD = MILLISECOND;
static const int64_t POLL = 2 * MILLISECOND;
static const int64_t TRIGGER_WAIT_MAX = 50 * MILLISECOND;
static const int64_t GATE_LIMIT = 250 * MILLISECOND;
static const int64_t GATE_LIMIT_MAX = 4 * SECOND;
static const int64_t GRAPH_WAIT_MAX = 5 * SECOND;

enum {
    END_ATTEMPTS = 6
};

void bursts_begin(struct bursts *bursts, const struct settings *settings)
{
    bursts->length = settings->burst_ms * MILLISECOND;
    bursts->percent = settings->burst_percent ? settings->burst_percent : 1;
    bursts->next_due = 0;
    bursts->triggered = false;
    bursts->armed = true;
    bursts->on = true;
}

void bursts_recall_refusal(struct bursts *bursts)
{
    if (bursts->refused)
        queue_problem(bursts->sampling->queue, COUNTER_GRAPH_REFUSED, "%s", "");
}

static void post_window(struct bursts *bursts, enum window_kind kind, int64_t end)
{
    struct item *item = item_create(ITEM_WINDOW, 0, 0);

    /* Without the item the span stays uncovered, and its executions read `unknown`. */
    if (item) {
        item->window.kind = kind;
        item->window.start = bursts->accounted;
        item->window.end = end;
        queue_post(bursts->sampling->queue, item);
    }
    bursts->accounted = end;
}

int64_t bursts_account(struct bursts *bursts)
{
    /* This reaches into the future, which begin() honours. */
    int64_t end = clock_monotonic() + GUARD;

    if (!bursts->open && end > bursts->accounted)
        post_window(bursts, WINDOW_QUIET, end);
    return bursts->accounted;
}

/* A burst is charged at its real length, with the waits at both of its ends. */
static void charge(struct bursts *bursts)
{
    int64_t percent = bursts->percent;
    int64_t now = clock_monotonic();

    bursts->next_due = now + (now - bursts->charged_from) * (100 - percent) / percent;
}

static void begin(struct bursts *bursts)
{
    struct gate *gate = bursts->sampling->gate;

    bursts->charged_from = clock_monotonic();
    if (!gate_shut(gate, GATE_LAUNCHES_AND_CODE, GATE_LIMIT)) {
        charge(bursts);
        return;
    }
    /* Set before `refused` is read; a graph launch does the reverse, so one sees the other. */
    bursts->open = true;
    int64_t start = clock_monotonic() - GUARD;
    if (!bursts->refused && sampling_start_burst(bursts->sampling)) {
        post_window(bursts, WINDOW_QUIET, start);
        post_window(bursts, WINDOW_BURST_OPEN, start);
        bursts->sampling_from = clock_monotonic();
        bursts->launched = false;
        bursts->saw_launch = false;
        bursts->close_limit = GATE_LIMIT;
    } else {
        bursts->open = false;
        bursts->next_due = clock_monotonic() + SECOND;
    }
    gate_open(gate);
}

void bursts_interrupt(struct bursts *bursts)
{
    struct gate *gate = bursts->sampling->gate;

    if (!bursts->open)
        return;
    /* Each failure lets more launches in, so several threads' long kernels need a longer wait. */
    if (!gate_shut(gate, GATE_LAUNCHES_AND_CODE, bursts->close_limit)) {
        if (bursts->close_limit < GATE_LIMIT_MAX)
            bursts->close_limit *= 2;
        return;
    }
    bool stopped = sampling_stop_burst(bursts->sampling);
    int64_t end = clock_monotonic() + GUARD;
    gate_open(gate);
    if (!stopped)
        return;

    charge(bursts);
    bursts->open = false;
    /* The window tells the daemon that it has all of the burst's samples. */
    sampling_drain(bursts->sampling);
    post_window(bursts, WINDOW_BURST, end);
}

void bursts_end(struct bursts *bursts)
{
    bursts->on = false;
    bursts->armed = false;
    bursts->triggered = false;
    for (int attempt = 0; bursts->open && attempt < END_ATTEMPTS; attempt++)
        bursts_interrupt(bursts);
}

/*
 * A burst's first launch waits for all the kernels that were queued before it, which are not
 * sampled. So the sampling time counts from when that launch returns.
 */
static bool has_run_its_time(struct bursts *bursts, int64_t now)
{
    const struct gate *gate = bursts->sampling->gate;
    int64_t length = bursts->length;

    if (!bursts->saw_launch && bursts->launched) {
        bursts->saw_launch = true;
        bursts->sampling_from = now;
    }
    return now >= bursts->sampling_from + length &&
           (bursts->saw_launch || gate_is_clear(gate, GATE_LAUNCHES));
}

int64_t bursts_step(struct bursts *bursts)
{
    int64_t now = clock_monotonic();

    if (bursts->open) {
        if (bursts->refused || !bursts->on || has_run_its_time(bursts, now))
            bursts_interrupt(bursts);
        return now + POLL;
    }
    if (bursts->refused || !bursts->on)
        return INT64_MAX;
    if (now < bursts->next_due)
        return bursts->next_due;
    /* Kernels that are queued already are not sampled, so a burst begins with a launch. */
    if (!bursts->triggered) {
        bursts->armed = true;
        return INT64_MAX;
    }
    if (now < bursts->accounted + GUARD)
        return bursts->accounted + GUARD;
    bursts->armed = false;
    begin(bursts);
    bursts->triggered = false;
    return now + POLL;
}

void bursts_launching(struct bursts *bursts)
{
    if (!bursts->armed || bursts->refused || bursts->sampling->live == 0 ||
        !atomic_exchange(&bursts->armed, false))
        return;

    int64_t deadline = clock_monotonic() + TRIGGER_WAIT_MAX;
    bursts->triggered = true;
    pauses_begin(bursts->sampling->gate->pauses);
    wakeup_signal(bursts->wakeup);
    while (bursts->triggered && clock_monotonic() < deadline)
        thread_sleep(100 * MICROSECOND);
    pauses_end(bursts->sampling->gate->pauses);
}

/* Once CUPTI's buffer is full, it adds later kernels' samples up and drops their correlation ids.
 */
void bursts_launched(struct bursts *bursts)
{
    if (!bursts->open)
        return;
    sampling_drain(bursts->sampling);
    bursts->launched = true;
}

void bursts_refuse(struct bursts *bursts)
{
    if (bursts->on && !bursts->refused && !atomic_exchange(&bursts->refused, true))
        bursts_recall_refusal(bursts);
    if (!bursts->open)
        return;

    /* One deadline for all launches, or a burst that cannot be closed would delay each of them. */
    int64_t deadline = 0;
    atomic_compare_exchange_strong(&bursts->graph_deadline, &deadline,
                                   clock_monotonic() + GRAPH_WAIT_MAX);
    pauses_begin(bursts->sampling->gate->pauses);
    while (bursts->open && clock_monotonic() < bursts->graph_deadline)
        thread_sleep(200 * MICROSECOND);
    pauses_end(bursts->sampling->gate->pauses);
}
