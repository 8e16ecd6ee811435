/* The connection to the daemon. It never blocks, raises no signal, and belongs to one thread. */
#ifndef PCSAMP_INJECT_LINK_H
#define PCSAMP_INJECT_LINK_H

#include "protocol/wire/reader.h"
#include "protocol/wire/writer.h"

#include <stdatomic.h>

struct link {
    atomic_int fd; /* -1 once it is down */
    ino_t inode;   /* tells our socket from a descriptor that the job has closed and reused */
    struct buffer in;
    struct buffer out;
    size_t in_taken;
    uint64_t sequence;
};

int link_connect(struct link *link, const char *path);
void link_close(struct link *link);
/* For a forked child: drops its copy of the descriptor. Async-signal-safe. */
void link_disown(struct link *link);
bool link_is_up(const struct link *link);

/* Sends what it can, and reads what arrives within the timeout (-1: none). Closes on failure. */
void link_exchange(struct link *link, int timeout_ms);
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
