/* Routes CUPTI's callbacks, which run on the job's threads. The collector's thread calls these. */
#ifndef PCSAMP_INJECT_CALLBACKS_H
#define PCSAMP_INJECT_CALLBACKS_H

#include "inject/collect/collector.h"

/* From now on, the calling thread's own CUDA calls pass unseen; or no longer. */
void callbacks_ignore_this_thread(bool ignore);

/*
 * Becomes CUPTI's one subscriber, and passes every call of the driver through the gate. CUPTI
 * initializes itself in here if it has to. It may be subscribed even after a failure.
 */
CUptiResult callbacks_subscribe(struct collector *collector, struct error *error);
/*
 * CUPTI then shows each launch's cubin, which is how those loaded before the attach are found. It
 * never samples a kernel that it first shows while no sampler is enabled.
 */
void callbacks_show_cubins(struct collector *collector, bool show);
/*
 * Only just before finalizing. A thread whose call loses its exit callback this way counts as
 * inside that call for good: it gets no more callbacks, and one correlation id. Unsubscribing has
 * no such effect.
 */
void callbacks_disable(struct collector *collector);

#endif
