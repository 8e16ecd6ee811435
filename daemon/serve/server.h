/* The daemon as a whole: its sockets, its connections and everything that they share. */
#ifndef PCSAMP_DAEMON_SERVE_SERVER_H
#define PCSAMP_DAEMON_SERVE_SERVER_H

#include "daemon/config/config.h"
#include "daemon/policy/leases.h"
#include "daemon/serve/connection.h"
#include "daemon/serve/listener.h"
#include "daemon/state/archive.h"

enum {
    FLUSH_LIMIT_MS = 1500
};

struct server_options {
    struct endpoint main, producers;
    const char *state_dir; /* or NULL */
    const char *cubin_reader;
    bool succeeds_another; /* jobs may hold samplers that an earlier daemon granted */
};

struct server {
    uv_loop_t *loop;
    uv_pipe_t listener, producer_listener;
    uv_timer_t slicer;
    uv_timer_t scheduler;
    struct quota quota;
    int64_t admin_group;
    struct retention retention;
    struct registry registry;
    struct leases leases;
    struct cubin_store cubins;
    struct archive archive;
    struct task *tasks;
    uint64_t flushes;
    size_t untidy_bytes; /* left by producers since the limits were last enforced */
    char *reload_error;  /* of the last reload, or NULL */
    bool ending;         /* it takes no more connections, and waits for the last data */
    size_t awaited;      /* producers that have yet to send it */
    bool closing;
};

/* Even after a failure: call server_end(), let the loop end, then call server_release(). */
int server_open(struct server *server, uv_loop_t *loop, const struct server_options *options,
                const struct config *config, struct error *error);
/* Keeps nothing of `config` itself. */
void server_configure(struct server *server, const struct config *config);
/* Enforces the retention. */
void server_tidy(struct server *server);
/* Takes in what producers still have, in bounded time, and closes everything. */
void server_end(struct server *server);
/* One of the producers that server_end() waits for has gone. */
void server_note_last_data(struct server *server);
/* Saves for the last time. Returns false if data could not be saved. */
bool server_release(struct server *server);

#endif
