/* All captures and processes, and which belongs to which. It does no I/O. For the loop's thread. */
#ifndef PCSAMP_REGISTRY_H
#define PCSAMP_REGISTRY_H

#include "daemon/policy/capture.h"

struct registry {
    struct policy policy;
    size_t history_bytes_most;
    /* Tells a connected process to collect with these settings, or with NULL to collect nothing. */
    void (*instruct)(struct process *process, const struct settings *settings);

    struct capture *captures; /* oldest first */
    struct process *processes;
    uint64_t captures_started;
};

/* Returns the capture, or NULL for a refusal. */
struct capture *registry_start(struct registry *registry, const struct request *request,
                               struct error *error);
/* Ends a capture's wait, and offers it the processes that it selects. */
void registry_begin(struct registry *registry, struct capture *capture);
/* Moves an open capture to CAPTURE_STOPPING. */
void registry_stop(struct registry *registry, struct capture *capture);
/* Moves it on to CAPTURE_STOPPED, which frees its processes for captures that began meanwhile. */
void registry_finish(struct registry *registry, struct capture *capture);
/* Whether a process that it selects has yet to attach. */
bool registry_is_attaching(const struct registry *registry, const struct capture *capture);
/* By name; with none, the latest, or with `prefer_running` the latest that runs. NULL if none. */
struct capture *registry_find(const struct registry *registry, struct span name,
                              bool prefer_running, struct error *error);

/* Offers a new process to the captures and instructs it. Returns the one that launched it, if any.
 */
struct capture *registry_greet(struct registry *registry, struct process *process);

/* Seals every open slice, and evicts and forgets what is past the limits. */
void registry_cut(struct registry *registry);
size_t registry_history_bytes(const struct registry *registry);
void registry_release(struct registry *registry);

#endif
