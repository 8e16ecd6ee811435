/* Who owns what, and who may reach it. All of it comes from the kernel, none from a message. */
#ifndef PCSAMP_DAEMON_MODEL_TENANT_H
#define PCSAMP_DAEMON_MODEL_TENANT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whom a limit applies to: a user of the host, or a container (a "realm"). */
struct tenant {
    uint32_t uid;
    uint64_t realm; /* 0 on the main socket; on the producers' socket, one for each container */
};

/* The user behind a request. Root, the daemon's user and the admin group reach all users' data. */
struct caller {
    uint32_t uid;
    bool reaches_all;
};

/* A count, such as of bytes, for each tenant. A zeroed struct is empty. */
struct ledger {
    struct ledger_entry *entries;
    size_t count, room;
    uint64_t total;
};

/* All uids in a realm are one tenant, since a container's root can take any. */
int tenant_compare(struct tenant a, struct tenant b);
bool tenant_equals(struct tenant a, struct tenant b);
bool caller_reaches(struct caller caller, uint32_t uid);
/* Root and the daemon's own user count as one, since each can do all that the other can here. */
bool caller_is(struct caller caller, uint32_t uid);

void ledger_add(struct ledger *ledger, struct tenant tenant, uint64_t amount);
void ledger_subtract(struct ledger *ledger, struct tenant tenant, uint64_t amount);
uint64_t ledger_get(const struct ledger *ledger, struct tenant tenant);
/* The tenant with the most, who loses first when a shared limit is passed. `total` must be > 0. */
struct tenant ledger_largest(const struct ledger *ledger);
void ledger_release(struct ledger *ledger);

#endif
