/* Who may use each GPU's one PC sampler: the first to ask, until it gives it back or is gone. */
#ifndef PCSAMP_LEASES_H
#define PCSAMP_LEASES_H

#include "daemon/ingest/process.h"

/* A zeroed struct is empty. */
struct leases {
    struct lease *list;
};

/* Returns the holder, which is `process` if the lease was free or its own; NULL past the limit. */
const struct process *leases_acquire(struct leases *leases,
                                     const uint8_t uuid[static GPU_UUID_SIZE],
                                     const struct process *process);
void leases_return(struct leases *leases, const struct process *process);

#endif
