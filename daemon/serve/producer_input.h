/* Handles a connected job's messages, and the end of its connection. */
#ifndef PCSAMP_DAEMON_SERVE_PRODUCER_INPUT_H
#define PCSAMP_DAEMON_SERVE_PRODUCER_INPUT_H

#include "daemon/serve/server.h"

/* Takes the connection over after its HELLO, which `frame` holds. */
void producer_begin(struct server *server, struct connection *connection, const struct hello *hello,
                    const struct frame *frame);

#endif
