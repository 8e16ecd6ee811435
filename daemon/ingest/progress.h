/* What a producer reports about itself, in MESSAGE_STATE and MESSAGE_TIMES. */
#ifndef PCSAMP_DAEMON_INGEST_PROGRESS_H
#define PCSAMP_DAEMON_INGEST_PROGRESS_H

#include "protocol/protocol.h"
#include "protocol/wire/reader.h"

/* A zeroed struct is a dormant process. */
struct progress {
    uint64_t serial; /* of the last command to collect */
    uint64_t obeyed; /* the last serial that it has confirmed */
    enum phase phase;
    char note[256];     /* escaped */
    bool cubins_missed; /* it uses graphs, and has not seen every module load */

    /* Over the connection's life, inside captures or not. */
    uint64_t pauses, pause_ns, longest_pause_ns;
    uint64_t lost_executions, lost_samples;
};

void progress_read_state(struct progress *progress, struct reader *fields);
/* Fills in `times`, and adds the pauses to the totals. */
void progress_read_times(struct progress *progress, struct reader *fields,
                         uint64_t times[static TIME_FIELDS]);

#endif
