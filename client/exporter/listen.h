/* The exporter's TCP socket, and who is at the other end of its connections. */
#ifndef PCSAMP_CLIENT_EXPORTER_LISTEN_H
#define PCSAMP_CLIENT_EXPORTER_LISTEN_H

#include "protocol/base/error.h"

#include <stdbool.h>
#include <sys/types.h>

#define LISTEN_DEFAULT "127.0.0.1:9847"

struct listener {
    int fd;
    char address[128]; /* as it was bound, with the port */
};

/*
 * Takes ADDRESS:PORT, :PORT for every IPv4 address, or PORT for loopback. Returns -EINVAL for any
 * other text, and for an address beyond loopback unless a token guards it.
 */
int listener_open(struct listener *listener, const char *text, bool has_token, struct error *error);
/* Asks the kernel who owns the far end of an accepted connection. Fails unless that is local. */
int listener_peer_uid(int connection, uid_t *uid);

#endif
