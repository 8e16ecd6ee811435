/* `pcsampctl cubin add`: binds a cubin from a file to the samples that lack it. */
#ifndef PCSAMP_DAEMON_INGEST_CUBIN_SUPPLY_H
#define PCSAMP_DAEMON_INGEST_CUBIN_SUPPLY_H

#include "daemon/ingest/process.h"

struct supply {
    struct caller caller; /* only the processes that it may see are matched */
    struct cubin *cubin;
    uint64_t checksums[2]; /* the library's and CUPTI's own */
};

/* Takes the bytes over, and holds the cubin for the caller to drop. */
struct supply supply_begin(struct cubin_store *store, struct caller caller, struct buffer *bytes);
/*
 * Call it once the cubin has been read. It must match on checksum, and on the index and name of
 * every function sampled under that checksum. Returns the number of processes that gained it, or
 * -EINVAL, in which case nothing has changed.
 */
int supply_bind(const struct supply *supply, struct process *processes, struct error *error);

#endif
