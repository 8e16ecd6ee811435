/*
 * All captures and processes, and which belongs to which.
 *
 * A process is offered to a capture when either of them begins. It runs with one set of settings,
 * so the first capture to get it decides, and others share it only if they want the same. A
 * standing capture yields to an explicit one. To change hands, the process is told to stop and is
 * "recalled": it flushes its last data to the old capture, and is then offered again.
 *
 * For the loop's thread. It does no I/O, but calls the three functions below.
 */
#ifndef PCSAMP_DAEMON_POLICY_REGISTRY_H
#define PCSAMP_DAEMON_POLICY_REGISTRY_H

#include "daemon/policy/capture.h"
#include "daemon/policy/forgotten.h"

struct registry {
    struct policy policy;
    /* Tells a connected process to collect with these settings, or with NULL to collect nothing. */
    void (*instruct)(struct process *process, const struct settings *settings);
    /* Has it send what it still has; registry_recalled() follows. */
    void (*recall)(struct process *process);
    /* Counts its grown memory against its tenant's limit. */
    void (*charge)(struct process *process);

    struct capture *captures; /* oldest first */
    struct forgotten *forgotten;
    struct process *processes;
    struct pinned_cut *pins;
    uint64_t captures_started;
    int64_t cut_at; /* when every open slice was last sealed, on the wall clock */
};

/* Ends a capture's wait, and offers it the processes that it selects. */
void registry_begin(struct registry *registry, struct capture *capture);
void registry_offer_all(struct registry *registry, struct capture *capture);
/* Moves an open capture to CAPTURE_STOPPING. */
void registry_stop(struct registry *registry, struct capture *capture);
/* Moves it on to CAPTURE_STOPPED, which frees its processes for captures that began meanwhile. */
void registry_finish(struct registry *registry, struct capture *capture);
/* Whether a producer that presents this token is a recording being replayed. */
bool registry_is_replaying(const struct registry *registry, struct span token);
/* Whether a process that it selects has yet to attach. */
bool registry_is_attaching(const struct registry *registry, const struct capture *capture);

/* Offers a new process to the captures and instructs it. Returns its run's capture, if any. */
struct capture *registry_greet(struct registry *registry, struct process *process);
void registry_recalled(struct registry *registry, struct process *process);
/* Its connection has ended. */
void registry_part(struct process *process);
/* A connection of this user was turned away before it could join a capture. */
void registry_note_refusal(struct registry *registry, uint32_t uid);
/* After the policy or a standing capture has changed: each process runs what it now should. */
void registry_review(struct registry *registry);
/* Seals every open slice, and offers standing captures the processes that are now old enough. */
void registry_cut(struct registry *registry);
void registry_release(struct registry *registry);

#endif
