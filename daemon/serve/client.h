/* The daemon's side of a client's connection: one request at a time. */
#ifndef PCSAMP_DAEMON_SERVE_CLIENT_H
#define PCSAMP_DAEMON_SERVE_CLIENT_H

#include "daemon/serve/server.h"

/* Takes the connection over after its HELLO. */
void client_begin(struct server *server, struct connection *connection);

#endif
