/*
 * Controlling the sampler while another thread is in the driver hangs the job. So the job's calls
 * count themselves through this gate, and those operations close it first.
 */
#ifndef PCSAMP_INJECT_GATE_H
#define PCSAMP_INJECT_GATE_H

#include "inject/pauses.h"
#include "inject/thread.h"

#include <pthread.h>
#include <stdatomic.h>

/* What a call is, and how far the gate is closed: it holds calls up to that reach. */
enum gate_reach {
    GATE_NONE,
    GATE_CAPTURES, /* beginning a stream capture */
    GATE_LAUNCHES, /* also ending one, and loading or unloading modules */
    GATE_ALL,
    GATE_REACHES
};

struct gate {
    struct pauses *pauses;
    atomic_uint_fast64_t inside[GATE_REACHES]; /* a generation, and in the low half a count */
    atomic_bool stirred;                       /* a call has arrived since gate_was_stirred() */
    atomic_uint_fast64_t holds;                /* how many calls had to wait */
    atomic_int closed;                         /* an enum gate_reach */
    atomic_int admitted;                       /* told to pass, and not yet inside */
    atomic_int rivals;                         /* threads that wait to close it */
    atomic_bool breached;                      /* a call has tired of waiting since it was closed */
    pthread_mutex_t control;                   /* held by whoever has closed it */
    pthread_mutex_t lock;                      /* guards the rest */
    pthread_cond_t changed;
    int held[GATE_REACHES];
    uint64_t admissions[GATE_REACHES];
};

void gate_init(struct gate *gate, struct pauses *pauses);
/* Forgets the calls inside, whose exits went unseen while callbacks were off. */
void gate_reset(struct gate *gate);

/* Waits while the gate holds such calls, but passes after some seconds whatever happens. */
uint32_t gate_enter(struct gate *gate, enum gate_reach reach);
/* Takes what gate_enter() returned. */
void gate_leave(struct gate *gate, enum gate_reach reach, uint32_t ticket);
bool gate_is_clear(const struct gate *gate, enum gate_reach reach);
/* Whether a call has arrived since this was last asked. For one thread. */
bool gate_was_stirred(struct gate *gate);

/* Waits until no call within `reach` is inside. If `limit` passes first, reopens and returns false.
 */
bool gate_close(struct gate *gate, enum gate_reach reach, int64_t limit);
/* The rest is for whoever has closed it. This changes its reach, and waits for nothing. */
void gate_move(struct gate *gate, enum gate_reach reach);
bool gate_await_clear(const struct gate *gate, int64_t deadline);
/* Lets the launches that are held now pass, and holds their threads' next ones. */
void gate_admit_launches(struct gate *gate);
void gate_open(struct gate *gate);

#endif
