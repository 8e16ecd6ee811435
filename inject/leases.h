/*
 * The right to a GPU's one sampler, which the daemon hands out. A process that enables a sampler
 * that another holds suffers a fatal error in CUPTI, which ends its tracing too.
 */
#ifndef PCSAMP_INJECT_LEASES_H
#define PCSAMP_INJECT_LEASES_H

#include "inject/inbox.h"

struct leases {
    struct inbox *inbox;
    pthread_mutex_t asking; /* one question at a time */
    uint64_t question;
    unsigned uses;
    atomic_uint_fast64_t answer; /* twice the question's number, plus one if granted */
};

void leases_init(struct leases *leases, struct inbox *inbox);
/* Waits a bounded time for the daemon. Any thread but the courier's may call it. */
bool leases_acquire(struct leases *leases, const uint8_t uuid[static GPU_UUID_SIZE]);
/* Once for each that was acquired. With the last, all go back to the daemon. */
void leases_release(struct leases *leases);
/* From the courier's thread. */
void leases_answered(struct leases *leases, uint64_t question, bool granted);

#endif
