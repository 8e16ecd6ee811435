#include "daemon/serve/quota.h"

#include "protocol/base/arguments.h"
#include "protocol/base/clock.h"
#include "protocol/protocol.h"

#include <inttypes.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <utlist.h>

enum {
    /* Several sweeps make a timeout, so that a daemon that was suspended blames nobody. */
    SWEEPS_MAX = 4,
    OWN_FILES = 64,
    /* Past the limits, so that a user can still ask for the status and stop a capture. */
    CLIENTS_RESERVE = 4,
};

static const int64_t LOG_EVERY = 60 * SECOND;

static void sweep(const struct quota *quota, struct connection *connection)
{
    uint64_t sent = connection->handed_over - connection_backlog(connection);
    bool owes_frame = !connection->greeted || (connection->in.size > 0 && !connection->paused);
    bool unread = connection_backlog(connection) > 0 && !connection->may_lag;
    struct error why;

    connection->silent_sweeps = owes_frame ? connection->silent_sweeps + 1 : 0;
    connection->deaf_sweeps =
        unread && sent == connection->sent_at_sweep ? connection->deaf_sweeps + 1 : 0;
    connection->sent_at_sweep = sent;
    if (connection->silent_sweeps <= SWEEPS_MAX && connection->deaf_sweeps <= SWEEPS_MAX)
        return;
    error_format(&why,
                 "the peer %s for %" PRIu64 " ms (peer-timeout); if it was suspended, try again",
                 connection->deaf_sweeps > SWEEPS_MAX ? "has read nothing"
                 : connection->in.size > 0            ? "has left a frame half sent"
                                                      : "has not said HELLO",
                 quota->limits.timeout_ms);
    connection_refuse(connection, why.text);
}

static void on_sweep_due(uv_timer_t *timer)
{
    struct quota *quota = timer->data;
    struct connection *connection;

    DL_FOREACH (quota->connections, connection)
        sweep(quota, connection);
}

static void on_next_turn(uv_idle_t *idle)
{
    struct quota *quota = idle->data;
    struct connection *connection;

    uv_idle_stop(idle);
    DL_FOREACH (quota->connections, connection) {
        if (connection->deferred && connection->counted)
            connection_resume(connection);
    }
}

static void defer(struct quota *quota)
{
    if (!uv_is_closing((uv_handle_t *)&quota->resumer))
        uv_idle_start(&quota->resumer, on_next_turn);
}

void quota_open(struct quota *quota, uv_loop_t *loop)
{
    uv_timer_init(loop, &quota->sweeper);
    uv_idle_init(loop, &quota->resumer);
    quota->sweeper.data = quota->resumer.data = quota;
}

void quota_set_limits(struct quota *quota, struct limits limits)
{
    uint64_t period = limits.timeout_ms / SWEEPS_MAX;
    struct rlimit files;

    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = MAX(files.rlim_cur, MIN(files.rlim_max, limits.connections + OWN_FILES));
        if (setrlimit(RLIMIT_NOFILE, &files) == 0)
            limits.connections =
                MIN(limits.connections, files.rlim_cur - MIN(OWN_FILES, files.rlim_cur / 2));
    }
    quota->limits = limits;
    uv_timer_start(&quota->sweeper, on_sweep_due, period, period);
}

void quota_close(struct quota *quota)
{
    struct connection *connection;

    uv_close((uv_handle_t *)&quota->sweeper, NULL);
    uv_close((uv_handle_t *)&quota->resumer, NULL);
    DL_FOREACH (quota->connections, connection)
        connection_close(connection);
}

void quota_release(struct quota *quota)
{
    ledger_release(&quota->memory);
    ledger_release(&quota->counts);
}

/* The tenant's largest connection, or without `by_memory` its newest. NULL if it has none. */
static struct connection *victim_of(const struct quota *quota, struct tenant tenant, bool by_memory)
{
    struct connection *victim = NULL;
    struct connection *connection;

    DL_FOREACH (quota->connections, connection) {
        if (connection->counted && tenant_equals(connection->tenant, tenant) &&
            (!victim || !by_memory || connection->charged > victim->charged))
            victim = connection;
    }
    return victim;
}

