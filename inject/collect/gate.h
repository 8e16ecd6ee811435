/*
 * Enabling, disabling, starting or stopping the sampler while another thread launches hangs the
 * job. So launches count themselves through this gate, and those operations close it first.
 */
#ifndef PCSAMP_INJECT_GATE_H
#define PCSAMP_INJECT_GATE_H

#include "inject/thread.h"

#include <stdatomic.h>

struct gate {
    atomic_int inside;
    atomic_bool closed;
    atomic_bool breached;        /* a launch has tired of waiting since it was last closed */
    atomic_uint_fast64_t passed; /* calls that have left */
    atomic_int captures;         /* streams being captured; changes only inside the gate */
    pthread_mutex_t control;     /* held by whoever has closed it */
    pthread_mutex_t lock;        /* guards `closer` and the wait */
    pthread_cond_t opened;
    pthread_t closer;
};

void gate_init(struct gate *gate);

/* Waits while the gate is closed, but passes after some seconds whatever happens. */
void gate_enter(struct gate *gate);
void gate_leave(struct gate *gate);

/* Waits until no launch is inside. If `limit` passes first, reopens and returns false. */
bool gate_close(struct gate *gate, int64_t limit);
void gate_open(struct gate *gate);

#endif
