/* Opens the server, applies its configuration, and ends it. */
#ifndef PCSAMP_DAEMON_SERVE_LIFE_CYCLE_H
#define PCSAMP_DAEMON_SERVE_LIFE_CYCLE_H

#include "daemon/config/config.h"
#include "daemon/serve/listener.h"
#include "daemon/serve/server.h"

struct server_options {
    struct endpoint main, producers;
    const char *state_dir; /* or NULL */
    const char *cubin_reader;
    bool succeeds_another; /* jobs may hold samplers that an earlier daemon granted */
};

/* Even after a failure: call server_end(), let the loop end, then call server_release(). */
int server_open(struct server *server, uv_loop_t *loop, const struct server_options *options,
                const struct config *config, struct error *error);
/* Keeps nothing of `config` itself. */
void server_configure(struct server *server, const struct config *config);
/* Takes in what producers still have, in bounded time, and closes everything. */
void server_end(struct server *server);
/* Saves for the last time. Returns false if data could not be saved. */
bool server_release(struct server *server);

#endif
