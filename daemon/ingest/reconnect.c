#include "daemon/ingest/reconnect.h"

#include "protocol/base/clock.h"
#include "protocol/base/map.h"

#include <string.h>

/* The latest earlier connection of the same user, host and pid; or NULL. */
static struct process *previous_of(const struct process *process)
{
    const struct identity *own = &process->identity;

    for (const struct process *later = process; later != *process->list; later = later->prev) {
        const struct identity *other = &later->prev->identity;

        if (other->pid == own->pid && other->tenant.uid == own->tenant.uid &&
            other->tenant.realm == own->tenant.realm && !strcmp(other->host, own->host))
            return later->prev;
    }
    return NULL;
}

static void link_to(struct process *process, struct process *previous)
{
    if (!previous->link) {
        int64_t unique[] = {clock_wall(), previous->identity.pid};

        previous->link = XXH3_64bits(unique, sizeof(unique)) | 1;
        previous->history.changed = true;
    }
    process->link = previous->link;
    process->history.changed = true;
}

void reconnect_detect(struct process *process)
{
    struct process *previous = process->identity.birth ? previous_of(process) : NULL;

    /* One that was collecting will report the loss, unless exec() has made it another program. */
    if (previous && previous->identity.birth == process->identity.birth &&
        previous->progress.phase != PHASE_COLLECTING)
        link_to(process, previous);
}

void reconnect_note(struct process *process)
{
    struct process *previous = process->said_reconnected ? NULL : previous_of(process);
    uint64_t birth = process->identity.birth;

    process->said_reconnected = true;
    if (previous && (!birth || !previous->identity.birth || previous->identity.birth == birth))
        link_to(process, previous);
}

/* A link is odd, and an address is even. */
uint64_t reconnect_key(const struct process *process)
{
    return process->link ? process->link : (uintptr_t)process;
}
