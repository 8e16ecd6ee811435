/* What the dynamic loader knows. Each question holds its lock for a moment. */
#ifndef PCSAMP_INJECT_NATIVE_LOADER_H
#define PCSAMP_INJECT_NATIVE_LOADER_H

#include <stdbool.h>
#include <stdint.h>

struct loader_counts {
    uint64_t loads;
    uint64_t unloads;
};

struct loader_counts loader_count(void);
/*
 * Whether the module at this address, which was found with that load bias, is surely the one that
 * was there when `since` was counted.
 */
bool loader_has_kept(struct loader_counts since, uintptr_t address, uintptr_t bias);

#endif
