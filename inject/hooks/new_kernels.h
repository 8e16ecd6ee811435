/*
 * Notices what is new in a job whose trace may pause: a kernel's or a graph's first launch, and the
 * calls that load or build one. The trace pauses only in a job that repeats itself, and goes on
 * before anything new. Otherwise that might never be timed, and would be older than the attach,
 * which CUPTI treats worse.
 */
#ifndef PCSAMP_INJECT_HOOKS_NEW_KERNELS_H
#define PCSAMP_INJECT_HOOKS_NEW_KERNELS_H

#include "inject/hooks/calls.h"

/* Zero it. */
struct new_kernels {
    atomic_bool watching, paused;
    atomic_bool interrupted;    /* something new has come in this pause */
    atomic_bool waited_in_vain; /* so in this pause no other call waits */
    atomic_bool repeated;       /* a known launch has come since the collector cleared this */
    atomic_uint generation;     /* the collector raises it to make every kernel new */
    _Atomic int64_t last;       /* when something new came */
};

/* For the collector's thread, at each change of the trace. */
void new_kernels_watch(struct new_kernels *kernels, bool watching, bool tracing);

/* On the job's threads, while it is `watching`. Returns whether the call should wait. */
bool new_kernels_note(struct new_kernels *kernels, const struct call *call);
/* From outside the gate. A running kernel may need this call, so it waits only so long. */
void new_kernels_await_trace(struct new_kernels *kernels, struct pauses *pauses);

#endif
