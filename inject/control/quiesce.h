/*
 * Brings the job to rest: its threads are held outside the driver, and its GPUs have drained.
 * Initializing or finalizing CUPTI at any other time can hang or crash it. An attempt that fails
 * lets the job go on, and says what was in the way. For the collector's thread.
 */
#ifndef PCSAMP_INJECT_CONTROL_QUIESCE_H
#define PCSAMP_INJECT_CONTROL_QUIESCE_H

#include "inject/hooks/hooks.h"

enum quiesce_urgency {
    QUIESCE_BACKGROUND, /* it gives way to the daemon's requests */
    QUIESCE_STOP,       /* the daemon waits for the last data */
    QUIESCE_EXIT,
};

/* A series of attempts. Fill in the first two fields, and zero the rest. */
struct quiesce {
    struct hooks *hooks;
    const _Atomic int64_t *request_since; /* when a request came that waits for this thread, or 0 */
    const char *obstacle;                 /* of the last attempt, for people; or NULL */
    bool undecidable;                     /* the driver could not tell whether the GPU is idle */
    int64_t due, gap;
    int64_t marked;  /* when the work that is still waited for was marked, or 0 */
    int64_t backlog; /* how long the last such work took */
};

/*
 * On success no thread is in the driver or the loader, no stream is capturing, the GPUs are idle
 * and the gate is sealed; the caller opens it. `attached` lets the trace stand in for an old
 * driver.
 */
bool quiesce_job(struct quiesce *quiesce, enum quiesce_urgency urgency, bool attached);
/* The same, but it only keeps launches and the loading of code out, and the GPUs may be busy. */
bool quiesce_launches(struct quiesce *quiesce);
/* Whether another attempt could succeed by now, and the job has had time to catch up. */
bool quiesce_is_due(struct quiesce *quiesce);
/* Begins a new series. */
void quiesce_reset(struct quiesce *quiesce);

#endif
