/* Receives cubins: a producer offers a digest, and sends the bytes only if we ask for them. */
#ifndef PCSAMP_DAEMON_INGEST_CUBIN_INTAKE_H
#define PCSAMP_DAEMON_INGEST_CUBIN_INTAKE_H

#include "daemon/ingest/process.h"

/* One cubin arrives at a time. Fill in the first three fields; release `bytes` at the end. */
struct cubin_intake {
    struct cubin_store *store;
    struct process *process;
    bool wants_all; /* for a recording: ask even for those that the store has */
    uint64_t offer;
    struct buffer bytes;
};

/* Writes the answer to `out`. Errors are as decode_message()'s. */
void cubin_intake_offer(struct cubin_intake *intake, struct reader *fields, struct buffer *out);
int cubin_intake_chunk(struct cubin_intake *intake, struct reader *fields, struct error *error);

#endif
