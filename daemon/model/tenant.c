#include "daemon/model/tenant.h"

#include "protocol/base/memory.h"

#include <stdlib.h>
#include <unistd.h>

struct ledger_entry {
    struct tenant tenant;
    uint64_t amount;
};

int tenant_compare(struct tenant a, struct tenant b)
{
    if (a.realm != b.realm)
        return a.realm < b.realm ? -1 : 1;
    return a.realm ? 0 : (a.uid > b.uid) - (a.uid < b.uid);
}

bool tenant_equals(struct tenant a, struct tenant b)
{
    return tenant_compare(a, b) == 0;
}

bool caller_reaches(struct caller caller, uint32_t uid)
{
    return caller.reaches_all || caller.uid == uid;
}

static bool runs_the_daemon(uint32_t uid)
{
    return uid == 0 || uid == geteuid();
}

bool caller_is(struct caller caller, uint32_t uid)
{
    return caller.uid == uid || (runs_the_daemon(caller.uid) && runs_the_daemon(uid));
}

static struct ledger_entry *find(const struct ledger *ledger, struct tenant tenant)
{
    for (size_t i = 0; i < ledger->count; i++) {
        if (tenant_equals(ledger->entries[i].tenant, tenant))
            return &ledger->entries[i];
    }
    return NULL;
}

void ledger_add(struct ledger *ledger, struct tenant tenant, uint64_t amount)
{
    struct ledger_entry *entry = find(ledger, tenant);

    ledger->total += amount;
    if (entry) {
        entry->amount += amount;
    } else if (amount > 0) {
        ledger->entries =
            must_grow(ledger->entries, &ledger->room, ledger->count + 1, sizeof(*entry));
        ledger->entries[ledger->count++] = (struct ledger_entry){tenant, amount};
    }
}

void ledger_subtract(struct ledger *ledger, struct tenant tenant, uint64_t amount)
{
    struct ledger_entry *entry = find(ledger, tenant);

    if (!entry)
        return;
    amount = amount < entry->amount ? amount : entry->amount;
    ledger->total -= amount;
    entry->amount -= amount;
    if (entry->amount == 0)
        *entry = ledger->entries[--ledger->count];
}

uint64_t ledger_get(const struct ledger *ledger, struct tenant tenant)
{
    const struct ledger_entry *entry = find(ledger, tenant);

    return entry ? entry->amount : 0;
}

struct tenant ledger_largest(const struct ledger *ledger)
{
    const struct ledger_entry *largest = ledger->entries;

    for (size_t i = 1; i < ledger->count; i++) {
        if (ledger->entries[i].amount > largest->amount)
            largest = &ledger->entries[i];
    }
    return largest->tenant;
}

void ledger_release(struct ledger *ledger)
{
    free(ledger->entries);
    *ledger = (struct ledger){0};
}
