#include "tests/sim/driver/entry.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/sim/driver/knobs.h"
#include "tests/sim/driver/util.h"

#include <fcntl.h>

static struct entry {
    const char *name;
    _Atomic uint64_t calls;
    int failure;
    uint64_t failing_calls;
} entries[] = {
#define ENTRY(function) {.name = #function},
#include "tests/sim/driver/entry.def"
#undef ENTRY
};

int sim_entry_call(enum sim_entry entry)
{
    struct entry *called = &entries[entry];
    uint64_t earlier = atomic_fetch_add_explicit(&called->calls, 1, memory_order_relaxed);

    static _Atomic uint64_t calls;

    if (sim_knobs()->failing_call && entry != ENTRY_cuInit &&
        ++calls == sim_knobs()->failing_call) {
        close(creat("failed", 0600));
        return sim_knobs()->failing_code;
    }
    return earlier < called->failing_calls ? called->failure : 0;
}

uint64_t sim_entry_calls(enum sim_entry entry)
{
    return entries[entry].calls;
}

const char *sim_entry_name(enum sim_entry entry)
{
    return entries[entry].name;
}

static void plan_failure(char *plan)
{
    const char *name = strsep(&plan, ":");
    const char *code = strsep(&plan, ":");

    for (size_t i = 0; code && i < SIM_ENTRY_COUNT; i++) {
        if (strcmp(entries[i].name, name) == 0) {
            entries[i].failure = (int)sim_number(code, INT32_MAX);
            entries[i].failing_calls = plan ? sim_number(plan, UINT64_MAX) : UINT64_MAX;
            return;
        }
    }
    sim_misuse("SIM_FAIL: '%s' is no entry point, or has no code", name);
}

void sim_entry_plan_failures(const char *list)
{
    char *copy = sim_copy(list, strlen(list));

    for (char *rest = copy; rest && *rest;)
        plan_failure(strsep(&rest, ","));
    free(copy);
}