/* Returns whether the connection may stay. */
static bool make_room(struct quota *quota, struct connection *connection, uint64_t reserve)
{
    const struct limits *limits = &quota->limits;
    uint64_t own = ledger_get(&quota->counts, connection->tenant);
    struct tenant largest = ledger_largest(&quota->counts);
    struct error why;

    if (own > limits->user_connections + reserve) {
        error_format(&why,
                     "this user has %" PRIu64 " connections, which is the limit "
                     "(max-user-connections); end a job, or have it raised",
                     limits->user_connections);
        connection_refuse(connection, why.text);
    } else if (quota->counts.total > limits->connections + reserve) {
        error_format(
            &why,
            "the daemon has %" PRIu64 " connections, which is the limit (max-connections, "
            "or that on open files), and this user has the most; end a job, or have it raised",
            limits->connections);
        connection_refuse(own < ledger_get(&quota->counts, largest)
                              ? victim_of(quota, largest, false)
                              : connection,
                          why.text);
    }
    connection->surplus = !connection->counted;
    return connection->counted;
}

bool quota_admit_producer(struct quota *quota, struct connection *connection)
{
    return make_room(quota, connection, 0);
}

/* Among connected tenants only: one that has left may still be charged for waiting cubins. */
static struct tenant largest_connected(const struct quota *quota, const struct connection *any)
{
    struct tenant largest = any->tenant;
    const struct connection *connection;

    DL_FOREACH (quota->connections, connection) {
        if (connection->counted &&
            ledger_get(&quota->memory, connection->tenant) > ledger_get(&quota->memory, largest))
            largest = connection->tenant;
    }
    return largest;
}

void quota_charge(struct quota *quota, struct connection *connection)
{
    const struct limits *limits = &quota->limits;
    struct error why;

    if (!connection->counted)
        return;

    size_t bytes = connection_footprint(connection);
    ledger_add(&quota->memory, connection->tenant, bytes);
    ledger_subtract(&quota->memory, connection->tenant, connection->charged);
    connection->charged = bytes;

    bool own = ledger_get(&quota->memory, connection->tenant) > limits->user_memory;
    if (!own && quota->memory.total <= limits->memory)
        return;

    struct connection *victim =
        victim_of(quota, own ? connection->tenant : largest_connected(quota, connection), true);
    error_format(&why,
                 "%s take more than %" PRIu64 " MiB of the daemon's memory (%s), and this one "
                 "takes the most; capture less, or have the limit raised",
                 own ? "this user's connections" : "all connections",
                 (own ? limits->user_memory : limits->memory) >> 20,
                 own ? "max-user-memory" : "max-memory");
    connection_refuse(victim, why.text);
}

bool quota_has_room(const struct quota *quota, const struct connection *connection, size_t bytes)
{
    /* A small answer always goes out, and is charged like any other. */
    return bytes < LIMIT_CHUNK ||
           (ledger_get(&quota->memory, connection->tenant) + bytes + LIMIT_CHUNK <=
                quota->limits.user_memory &&
            bytes + LIMIT_CHUNK <= quota->limits.memory);
}

static void discharge(struct quota *quota, struct connection *connection)
{
    ledger_subtract(&quota->counts, connection->tenant, connection->counted);
    ledger_subtract(&quota->memory, connection->tenant, connection->charged);
    connection->counted = false;
    connection->charged = 0;
}

/* The user's own entry, or a free one, or the oldest. */
static struct refusal *refusal_of(struct quota *quota, uint32_t uid)
{
    struct refusal *oldest = quota->refusals;

    for (size_t i = 0; i < quota->refusal_count; i++) {
        if (quota->refusals[i].uid == uid)
            return &quota->refusals[i];
        if (quota->refusals[i].time < oldest->time)
            oldest = &quota->refusals[i];
    }
    if (quota->refusal_count < REFUSALS_KEPT)
        oldest = &quota->refusals[quota->refusal_count++];
    *oldest = (struct refusal){.uid = uid};
    return oldest;
}

static void note_refusal(struct quota *quota, uint32_t uid, const char *reason)
{
    struct refusal *refusal = refusal_of(quota, uid);

    refusal->count++;
    refusal->time = clock_wall();
    text_escape_into(refusal->reason, sizeof(refusal->reason), span_of(reason));
    if (refusal->time - refusal->logged < LOG_EVERY)
        return;
    refusal->logged = refusal->time;
    complain(0, "refused a connection of uid %u: %s", uid, reason);
}

static void forget(struct quota *quota, struct connection *connection)
{
    DL_DELETE(quota->connections, connection);
}

void quota_accept(struct quota *quota, uv_stream_t *listener, bool contained,
                  const struct connection_role *role, void *owner)
{
    static const struct quota_hooks hooks = {quota_charge, defer, note_refusal, discharge, forget};
    struct connection *connection = connection_create(listener->loop, role, owner);

    connection->quota = quota;
    connection->hooks = &hooks;
    DL_APPEND(quota->connections, connection);
    if (!connection_accept(connection, listener, contained))
        return;
    connection->counted = true;
    ledger_add(&quota->counts, connection->tenant, 1);
    make_room(quota, connection, CLIENTS_RESERVE);
}
