/* What really happened, for tests to compare a profile with. Any thread may call. */
#ifndef SIM_LEDGER_H
#define SIM_LEDGER_H

#include <stdint.h>

struct sim_kernel_counts {
    uint64_t executions;
    uint64_t ns;
    uint64_t traced;
    uint64_t traced_ns;
    uint64_t serialized;
    uint64_t sampled;
};

enum sim_count {
    COUNT_GENERATED,
    COUNT_DELIVERED,
    COUNT_NOT_ISSUED_DELIVERED,
    COUNT_NONUSER,
    COUNT_DROPPED,
    COUNT_RECORDS_DROPPED,
    SIM_COUNTS
};

/* A setting of 0, or NULL, was never made. */
struct sim_settings {
    const char *collection_mode;
    uint64_t period_log2;
    uint64_t hardware_buffer_bytes;
};

/* All texts that the ledger is given must be interned or constant. */
void sim_ledger_add_kernel(const char *name, uint32_t device, struct sim_kernel_counts counts);
void sim_ledger_add(enum sim_count count, uint64_t amount);
/* Keeps the members that are set. */
void sim_ledger_set(struct sim_settings settings);
void sim_ledger_cupti_loaded(const char *path);
void sim_ledger_cupti_called(const char *path);

/* Replaces the file atomically. `%p` in the path stands for the pid. */
void sim_ledger_write(const char *pattern);

#endif
