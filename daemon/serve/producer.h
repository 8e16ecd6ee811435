/* The daemon's side of a producer's connection. */
#ifndef PCSAMP_PRODUCER_H
#define PCSAMP_PRODUCER_H

#include "daemon/serve/server.h"

/* Takes the connection over after its HELLO, which `frame` holds. */
void producer_begin(struct server *server, struct connection *connection, const struct hello *hello,
                    const struct frame *frame);

/* These need a process that is still connected. */
void producer_answer_lease(struct process *process, uint64_t question, enum lease_answer answer);
void producer_instruct(struct process *process, const struct settings *settings);
void producer_charge(struct process *process);
/* Ids must rise. */
void producer_flush(struct process *process, uint64_t id);
/* A flush, with registry_recalled() after it. */
void producer_recall(struct process *process);
/* A flush, after which the connection ends, and server_note_last_data() is called. */
void producer_dismiss(struct process *process);
bool producer_has_flushed(const struct process *process, uint64_t id);

#endif
