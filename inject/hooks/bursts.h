/*
 * The serialized tier samples in short bursts, during which CUPTI runs one kernel at a time. Each
 * burst, and each quiet time between two, goes to the daemon as a window, so that it can tell which
 * executions were slowed. Only the collector's thread calls these, except where said.
 */
#ifndef PCSAMP_INJECT_HOOKS_BURSTS_H
#define PCSAMP_INJECT_HOOKS_BURSTS_H

#include "inject/hooks/sampling.h"

#include <stdatomic.h>

/* Zero it and fill in the first two fields. Nothing was serialized earlier, so windows begin at
 * time 0. */
struct bursts {
    struct sampling *sampling;
    struct wakeup *wakeup; /* has bursts_step() called soon */
    atomic_bool on;        /* a serialized period is open */

    atomic_bool armed; /* the next launch begins a burst */
    atomic_bool triggered;
    atomic_bool refused; /* the job launches graphs */
    atomic_bool open;
    _Atomic int64_t graph_deadline;
    int64_t length;
    int64_t percent;
    int64_t accounted; /* the windows so far reach to here */
    int64_t next_due;  /* the duty allows no burst before this */
    int64_t charged_from;
    int64_t sampling_from;
    int64_t close_limit; /* how long the end of a burst waits for the gate */
    bool saw_launch;
    atomic_bool launched; /* a launch of this burst has returned */
};

void bursts_begin(struct bursts *bursts, const struct settings *settings);
/* Reports again, for a new command, that a graph has ended the bursts. */
void bursts_recall_refusal(struct bursts *bursts);

/* Opens or closes a burst if it is time. Returns when to call again. */
int64_t bursts_step(struct bursts *bursts);
/* Closes an open burst now, if the gate allows. */
void bursts_interrupt(struct bursts *bursts);
/* The same, but it outwaits kernels of some seconds, and no other burst follows. */
void bursts_end(struct bursts *bursts);
/* Unless a burst is open, declares the time up to now quiet. Returns where the windows end. */
int64_t bursts_account(struct bursts *bursts);

/* From a launch, before it enters the gate: if a burst is due, waits briefly for it to begin. */
void bursts_launching(struct bursts *bursts);
/* From a launch that has returned, before it leaves the gate: reads its samples. */
void bursts_launched(struct bursts *bursts);

/* From a graph launch, before it enters the gate: ends the bursts for good, and waits for that. */
void bursts_refuse(struct bursts *bursts);

#endif
