/*
 * The job's contexts: those created while we watch, and older ones from their first launch on.
 * Launches find theirs without a lock. Lock order: the gate, then this.
 */
#ifndef PCSAMP_INJECT_CONTEXTS_H
#define PCSAMP_INJECT_CONTEXTS_H

#include "inject/cupti/cupti.h"
#include "inject/cupti/driver.h"
#include "inject/inbox.h"
#include "inject/pauses.h"
#include "inject/thread.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    CONTEXTS_MOST = 128
};

struct context {
    _Atomic(CUcontext) handle; /* NULL in a free slot */
    uint32_t device;
    bool watched_from_birth; /* so that it is idle while `launches` is 0 */
    atomic_bool active;      /* it has launched since it was last put to rest */
    atomic_bool has_sampler;
    atomic_bool sampler_is_new; /* the next launch starts it, and takes that much longer */
    atomic_bool timed;          /* it has recorded an event before its first launch */
    atomic_uint_fast64_t launches;
    _Atomic int64_t hold_until; /* its launches wait for its sampler; or 0 */
};

struct contexts {
    const struct cupti *cupti;
    struct inbox *inbox;
    struct pauses *pauses;
    struct bell *bell;      /* rung when a context becomes active */
    bool all_known;         /* they have been watched since cuInit */
    atomic_bool sampling;   /* a context that becomes active is due a sampler */
    atomic_bool incomplete; /* one that has launched is missing */
    atomic_bool frozen;     /* no context may be touched any more */
    atomic_size_t used;     /* slots */
    pthread_mutex_t lock;   /* a context cannot be destroyed while this is held */
    struct context slots[CONTEXTS_MOST];
};

#define EACH_CONTEXT(contexts, context)                                 \
    for (struct context * (context) = (contexts)->slots;                \
         (context) < (contexts)->slots + (contexts)->used; (context)++) \
        if ((context)->handle)

/* A callback can run under a driver lock that the holder needs, so this gives up after `limit`. */
bool contexts_lock(struct contexts *contexts, int64_t limit);
void contexts_unlock(struct contexts *contexts);

struct context *contexts_find(struct contexts *contexts, CUcontext handle);
/* Finds or adds. Returns NULL for a handle that is not alive, or if there is no room. */
struct context *contexts_add(struct contexts *contexts, CUcontext handle, bool newborn);
/* From a launch, before it enters the gate. The first waits briefly for the context's sampler. */
struct context *contexts_launching(struct contexts *contexts, CUcontext handle);
/* From the record of an event. A new context waits here instead, outside what the job times. */
void contexts_timing(struct contexts *contexts, CUcontext handle);
/* Returns how many there are, and one of them or NULL. */
size_t contexts_count(struct contexts *contexts, CUcontext *any);

/* The rest is for the collector's thread. A spell begins: each context is at rest, with work
 * unknown. */
void contexts_rest(struct contexts *contexts);
void contexts_release_launches(struct contexts *contexts);
/* Callbacks are off, so the handles will go stale. */
void contexts_clear(struct contexts *contexts);
/* These two take the lock, and pass on what driver.h says of them. */
enum activity contexts_await_idle(struct contexts *contexts, int64_t deadline);
uint64_t contexts_next_capture_id(struct contexts *contexts);

#endif
