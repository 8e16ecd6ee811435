/*
 * Who may use each GPU's one PC sampler. A free one goes to whoever asks. Contenders take turns,
 * and a holder whose turn is over is asked to give it back. It does no I/O, and is given the time.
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

/* It outlasts the wish, so that a process that comes back keeps its place in the order of turns. */
struct claim {
    struct claim *prev, *next;
    struct process *process;
    uint64_t question;
    bool wanted;
    enum lease_answer told;
    bool waiting; /* it has been told to */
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
    int64_t contended_since;  /* several have wanted it since, but for short breaks */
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
    struct ledger named; /* how many of them each tenant was the first to ask for */
};

/* These three only take note; leases_settle() must follow. */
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

/* The name of its process, in so far as the caller may know it. */
const char *claim_shown(const struct claim *claim, struct caller caller);

#endif
