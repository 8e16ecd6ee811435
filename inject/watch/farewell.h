/*
 * cuptiFinalize must be called from the exit callback of one of the job's CUDA calls. So the
 * collector asks for a thread, one parks there, and the collector tells it whether that is safe.
 */
#ifndef PCSAMP_INJECT_FAREWELL_H
#define PCSAMP_INJECT_FAREWELL_H

#include "inject/cupti/cupti.h"
#include "inject/pauses.h"
#include "inject/thread.h"

#include <stdatomic.h>

enum farewell_state {
    FAREWELL_NONE,
    FAREWELL_WANTED,
    FAREWELL_PARKED,
    FAREWELL_FINALIZING,
};

struct farewell {
    const struct cupti *cupti;
    struct pauses *pauses;
    struct bell *bell; /* rung when a thread has parked */
    atomic_int state;
    atomic_bool succeeded;
};

/* From an exit callback, outside the gate. CUPTI may be gone when it returns. */
void farewell_offer(struct farewell *farewell);

/* The rest is for the collector's thread. */
void farewell_ask(struct farewell *farewell);
/* Withdraws the request, and lets a parked thread go on. */
void farewell_cancel(struct farewell *farewell);
/* Has the parked thread finalize CUPTI, and waits for it. False if it had left, or failed. */
bool farewell_finalize(struct farewell *farewell);

#endif
