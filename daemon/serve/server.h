/* The daemon as a whole: its socket, its connections and everything that they share. */
#ifndef PCSAMP_SERVER_H
#define PCSAMP_SERVER_H

#include "daemon/policy/leases.h"
#include "daemon/policy/registry.h"
#include "daemon/serve/connection.h"

struct server_options {
    const char *socket;
    const char *cubin_reader;
    struct policy policy;
    size_t history_bytes_most;
    size_t cubin_bytes_most;
    uint64_t lease_ms;
    bool succeeds_another; /* jobs may hold samplers that an earlier daemon granted */
};

struct server {
    uv_loop_t *loop;
    uv_pipe_t listener;
    uv_timer_t slicer;
    uv_timer_t scheduler;
    struct connection *connections;
    struct registry registry;
    struct leases leases;
    struct cubin_store cubins;
    struct task *tasks;
    uint64_t flushes;
    bool closing;
};

/* Even after a failure: call server_close(), let the loop end, then call server_release(). */
int server_open(struct server *server, uv_loop_t *loop, const struct server_options *options,
                struct error *error);
void server_close(struct server *server);
void server_release(struct server *server);

#endif
