/*
 * What the library does on the job's threads, and the state that they share with the collector.
 *
 * A call of the driver reaches hooks_enter() and hooks_leave() in one of two ways. Through the
 * preloaded gate (preload.c), it does so outside the driver and CUPTI, and at any time. Without
 * that, or around it, CUPTI's callbacks bring it (callbacks.c). A thread that is held there is
 * inside CUPTI, which then can be neither initialized nor finalized.
 */
#ifndef PCSAMP_INJECT_HOOKS_HOOKS_H
#define PCSAMP_INJECT_HOOKS_HOOKS_H

#include "inject/cubin/modules.h"
#include "inject/cupti/tracer.h"
#include "inject/hooks/bursts.h"
#include "inject/hooks/calls.h"
#include "inject/hooks/graph_origins.h"
#include "inject/hooks/graphs.h"
#include "inject/hooks/new_kernels.h"
#include "inject/hooks/slowdown.h"
#include "inject/hooks/stream_captures.h"
#include "inject/idle/stack_sampler.h"

/* Each part says in its own header which threads may use it. A process has one, never freed. */
struct hooks {
    struct queue queue;
    struct modules modules;
    struct leases leases;
    struct spans spans;
    struct pauses pauses;
    struct wakeup wakeup; /* wakes the collector */
    struct cupti cupti;
    struct gate gate;
    struct contexts contexts;
    struct stream_captures stream_captures;
    struct graphs graphs;
    struct graph_origins graph_origins;
    struct stacks stacks;
    struct threads threads;
    struct stack_sampler stack_sampler;
    struct tracer tracer;
    struct sampling sampling;
    struct bursts bursts;
    struct new_kernels new_kernels;
    struct slowdown slowdown;

    /* The first function that was called around the preloaded gate, or NULL. */
    _Atomic(const char *) bypassed;
    /* Since CUPTI was initialized, a kernel has run in a way that hides it from a later sampler. */
    atomic_bool kernels_hidden;
    /* Since then, a graph has been instantiated or updated with the trace off. */
    atomic_bool has_untraced_graphs;
    atomic_bool has_graphs; /* or has had */
    atomic_bool has_device_graphs;
    atomic_bool cupti_gave_up;
    /* A kernel that never ends puts an attach off for good. Then these are all that is known. */
    atomic_bool attach_is_put_off;
    struct launch_counts unattached;
};

void hooks_init(struct hooks *hooks);

/* These may hold the calling thread. Calls that they make themselves must not come back here. */
void hooks_enter(struct hooks *hooks, const struct call *call);
void hooks_leave(struct hooks *hooks, const struct call *call);

/* Whether all of the job's threads can be held outside CUPTI, and its GPUs be seen to be idle. */
bool hooks_are_gated(const struct hooks *hooks);

#endif
