/* A blocking connection to the daemon, as a client or a replayed job. Every wait has a limit. */
#ifndef PCSAMP_CLIENT_SESSION_PEER_H
#define PCSAMP_CLIENT_SESSION_PEER_H

#include "protocol/base/error.h"
#include "protocol/wire/reader.h"

struct peer {
    int fd;
    struct buffer in;
    size_t taken;
};

/* Returns 0 or connect()'s errno. Close it whatever the result. */
int peer_connect(struct peer *peer, const char *path, struct error *error);
void peer_close(struct peer *peer);

int peer_send(struct peer *peer, const void *bytes, size_t size, struct error *error);
/*
 * The frame lasts until the next call. Returns 0; -ETIMEDOUT; -EPIPE if the daemon has hung up;
 * or -EPROTO, also for a MESSAGE_REFUSAL.
 */
int peer_receive(struct peer *peer, int timeout_ms, struct frame *frame, struct error *error);

#endif
