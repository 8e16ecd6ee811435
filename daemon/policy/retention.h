/*
 * What is kept, and for how long. When a shared limit is passed, the tenant that holds the most
 * loses its oldest data, and each loss leaves a count behind. It does no I/O.
 */
#ifndef PCSAMP_DAEMON_POLICY_RETENTION_H
#define PCSAMP_DAEMON_POLICY_RETENTION_H

#include "daemon/policy/registry.h"

struct retention {
    uint64_t history_bytes; /* of rows in memory */
    uint64_t ended_bytes;   /* of what is known of processes that have ended */
    uint64_t stopped_captures;
    uint64_t slice_ms;
    bool durable; /* there is a state directory, without which the next two do not apply */
    uint64_t age_ms;
    uint64_t disk_bytes;
};

/* Data from before this has expired. */
int64_t retention_horizon(const struct retention *retention, int64_t now);
void retention_enforce(const struct retention *retention, struct registry *registry,
                       struct cubin_store *cubins, int64_t now);
/* Which named capture will go to make room for one that has just started; or NULL. Free it. */
char *retention_notice(const struct retention *retention, const struct registry *registry,
                       const struct capture *started);

/* Of all that is within the caller's reach. */
uint64_t retention_history_bytes(const struct registry *registry, struct caller caller);
uint64_t retention_disk_bytes(const struct registry *registry, const struct cubin_store *cubins,
                              struct caller caller);

#endif
