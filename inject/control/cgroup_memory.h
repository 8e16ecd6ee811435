/* How much more memory the process may take before a cgroup's limit gets it killed. */
#ifndef PCSAMP_INJECT_CONTROL_CGROUP_MEMORY_H
#define PCSAMP_INJECT_CONTROL_CGROUP_MEMORY_H

#include <stdint.h>

/* The least over its cgroup and those above it, v1 or v2. UINT64_MAX if none has a limit. */
uint64_t cgroup_memory_left(void);

#endif
