/* A host's daemon, forwarded to a local socket by the user's own ssh. */
#ifndef PCSAMP_CLIENT_REMOTE_TUNNEL_H
#define PCSAMP_CLIENT_REMOTE_TUNNEL_H

#include "client/options/hosts.h"
#include "client/remote/supervisor.h"

struct tunnel {
    char *socket; /* on this machine */
    struct supervisor supervisor;
    int log;
};

/*
 * Returns 0 once the daemon has answered through it, or a negative errno. `socket` is the path on
 * a host that names none. Close it whatever the result.
 */
int tunnel_open(struct tunnel *tunnel, const struct host *host, const char *socket,
                enum supervisor_mode mode, int limit_ms, struct error *error);
void tunnel_close(struct tunnel *tunnel);

#endif
