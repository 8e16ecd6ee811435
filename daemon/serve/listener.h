#ifndef PCSAMP_LISTENER_H
#define PCSAMP_LISTENER_H

#include "protocol/base/error.h"

#include <uv.h>

/*
 * Listens at `path`, for the daemon's own user and root alone. Replaces a socket that nothing
 * answers at, and nothing else. Closing the pipe removes the socket.
 */
int listener_open(uv_pipe_t *pipe, const char *path, uv_connection_cb on_connection,
                  struct error *error);

#endif
