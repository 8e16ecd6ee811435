/* The entry points that a client calls: each is counted, and SIM_FAIL can fail it. */
#ifndef SIM_ENTRY_H
#define SIM_ENTRY_H

#include <stdint.h>

enum sim_entry {
#define ENTRY(function) ENTRY_##function,
#include "tests/sim/driver/entry.def"
#undef ENTRY
    SIM_ENTRY_COUNT
};

/* Counts a call. Returns the code that it must fail with, or 0. Takes no lock. */
int sim_entry_call(enum sim_entry entry);
uint64_t sim_entry_calls(enum sim_entry entry);
const char *sim_entry_name(enum sim_entry entry);
/* Takes SIM_FAIL's value, before any thread runs. */
void sim_entry_plan_failures(const char *list);

#endif
