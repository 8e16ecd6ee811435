/*
 * Counts a process once that several files of a merge hold, each for another time. A process is
 * known by its host, pid, command and pid namespace, as far as the files tell them.
 */
#ifndef PCSAMP_CLIENT_MERGE_REPEATS_H
#define PCSAMP_CLIENT_MERGE_REPEATS_H

#include "protocol/profile/facts/facts.h"

/* Zero it. */
struct repeats {
    json_t *met;      /* by host and pid, an array of the processes that had them */
    json_t *again;    /* has those keys of it that the part at hand repeats */
    json_t *coverage; /* by process and tier, the index of its entry in the sum */
    json_t *busy;     /* by process and GPU, its fact in the sum */
    size_t coverage_count, busy_count; /* how many the sum had before the part */
};

/* Call it with a part's report before the sum takes that in. */
void repeats_find(struct repeats *repeats, const json_t *report, struct health *sum);
/* And this once the sum has the part's report and facts. */
void repeats_join(struct repeats *repeats, struct health *sum, struct facts *facts);
void repeats_release(struct repeats *repeats);

#endif
