/*
 * Whether the job may be capturing a stream, which several of our operations would make fail.
 *
 * Captures that begin while we watch are counted. The driver cannot list earlier ones, but it
 * numbers all captures in order, so one of our own tells how many began unseen: the survey. Those
 * are in doubt until their ends are seen, until the job synchronizes its context (which a capture
 * would forbid), or until CAPTURES_DOUBT has passed with no sign of them. Any thread may call.
 */
#ifndef PCSAMP_INJECT_CAPTURES_H
#define PCSAMP_INJECT_CAPTURES_H

#include "protocol/base/clock.h"

#include <cuda.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define CAPTURES_DOUBT (30 * SECOND)

struct captures {
    atomic_int open;
    atomic_bool surveyed;
    atomic_bool doubtful; /* launches must be checked for signs of a capture */
    pthread_mutex_t lock; /* guards the rest, and changes to the above */
    int64_t unseen;
    uint64_t next_id;
    int64_t doubt_until;
    CUcontext synchronized;
};

void captures_init(struct captures *captures);
/* Callbacks are about to come. With `late`, the job has run without them. */
void captures_watch(struct captures *captures, bool late);
/* `id` is that of a capture of our own, or 0 if the driver did not tell. */
void captures_survey(struct captures *captures, uint64_t id, int64_t now);

void captures_began(struct captures *captures);
void captures_ended(struct captures *captures);
/* A launch has gone into a capture. */
void captures_sighted(struct captures *captures, int64_t now);
void captures_synchronized(struct captures *captures, CUcontext context);
/* The job's last context is gone, and with it every capture. */
void captures_forget(struct captures *captures);

/* `sole_context` is the job's context if it has just one, otherwise NULL. */
bool captures_are_possible(struct captures *captures, CUcontext sole_context, int64_t now);

#endif
