/* Brings a job to rest, for the operations that would hang a busy one. For the collector's thread.
 */
#ifndef PCSAMP_INJECT_QUIESCE_H
#define PCSAMP_INJECT_QUIESCE_H

#include "inject/collect/collector.h"

enum quiesce_flags {
    QUIESCE_NO_CAPTURE = 1 << 0, /* what follows would break a stream capture */
    QUIESCE_YIELDING = 1 << 1,   /* give up soon once the daemon or an exit needs this thread */
};

/*
 * Returns NULL with the gate closed to all calls, no thread in the driver and the GPUs idle; the
 * caller opens the gate. Otherwise returns, within about `limit`, what was in the way.
 */
const char *quiesce(struct collector *collector, int64_t limit, unsigned flags);
/* The same, but only for launches, and the GPUs may be busy. */
const char *quiesce_launches(struct collector *collector);
bool quiesce_may_be_capturing(struct collector *collector);

#endif
