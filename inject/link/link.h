/* The connection to the daemon. It never blocks, raises no signal, and belongs to one thread. */
#ifndef PCSAMP_INJECT_LINK_LINK_H
#define PCSAMP_INJECT_LINK_LINK_H

#include "inject/link/own_socket.h"
#include "protocol/wire/reader.h"
#include "protocol/wire/writer.h"

#include <pthread.h>

struct link {
    struct own_socket socket; /* none once it is down */
    struct buffer in;
    struct buffer out;
    size_t in_taken;
    uint64_t sequence;
    uint64_t sent; /* bytes, on this connection */
    uint64_t connections;
    uint64_t daemon_minor; /* of its protocol; 0 before its WELCOME */
    uid_t daemon;          /* the user of the first */
    /* Guards opening and closing: a fork must not copy a descriptor that `socket` lacks. */
    pthread_mutex_t changing;
};

void link_init(struct link *link);
/* Returns 0 or a negative errno. */
int link_connect(struct link *link, const char *path);
void link_close(struct link *link);
/* For pthread_atfork(): a child drops its copy of the descriptor. */
void link_before_fork(struct link *link);
void link_after_fork(struct link *link, bool in_child);

bool link_is_up(const struct link *link);

/* Sends what it can, and reads what arrives within the timeout. The link is down after a failure.
 */
void link_exchange(struct link *link, int64_t timeout);

/* The next whole frame that has arrived. It is valid until the next exchange. */
bool link_receive(struct link *link, struct frame *frame);

/*
 * Begins a message with its sequence number, which `fields` does not count. If writer_end() fails,
 * the daemon sees the gap.
 */
struct writer link_begin(struct link *link, unsigned kind, size_t fields);
/* Whether the daemon is so far behind that executions and samples must be dropped. */
bool link_is_full(const struct link *link);

#endif
