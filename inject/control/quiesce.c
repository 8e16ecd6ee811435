#include "inject/control/quiesce.h"

#include "inject/loader/loader.h"
#include "inject/util/log.h"
#include "inject/util/pace.h"

/* How long an attempt may take. The last two fit the daemon's wait for a flush, and the exiting
 * thread's for us.
 */
static const int64_t LIMITS[] = {
    [QUIESCE_BACKGROUND] = 250 * MILLISECOND,
    [QUIESCE_STOP] = 600 * MILLISECOND,
    [QUIESCE_EXIT] = SECOND,
};
/* How long a launch is held behind its own stream: this, and twice the backlog that was seen. */
static const int64_t LAUNCH_HOLD = 100 * MILLISECOND;
static const int64_t BACKLOG_MAX = 5 * SECOND;
static const int64_t STREAM_CAPTURE_WAIT_MAX = 100 * MILLISECOND;
static const int64_t SEAL_WAIT_MAX = 2 * MILLISECOND;
static const int64_t SILENCE_WAIT_MAX = 150 * MILLISECOND;
static const int64_t RETRY_GAP_MIN = PACE(250 * MILLISECOND);
static const int64_t RETRY_GAP_MAX = PACE(30 * SECOND);
static const int64_t POLL = PACE(500 * MICROSECOND);
/* By then, a thread that has passed the gate holds the loader's lock, or shows in its counter. */
static const int64_t SETTLING = 5 * MILLISECOND;
/* By then, CUPTI has decoded the samples of every kernel that has ended. */
static const int64_t SILENCE = PACE(35 * MILLISECOND);

static const char CAPTURING[] = "waits for a stream capture to end";
static const char BUSY[] = "waits for a moment when the GPU is idle";
static const char CALLING[] = "waits for a CUDA call to return";
static const char CATCHING_UP[] = "lets the job catch up";
static const char LOADING[] = "waits for the job to finish loading a library";

/*
 * CUPTI calls the loader. A thread that holds the loader's lock, and calls the driver from a
 * constructor, would wait at the gate for CUPTI while CUPTI waited for it. So dlopen is held too,
 * and the gate is sealed only once the lock has been seen free since the last one began.
 */
static const char *seal(struct gate *gate, unsigned classes)
{
    int64_t last_unseen = gate->last_unseen;

    if (clock_monotonic() < last_unseen + SETTLING)
        return LOADING;
    loader_enter();
    loader_leave();
    if (!gate_seal(gate, classes, SEAL_WAIT_MAX))
        return CALLING;
    if (gate->last_unseen == last_unseen)
        return NULL;
    gate_unseal(gate);
    return LOADING;
}

/* With the gate sealed to stream captures at least. */
static enum gpu_state mark(struct quiesce *quiesce)
{
    if (quiesce->hooks->stream_captures.open > 0)
        return GPU_BUSY;

    enum gpu_state state = contexts_mark(&quiesce->hooks->contexts);
    quiesce->marked = state == GPU_BUSY ? 0 : clock_monotonic();
    return state;
}

static bool has_drained(struct quiesce *quiesce)
{
    struct gate *gate = &quiesce->hooks->gate;

    if (!quiesce->marked && gate_seal(gate, GATE_STREAM_CAPTURES, SEAL_WAIT_MAX)) {
        mark(quiesce);
        gate_unseal(gate);
    }
    return quiesce->marked && contexts_poll(&quiesce->hooks->contexts) != GPU_BUSY;
}

/* With the gate sealed: calls that passed it while the GPU drained may have added work. */
static bool is_idle(struct quiesce *quiesce, bool attached)
{
    struct hooks *hooks = quiesce->hooks;
    enum gpu_state state = mark(quiesce);
    int64_t deadline = clock_monotonic() + SEAL_WAIT_MAX;

    if (state == GPU_BUSY)
        return false;
    enum gpu_state marked;
    while ((marked = contexts_poll(&hooks->contexts)) == GPU_BUSY) {
        if (clock_monotonic() >= deadline)
            return false;
        thread_sleep(POLL / 10);
    }
    if (state == GPU_IDLE && marked == GPU_IDLE)
        return true;
    quiesce->undecidable = true;
    return attached &&
           ((state <= GPU_FAULTED && marked <= GPU_FAULTED) || tracer_flush(&hooks->tracer));
}

static const char *try_to_rest(struct quiesce *quiesce, bool attached)
{
    struct gate *gate = &quiesce->hooks->gate;

    if (!has_drained(quiesce))
        return BUSY;

    const char *obstacle = seal(gate, GATE_ALL_CALLS);
    if (obstacle || is_idle(quiesce, attached))
        return obstacle;
    gate_unseal(gate);
    return BUSY;
}

static bool must_give_up(const struct quiesce *quiesce, enum quiesce_urgency urgency,
                         int64_t deadline)
{
    const struct hooks *hooks = quiesce->hooks;
    int64_t now = clock_monotonic();
    int64_t request_since = *quiesce->request_since;

    return now >= deadline || hooks->gate.overdue || hooks->gate.waiters > 0 ||
           hooks->contexts.frozen ||
           (urgency == QUIESCE_BACKGROUND && request_since &&
            now >= request_since + LIMITS[QUIESCE_BACKGROUND]);
}

