/*
 * Estimates how much time a job loses while it is attached, apart from pauses. Its speed cannot
 * tell that: it varies by more than a percent, and a server's is set by its clients. So this adds
 * up two bounds, and errs on the high side:
 *
 * - On the host, a job can lose 1.5 times what the driver's calls take in all, so twice that
 *   is counted. It delays the job only by leaving its GPU idle, so under a trace it counts up to
 *   the idle time of the stream with the most kernels. Other streams' kernels may only be waiting.
 * - On the GPU, tracing costs up to 2 us for each kernel, and the sampler 0.7% of the time. A
 *   burst may cost all of its time.
 *
 * Between periods, the gate and a loaded CUPTI cost a launch-bound job about 0.7%. The estimate for
 * that is no bound: a hundredth of the loss on the host, in the second in which that was least,
 * because even a busy GPU seems idle while the trace pauses.
 */
#ifndef PCSAMP_INJECT_HOOKS_SLOWDOWN_H
#define PCSAMP_INJECT_HOOKS_SLOWDOWN_H

#include "inject/cupti/streams.h"
#include "protocol/settings/settings.h"

#include <stdatomic.h>

/* Zero it. */
struct slowdown {
    atomic_bool timing;
    _Atomic int64_t in_calls; /* since it was last taken */
    _Atomic int64_t own_work; /* what has not been counted yet */
    int64_t busy_ahead;       /* records come in bunches; the collector's own, as is the rest */
    struct slowdown_window {
        int64_t elapsed, on_host;
    } window, least; /* the one that is being filled, and this period's cheapest whole one */
};

/* From the job's threads, around a call of the driver. */
void slowdown_enter(struct slowdown *slowdown);
void slowdown_leave(struct slowdown *slowdown);
/* For work of ours in a call that has been going on `since` then, and counts however long it is. */
void slowdown_add(struct slowdown *slowdown, int64_t since);

/* The rest is for the collector's thread. */
void slowdown_begin_period(struct slowdown *slowdown);
/* The nanoseconds lost in the last `elapsed`, when the GPU had `load`. */
int64_t slowdown_take(struct slowdown *slowdown, const struct settings *settings,
                      struct stream_load load, int64_t elapsed);
/* What the job loses between periods, by the last one, in hundredths of a percent. */
unsigned slowdown_dormant(const struct slowdown *slowdown);

#endif
