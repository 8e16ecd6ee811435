/*
 * What is kept, and for how long. Each pass deletes, in this order:
 *
 * - each user's oldest stopped captures past the limit, and with a state directory all that is
 *   older than max-age;
 * - for each of the byte limits below that is passed, the oldest data of the tenant that holds the
 *   most: slices, ended processes, and last of all cubins.
 *
 * Nothing goes silently. A slice leaves its counters, a process a gap (gaps.h), and a capture its
 * name (forgotten.h). This module does no I/O: files go at the next save.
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
/* A warning that names the capture to be deleted for the one just started, or NULL. Free it. */
char *retention_notice(const struct retention *retention, const struct registry *registry,
                       const struct capture *started);

/* The bytes in use by all that the caller may see. */
uint64_t retention_history_bytes(const struct registry *registry, struct caller caller);
uint64_t retention_disk_bytes(const struct registry *registry, const struct cubin_store *cubins,
                              struct caller caller);

#endif
