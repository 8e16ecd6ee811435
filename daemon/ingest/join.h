/*
 * The serialized tier's join. An execution waits for the window that covers its end, which its
 * samples precede; samples wait for the execution with their correlation id. Ids are only compared
 * for equality, and only briefly held, so their 32-bit wrap does no harm.
 */
#ifndef PCSAMP_DAEMON_INGEST_JOIN_H
#define PCSAMP_DAEMON_INGEST_JOIN_H

#include "daemon/ingest/timeline.h"
#include "daemon/model/history.h"

struct execution {
    int64_t start, end;
    uint32_t kernel; /* or the kind of transfer */
    uint32_t correlation;
    struct host_stack stack;
    uint16_t device;
    bool transfer;
    bool shares_id; /* as the kernels of a graph do; set by the join */
};

/* A zeroed struct is empty. */
struct join {
    struct timeline timeline;
    struct execution *executions;
    size_t execution_count;
    size_t kernel_count; /* of those, the ones that are no transfers */
    size_t execution_room;
    int64_t earliest_end; /* of the executions that wait, if any */
    uint32_t last_correlation;
    bool any_execution;

    struct launch *launches; /* waiting samples by correlation id, oldest first */
    size_t row_count;
    uint64_t sample_count;
};

/* The row for an execution that needs no join. */
struct row execution_row(const struct execution *execution, enum serialized serialized);

void join_execution(struct join *join, const struct execution *execution);
void join_sample(struct join *join, uint32_t correlation, const struct row *row);
/*
 * Moves into `history` the executions that ended by `until` or by the last window, and whatever has
 * waited too long or takes too much room. INT64_MAX moves everything.
 */
void join_settle(struct join *join, struct history *history, int64_t until);
size_t join_footprint(const struct join *join);
void join_release(struct join *join);

#endif
