/* Routes CUPTI's callbacks, which run on the job's threads. The collector's thread calls these. */
#ifndef PCSAMP_INJECT_HOOKS_CALLBACKS_H
#define PCSAMP_INJECT_HOOKS_CALLBACKS_H

#include "inject/hooks/hooks.h"

/* From now on, the calling thread's own CUDA calls pass unseen; or no longer. */
void callbacks_ignore_this_thread(bool ignore);

/*
 * Becomes CUPTI's one subscriber, which initializes CUPTI. `*subscriber` is NULL if that fails, and
 * may be set after any other failure.
 */
CUptiResult callbacks_subscribe(struct hooks *hooks, CUpti_SubscriberHandle *subscriber,
                                struct error *error);
/*
 * CUPTI then shows each launch's cubin, which is how those loaded before the attach are found. It
 * never samples a kernel that it first shows while no sampler is enabled.
 */
void callbacks_set_showing(struct hooks *hooks, CUpti_SubscriberHandle subscriber,
                           enum showing showing);

#endif
