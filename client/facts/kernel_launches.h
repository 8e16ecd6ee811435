/* What is known of one kernel's launches. launches.h gets it from a profile. */
#ifndef PCSAMP_CLIENT_FACTS_KERNEL_LAUNCHES_H
#define PCSAMP_CLIENT_FACTS_KERNEL_LAUNCHES_H

#include "client/facts/achieved.h"
#include "client/facts/occupancy.h"

#include <stddef.h>

struct launch_gpu {
    const char *id, *name;
    uint32_t fields[GPU_FIELDS];
    uint64_t peak_bytes_per_second; /* of its DRAM; 0 if unknown */
};

struct kernel_shape {
    uint32_t fields[SHAPE_FIELDS];
    const struct launch_gpu *gpu; /* NULL if unknown */
    uint64_t runs, ns;
    bool has_occupancy;
    struct occupancy occupancy;
};

struct kernel_launches {
    struct kernel_shape *shapes; /* by falling time */
    size_t shape_count;
    uint64_t other_runs, other_ns; /* beyond the limits on shapes */
    const struct launch_gpu *gpu;  /* NULL if it is unknown, or if there are several models */
    bool sampled_untraced;         /* its samples are from pauses of the trace */
    struct achieved achieved;      /* an inference, over all its shapes */
};

#endif
