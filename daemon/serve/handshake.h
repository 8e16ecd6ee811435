/* Accepts a connection, checks its HELLO, and hands it on as a producer or a client. */
#ifndef PCSAMP_DAEMON_SERVE_HANDSHAKE_H
#define PCSAMP_DAEMON_SERVE_HANDSHAKE_H

#include "daemon/serve/server.h"

/* For the server's listeners. */
void handshake_accept(uv_stream_t *listener, int status);

#endif
