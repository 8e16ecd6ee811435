/* The exporter's TCP socket. */
#ifndef PCSAMP_CLIENT_EXPORTER_LISTEN_H
#define PCSAMP_CLIENT_EXPORTER_LISTEN_H

#include "protocol/base/error.h"

#include <stdbool.h>

#define LISTEN_DEFAULT "127.0.0.1:9847"

struct listener {
    int fd;
    char address[128]; /* as it was bound, with the port */
    bool loopback;
};

/* Takes ADDRESS:PORT, :PORT for every IPv4 address, or PORT for loopback. -EINVAL if it is none. */
int listener_open(struct listener *listener, const char *text, struct error *error);

#endif
