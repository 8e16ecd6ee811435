/*
 * All connections, and the limits on their number, memory and idle time. When a shared limit is
 * passed, the tenant that has the most loses a connection.
 */
#ifndef PCSAMP_DAEMON_SERVE_QUOTA_H
#define PCSAMP_DAEMON_SERVE_QUOTA_H

#include "daemon/config/limits.h"
#include "daemon/serve/connection.h"

/* A user's connections that were refused, for whatever reason. */
struct refusal {
    uint32_t uid;
    uint64_t count;
    int64_t time; /* of the last, on the wall clock */
    int64_t logged;
    char reason[256];
};

enum {
    REFUSALS_KEPT = 64
};

struct quota {
    struct limits limits;
    struct connection *connections;
    struct ledger counts;
    struct ledger memory;
    uv_timer_t sweeper;
    uv_idle_t resumer;
    struct refusal refusals[REFUSALS_KEPT];
    size_t refusal_count;
};

void quota_open(struct quota *quota, uv_loop_t *loop);
/* Lowers the limit on connections to what the limit on open files allows. */
void quota_set_limits(struct quota *quota, struct limits limits);
/* Closes every connection. */
void quota_close(struct quota *quota);
void quota_release(struct quota *quota);

/* Accepts a connection, and refuses it or another if there are too many. */
void quota_accept(struct quota *quota, uv_stream_t *listener, bool contained,
                  const struct connection_role *role, void *owner);
/* Checks again without the reserve that is kept for clients. Returns whether it may stay. */
bool quota_admit_producer(struct quota *quota, struct connection *connection);
/* Measures its memory again, and refuses it or another if there is too much. */
void quota_charge(struct quota *quota, struct connection *connection);
bool quota_has_room(const struct quota *quota, const struct connection *connection, size_t bytes);

#endif
