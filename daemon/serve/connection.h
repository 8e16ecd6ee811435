/* One accepted socket: frames in, frames out. Bad input costs the peer this connection alone. */
#ifndef PCSAMP_CONNECTION_H
#define PCSAMP_CONNECTION_H

#include "protocol/base/error.h"
#include "protocol/wire/reader.h"

#include <sys/socket.h>
#include <uv.h>

struct connection;

struct connection_role {
    /* A negative result, or a reader left failed, refuses the peer. Replies in `out` are sent. */
    int (*on_frame)(struct connection *connection, struct frame *frame, struct error *error);
    /* Called once, from a later turn of the loop. `fault` is NULL after an orderly end. */
    void (*on_closed)(struct connection *connection, const char *fault);
};

struct connection {
    uv_pipe_t pipe;
    struct connection *prev, *next;
    struct connection **list;
    struct ucred peer;
    const struct connection_role *role; /* these two may be changed at any time */
    void *owner;
    struct buffer in;
    struct buffer out;
    char *fault;
};

/* Accepts from the listener into `list`. The connection frees itself once it is closed. */
void connection_accept(uv_stream_t *listener, struct connection **list,
                       const struct connection_role *role, void *owner);
/* Sends `out`. A failure is left for the reading side to find, so that nothing unread is lost. */
void connection_send(struct connection *connection);
size_t connection_backlog(const struct connection *connection);
void connection_close(struct connection *connection);

#endif