/* Holding only the next stream capture's beginning catches the gap between two. */
static const char *await_rest(struct quiesce *quiesce, enum quiesce_urgency urgency, bool attached)
{
    struct hooks *hooks = quiesce->hooks;
    int64_t began = clock_monotonic();
    int64_t deadline =
        began + LIMITS[urgency] + (urgency == QUIESCE_BACKGROUND ? 2 * quiesce->backlog : 0);

    for (;;) {
        bool capturing = stream_captures_are_open(&hooks->stream_captures);

        gate_close(&hooks->gate, capturing ? GATE_STREAM_CAPTURES : GATE_NEW_WORK);
        const char *obstacle = capturing ? CAPTURING : try_to_rest(quiesce, attached);
        if (!obstacle || (quiesce->undecidable && !attached) ||
            must_give_up(quiesce, urgency, capturing ? began + STREAM_CAPTURE_WAIT_MAX : deadline))
            return obstacle;
        sampling_drain(&hooks->sampling);
        thread_sleep(POLL);
    }
}

/* Where an old driver cannot tell, new samples show that a kernel still runs. */
static bool await_last_samples(struct sampling *sampling)
{
    int64_t last_sample = clock_monotonic();
    int64_t deadline = last_sample + SILENCE_WAIT_MAX;

    if (sampling->live == 0 || sampling->settings.tier != TIER_CONTINUOUS)
        return true;
    for (int64_t now = last_sample; now - last_sample < SILENCE; now = clock_monotonic()) {
        if (sampling_drain(sampling))
            last_sample = now;
        if (last_sample > deadline)
            return false;
        thread_sleep(POLL);
    }
    return true;
}

/* An attempt that has held the job for nothing is repeated ever more rarely. */
static void plan_retry(struct quiesce *quiesce, bool held_the_job)
{
    if (held_the_job) {
        quiesce->gap = 2 * quiesce->gap + RETRY_GAP_MIN;
        quiesce->gap = quiesce->gap < RETRY_GAP_MAX ? quiesce->gap : RETRY_GAP_MAX;
    }
    quiesce->due = clock_monotonic() + (held_the_job ? quiesce->gap : RETRY_GAP_MIN / 4);
}

bool quiesce_job(struct quiesce *quiesce, enum quiesce_urgency urgency, bool attached)
{
    struct hooks *hooks = quiesce->hooks;
    uint64_t holds = hooks->gate.holds;
    int64_t began = clock_monotonic();

    quiesce->obstacle = CALLING;
    quiesce->marked = 0;
    quiesce->undecidable = false;
    if (gate_acquire(&hooks->gate, LIMITS[urgency], LAUNCH_HOLD + 2 * quiesce->backlog)) {
        contexts_release_launches(&hooks->contexts);
        quiesce->obstacle = await_rest(quiesce, urgency, attached);
        if (!quiesce->obstacle && quiesce->undecidable && !await_last_samples(&hooks->sampling))
            quiesce->obstacle = BUSY;
        if (quiesce->obstacle)
            gate_open(&hooks->gate);
    }
    if (quiesce->obstacle) {
        plan_retry(quiesce, hooks->gate.holds != holds);
        return false;
    }
    sampling_renew_probes(&hooks->sampling, began);
    quiesce_reset(quiesce);
    return true;
}

bool quiesce_launches(struct quiesce *quiesce)
{
    struct gate *gate = &quiesce->hooks->gate;
    int64_t deadline = clock_monotonic() + LIMITS[QUIESCE_BACKGROUND];

    if (!gate_acquire(gate, LIMITS[QUIESCE_BACKGROUND], 0))
        return false;
    gate_close(gate, GATE_LAUNCHES_AND_CODE);
    while (seal(gate, GATE_LAUNCHES_AND_CODE)) {
        if (must_give_up(quiesce, QUIESCE_BACKGROUND, deadline)) {
            gate_open(gate);
            return false;
        }
        thread_sleep(POLL);
    }
    return true;
}

/*
 * The job is left alone while the work that the last attempt waited for still runs. So it is after
 * a fork has waited for CUPTI to load or probe, or one of its steps would bear all of these waits.
 */
bool quiesce_is_due(struct quiesce *quiesce)
{
    if (loader_has_held_a_fork()) {
        log_line("a fork has waited, so the job is left to catch up");
        quiesce->obstacle = CATCHING_UP;
        quiesce->due = clock_monotonic() + RETRY_GAP_MIN;
    }
    if (quiesce->marked) {
        if (contexts_poll(&quiesce->hooks->contexts) == GPU_BUSY)
            return false;

        int64_t took = clock_monotonic() - quiesce->marked;
        quiesce->backlog = took < BACKLOG_MAX ? took : BACKLOG_MAX;
        quiesce->marked = 0;
    }
    return clock_monotonic() >= quiesce->due;
}

void quiesce_reset(struct quiesce *quiesce)
{
    contexts_unmark(&quiesce->hooks->contexts);
    *quiesce = (struct quiesce){.hooks = quiesce->hooks, .request_since = quiesce->request_since};
}
