/* Opens a listening Unix socket, or adopts one from the service manager. */
#ifndef PCSAMP_DAEMON_SERVE_LISTENER_H
#define PCSAMP_DAEMON_SERVE_LISTENER_H

#include "protocol/base/error.h"

#include <uv.h>

struct endpoint {
    const char *flag; /* the option that sets its path, for errors */
    const char *path; /* or NULL */
    int fd;           /* a listening socket from the service manager, which wins; or -1 */
    mode_t mode;
};

/*
 * Does nothing if the endpoint names none. Replaces a socket that nothing answers at, and nothing
 * else. Closing the pipe removes a socket that was made here.
 */
int listener_open(uv_pipe_t *pipe, const struct endpoint *endpoint, uv_connection_cb on_connection,
                  struct error *error);

#endif
