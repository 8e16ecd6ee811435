/* The daemon's side of a connection until its HELLO. */
#ifndef PCSAMP_DAEMON_SERVE_STRANGER_H
#define PCSAMP_DAEMON_SERVE_STRANGER_H

#include "daemon/serve/server.h"

/* For the server's listeners. */
void stranger_accept(uv_stream_t *listener, int status);

#endif
