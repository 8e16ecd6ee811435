/*
 * Who may use each GPU's PC sampler. The hardware serves one process at a time, so a process asks
 * for the GPU's lease before it samples.
 *
 * A free lease goes to whoever asks. If several want it they take turns: first the tenant, then the
 * process, that has waited longest. Turns begin short and grow up to `term`. When one is over, the
 * holder is asked to return the lease, and the next gets it only after that, or after the holder
 * has exited. A holder that keeps another tenant waiting for two more terms loses it anyway. A
 * restarted daemon waits a moment before its first grant, so that holders can say what they hold.
 *
 * This module does no I/O and reads no clock.
 */
#ifndef PCSAMP_DAEMON_POLICY_LEASES_H
#define PCSAMP_DAEMON_POLICY_LEASES_H

#include "daemon/ingest/process.h"

enum lease_answer {
    ANSWER_NONE,
    ANSWER_DENIED, /* wait; or to the holder: give it back */
    ANSWER_GRANTED,
    ANSWER_CONTENDED,
};

/* One process's request for a lease. It stays after a return, to keep its place in line. */
struct claim {
    struct claim *prev, *next;
    struct process *process;
    uint64_t question;
    bool wanted;
    enum lease_answer told;
    bool waiting; /* it was denied, and is in line */
    int64_t last_turn;
};

struct lease {
    struct lease *prev, *next;
    uint8_t uuid[GPU_UUID_SIZE];
    struct tenant named_by;
    struct claim *claims;
    struct claim *holder;
    int64_t held_since;
    bool revoked;
    struct claim *turn; /* whose turn it is; another may hold it while that one does not ask */
    int64_t turn_end;
    int64_t contended_since;  /* several have wanted it since then, short breaks aside */
    int64_t contended_until;  /* INT64_MAX while they do */
    struct ledger last_turns; /* when each tenant's began */
    int64_t forfeit_at;       /* or 0 */
    /* A holder whose connection has ended keeps the hardware until its process is gone too. */
    struct process *departed; /* held */
    int64_t departed_until;
};

/* Zero it, and fill in the first four fields. */
struct leases {
    int64_t term;
    int64_t first_grant; /* before this, holders may still be finding the restarted daemon */
    void (*tell)(struct process *process, uint64_t question, enum lease_answer answer);
    bool (*is_gone)(const struct identity *identity);
    struct lease *list;
    struct ledger named; /* the GPUs that each tenant was first to ask for */
};

/* These three only record the event; call leases_settle() afterwards. */
/* With `holds`, the process is sampling already, under a daemon before this one. */
void leases_request(struct leases *leases, const uint8_t uuid[static GPU_UUID_SIZE],
                    struct process *process, uint64_t question, bool holds, int64_t now);
void leases_return(struct leases *leases, const uint8_t uuid[static GPU_UUID_SIZE],
                   const struct process *process);
/* The process's connection has ended. */
void leases_forget(struct leases *leases, struct process *process, int64_t now);
/* Grants and revokes what is due. Returns when to call again, or INT64_MAX. */
int64_t leases_settle(struct leases *leases, int64_t now);
void leases_release(struct leases *leases);

/* The name of its process, or a placeholder if the caller may not see it. */
const char *claim_shown(const struct claim *claim, struct caller caller);

#endif
