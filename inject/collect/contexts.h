/*
 * The job's contexts, and which of them has a sampler: the oldest on each GPU. Enabling a second
 * one on the same GPU would break both. Lock order: the gate, then this list.
 */
#ifndef PCSAMP_INJECT_CONTEXTS_H
#define PCSAMP_INJECT_CONTEXTS_H

#include "inject/collect/gate.h"
#include "inject/collect/sampler.h"
#include "inject/leases.h"

struct contexts {
    struct sampler_plan plan; /* what all samplers share; `id` counts them */
    struct gate *gate;
    struct leases *leases;
    pthread_mutex_t lock;
    struct context *list;
    atomic_bool waiting; /* a context may be due a sampler */
    atomic_bool closed;  /* no context gets one any more */
    atomic_bool frozen;  /* no sampler may be touched any more */
    atomic_int enabled;  /* samplers */
};

void contexts_init(struct contexts *contexts, const struct sampler_plan *plan, struct gate *gate,
                   struct leases *leases);

/* From CUPTI's resource callbacks, on the job's threads. All waits are bounded. */
void contexts_created(struct contexts *contexts, CUcontext handle);
void contexts_destroying(struct contexts *contexts, CUcontext handle);
void contexts_unloading(struct contexts *contexts);

/* From the collector's thread. Closes the gate itself if a context is due a sampler. */
void contexts_enable_waiting(struct contexts *contexts);
/* Returns whether any sampler delivered a sample. In a burst, launching threads call it too. */
bool contexts_drain(struct contexts *contexts);
/* Once `closed`, for contexts that will never get a sampler. */
void contexts_return_unused_leases(struct contexts *contexts);
/* Whether a sampler that tuning may have silenced has delivered nothing so far. */
bool contexts_any_silent(struct contexts *contexts);

/* From the collector's thread, with the gate closed. */
bool contexts_start_burst(struct contexts *contexts); /* whether any sampler started */
bool contexts_stop_burst(struct contexts *contexts);  /* whether all have stopped */
/* This also needs there to be no stream capture. */
bool contexts_await_idle(struct contexts *contexts, int64_t deadline);
/* These two also need an idle GPU and no stream capture. */
void contexts_disable(struct contexts *contexts);
void contexts_restart_untuned(struct contexts *contexts);

#endif
