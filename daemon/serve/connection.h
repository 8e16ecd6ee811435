/* One accepted socket: frames in, frames out. Bad input costs the peer this connection alone. */
#ifndef PCSAMP_DAEMON_SERVE_CONNECTION_H
#define PCSAMP_DAEMON_SERVE_CONNECTION_H

#include "daemon/model/tenant.h"
#include "protocol/base/error.h"
#include "protocol/wire/reader.h"

#include <sys/socket.h>
#include <uv.h>

struct connection;
struct quota;

/* Callbacks into quota.c, which includes this header. */
struct quota_hooks {
    void (*grown)(struct quota *quota, struct connection *connection);
    void (*deferred)(struct quota *quota);
    void (*refused)(struct quota *quota, uint32_t uid, const char *reason);
    void (*closing)(struct quota *quota, struct connection *connection);
    void (*closed)(struct quota *quota, struct connection *connection);
};

struct connection_role {
    /* A negative result, or a reader left failed, refuses the peer. Replies in `out` are sent. */
    int (*on_frame)(struct connection *connection, struct frame *frame, struct error *error);
    /* Called once, from a later turn of the loop. `fault` is NULL after an orderly end. */
    void (*on_closed)(struct connection *connection, const char *fault);
    /* The memory that the owner keeps for the peer. It may be NULL. */
    size_t (*footprint)(const struct connection *connection);
};

struct connection {
    uv_pipe_t pipe;
    struct connection *prev, *next;
    struct quota *quota;
    const struct quota_hooks *hooks;
    struct ucred peer;
    struct tenant tenant;

    const struct connection_role *role; /* these two may be changed at any time */
    void *owner;

    struct buffer in;
    struct buffer out;
    size_t queued;        /* the memory of writes that are not finished */
    uint64_t handed_over; /* all bytes ever queued for writing */
    bool paused;          /* not reading: the peer is behind, or it is `deferred` */
    bool deferred;        /* it has used up its time in this turn of the loop */
    uint64_t turn;        /* uv_now() of the last turn in which it was served */
    int64_t spent;        /* the time spent on it in that turn */
    bool greeted;
    bool may_lag; /* the owner bounds its backlog, and the peer may take its time */
    char *fault;

    /* For quota.c alone. */
    bool counted;
    bool surplus; /* refused for the limit on connections */
    size_t charged;
    unsigned silent_sweeps, deaf_sweeps;
    uint64_t sent_at_sweep;
};

/* It frees itself once it is closed. */
struct connection *connection_create(uv_loop_t *loop, const struct connection_role *role,
                                     void *owner);
/* Set `quota` and `hooks` first. `contained`: from the producers' socket. A failure closes it. */
bool connection_accept(struct connection *connection, uv_stream_t *listener, bool contained);
/* Sends `out`. A failure is left for the reading side to find, so that nothing unread is lost. */
void connection_send(struct connection *connection);
size_t connection_backlog(const struct connection *connection);
size_t connection_footprint(const struct connection *connection);
/* Whether the peer was in the group when it connected. */
bool connection_has_group(const struct connection *connection, gid_t group);

/* Handles the frames that have arrived, until its time is up or its replies back up. */
void connection_resume(struct connection *connection);
/* Takes in what the peer has sent so far, and then closes. */
void connection_wind_up(struct connection *connection);
/* Tells the peer why, and closes. */
void connection_refuse(struct connection *connection, const char *why);
void connection_close(struct connection *connection);

#endif
