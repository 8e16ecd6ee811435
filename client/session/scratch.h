/* A private directory for a socket. */
#ifndef PCSAMP_CLIENT_SESSION_SCRATCH_H
#define PCSAMP_CLIENT_SESSION_SCRATCH_H

#include <stdbool.h>

#define SCRATCH_SOCKET "/pcsampd.sock"

/* Makes one in which SCRATCH_SOCKET can be bound and forwarded. NULL, or a path to free. */
char *scratch_make(void);
/* Whether ssh -L takes the path for an absolute one, and leaves it as it is. */
bool socket_is_forwardable(const char *path);

#endif
