/* A connected job, and the messages that the daemon sends it. */
#ifndef PCSAMP_DAEMON_SERVE_PRODUCER_H
#define PCSAMP_DAEMON_SERVE_PRODUCER_H

#include "daemon/ingest/cubin_intake.h"
#include "daemon/serve/recorder.h"
#include "daemon/serve/server.h"

struct producer {
    struct server *server;
    struct connection *connection;
    struct process *process;
    struct cubin_intake intake;
    struct recorder recorder;
    uint64_t sequence; /* the highest seen */
    uint64_t flush_asked;
    uint64_t flush_confirmed;
    uint64_t recall;    /* the flush that registry_recalled() waits for, or 0 */
    uint64_t dismissal; /* the flush after which the daemon hangs up, or 0 */

    bool said_goodbye;
};

/* These need a process that is still connected. */
void producer_answer_lease(struct process *process, uint64_t question, enum lease_answer answer);
void producer_instruct(struct process *process, const struct settings *settings);
void producer_charge(struct process *process);
/* Ids must rise. */
void producer_flush(struct process *process, uint64_t id);
/* A flush, with registry_recalled() after it. */
void producer_recall(struct process *process);
/* A flush, after which the connection ends. */
void producer_dismiss(struct process *process);
bool producer_has_flushed(const struct process *process, uint64_t id);

#endif
