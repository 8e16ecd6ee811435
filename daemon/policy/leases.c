#include "daemon/policy/leases.h"

#include "protocol/base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

struct lease {
    struct lease *prev, *next;
    uint8_t uuid[GPU_UUID_SIZE];
    const struct process *holder;
};

const struct process *leases_acquire(struct leases *leases,
                                     const uint8_t uuid[static GPU_UUID_SIZE],
                                     const struct process *process)
{
    struct lease *lease;
    size_t held = 0;

    DL_FOREACH (leases->list, lease) {
        if (!memcmp(lease->uuid, uuid, GPU_UUID_SIZE))
            return lease->holder;
        held += lease->holder == process;
    }
    if (held == LIMIT_DEVICES)
        return NULL;
    lease = must_calloc(1, sizeof(*lease));
    memcpy(lease->uuid, uuid, GPU_UUID_SIZE);
    lease->holder = process;
    DL_APPEND(leases->list, lease);
    return process;
}

void leases_return(struct leases *leases, const struct process *process)
{
    struct lease *lease;
    struct lease *next;

    DL_FOREACH_SAFE (leases->list, lease, next) {
        if (lease->holder == process) {
            DL_DELETE(leases->list, lease);
            free(lease);
        }
    }
}
