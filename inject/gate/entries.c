/* Gives a stub to each function that the job looks up. One function always gets the same stub. */
#include "inject/gate/gate.h"

#include <stddef.h>

/* In stubs.S: stub N stands for entry N, and the exported stubs follow. */
__attribute__((visibility("hidden"))) extern char gate_stubs[], gate_stubs_end[];
__attribute__((visibility("hidden"))) struct gate_entry gate_entries[GATE_STUBS];

/* A hash table by function. Each slot is an entry's number plus one, and is written once. */
static _Atomic uint16_t slots[2 * GATE_STUBS];
static atomic_uint used;

static char *append(char *to, const char *end, const char *text)
{
    while (*text && to < end)
        *to++ = *text++;
    return to;
}

/* Returns the value for its slot, or 0 if there is no room. */
static uint16_t create(void *function, const char *name, const char *suffix)
{
    unsigned number = used < GATE_STUBS ? used++ : GATE_STUBS;

    if (number >= GATE_STUBS)
        return 0;

    struct gate_entry *entry = &gate_entries[number];
    const char *end = entry->name + sizeof(entry->name) - 1;
    append(append(entry->name, end, name), end, suffix);
    entry->function = function;
    return (uint16_t)(number + 1);
}

void *entries_wrap(void *function, const char *name, const char *suffix)
{
    uintptr_t address = (uintptr_t)function;
    uint16_t created = 0;

    /* cuGetExportTable gives NVIDIA's libraries their private tables, and CUPTI never sees it. */
    if ((address >= (uintptr_t)gate_stubs && address < (uintptr_t)gate_stubs_end) ||
        name_begins(name, "cuGetExportTable"))
        return function;
    for (size_t at = address * UINT64_C(0x9e3779b97f4a7c15) >> 32;; at++) {
        _Atomic uint16_t *slot = &slots[at % (sizeof(slots) / sizeof(slots[0]))];
        uint16_t found = *slot;

        if (!found) {
            created = created ? created : create(function, name, suffix);
            if (!created)
                return function;
            if (atomic_compare_exchange_strong(slot, &found, created))
                found = created;
        }
        if (gate_entries[found - 1].function == function)
            return gate_stubs + (size_t)(found - 1) * GATE_STUB_SIZE;
    }
}
