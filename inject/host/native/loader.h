/* What the dynamic loader knows. Each question holds its lock for a moment. */
#ifndef PCSAMP_INJECT_NATIVE_LOADER_H
#define PCSAMP_INJECT_NATIVE_LOADER_H

#include <stdint.h>

struct loader_counts {
    uint64_t loads;
    uint64_t unloads;
};

struct loader_counts loader_count(void);

#endif
