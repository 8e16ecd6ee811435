/*
 * Traces kernel executions through CUPTI's activity buffers. A process has one tracer. Only the
 * collector's thread calls these once it has started, and never from a CUPTI callback.
 */
#ifndef PCSAMP_INJECT_TRACER_H
#define PCSAMP_INJECT_TRACER_H

#include "inject/collect/cupti.h"
#include "inject/inbox.h"

struct tracer {
    const struct cupti *cupti;
    struct inbox *inbox;
    bool enabled;
    atomic_bool closed;  /* records are discarded from now on */
    atomic_bool forcing; /* records without an end are unfinished, not damaged */
    atomic_uint_fast64_t unfinished;
    atomic_int lent; /* buffers that CUPTI holds */
    atomic_size_t buffer_size;
    atomic_size_t returned_bytes;
};

/* Must come before the first sampler: afterwards CUPTI refuses. */
int tracer_start(struct tracer *tracer, const struct cupti *cupti, struct inbox *inbox,
                 struct error *error);
/* Posts what has finished, and sizes the next buffers by what came since the last tick. */
void tracer_tick(struct tracer *tracer);
/* Posts what has finished. Returns whether that is everything that was launched. */
bool tracer_flush(struct tracer *tracer);
/* Posts the rest, and nothing later. Returns the number of executions that had not finished. */
uint64_t tracer_close(struct tracer *tracer);
void tracer_disable(struct tracer *tracer);

#endif
