/*
 * Traces kernels, copies and memsets through CUPTI's activity buffers. A process has one tracer.
 * Only the collector, or cuInit's thread in its place, calls these; never from a CUPTI callback.
 */
#ifndef PCSAMP_INJECT_CUPTI_TRACER_H
#define PCSAMP_INJECT_CUPTI_TRACER_H

#include "inject/cupti/cupti.h"
#include "inject/cupti/gpu_limits.h"
#include "inject/cupti/kernel_names.h"
#include "inject/cupti/launch_counts.h"
#include "inject/cupti/streams.h"
#include "inject/stack/stacks.h"

#include <stdatomic.h>

/* What becomes of the kernels that have not ended when the trace closes. */
enum trace_end {
    TRACE_STOPS,     /* they run on, outside the capture */
    TRACE_CUT_SHORT, /* they are lost: the job exits, or its GPU has faulted */
    TRACE_GONE,      /* CUPTI has ended the trace by itself, and cannot be asked */
};

struct tracer {
    const struct cupti *cupti;
    struct queue *queue;
    struct stacks *stacks;
    struct kernel_names names;
    struct launch_counts counts;
    struct streams streams;
    struct gpu_limits gpu_limits; /* it wants those of the GPUs in its records */
    _Atomic int64_t last_graph_launch;
    atomic_bool enabled;
    atomic_bool open;           /* otherwise records are discarded */
    atomic_bool forcing;        /* records without an end are unfinished, not damaged */
    _Atomic enum trace_end end; /* while forcing */
    int64_t complete_until;     /* all that began before has been posted; INT64_MAX if all at all */
    int64_t last_flush;
    pthread_mutex_t lock;     /* guards the next three; nothing nests in it */
    struct lent_buffer *lent; /* those that CUPTI holds, oldest first */
    unsigned generation;      /* buffers of an earlier one are not listed there */
    struct unfinished {
        uint64_t count;
        /* The first to be launched, which alone cannot be waiting for another. */
        struct launch_count *oldest;
        uint32_t correlation;
        int64_t due_since;
    } unfinished;
    atomic_size_t buffer_size;
    atomic_size_t returned_bytes;
};

void tracer_init(struct tracer *tracer, const struct cupti *cupti, struct queue *queue,
                 struct stacks *stacks);
/* Does nothing if it is enabled. CUPTI refuses while a sampler is. */
int tracer_enable(struct tracer *tracer, struct error *error);
/* Executions that are launched from now on are posted. */
void tracer_open(struct tracer *tracer);

/*
 * Posts what has finished, and sizes the next buffers by what came since the last tick. Unless the
 * data is `awaited`, an old CUPTI may keep some of it for a second.
 */
void tracer_tick(struct tracer *tracer, bool awaited);
/* Posts what has finished. Returns whether that is everything that was launched. */
bool tracer_flush(struct tracer *tracer);
/* Posts the rest, and nothing later. Returns the number of executions that had not finished. */
uint64_t tracer_close(struct tracer *tracer, enum trace_end end);
/* With the gate sealed. A graph that is launched between this and cuptiFinalize fails. */
void tracer_disable(struct tracer *tracer);
/* In its place, where cuptiFinalize is to end the trace. */
void tracer_take_back_buffers(struct tracer *tracer);
/* CUPTI has ended the trace by itself. */
void tracer_forget(struct tracer *tracer);

#endif
