/* The few questions that the library asks the CUDA driver, which is loaded already. */
#ifndef PCSAMP_INJECT_DRIVER_H
#define PCSAMP_INJECT_DRIVER_H

#include "protocol/protocol.h"

#include <cuda.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whatever the driver does not tell is 0 or empty. */
struct device_facts {
    uint32_t sm_count;
    uint32_t clock_khz;
    uint32_t generation; /* the major compute capability */
    char name[96];
    uint8_t uuid[GPU_UUID_SIZE];
};

struct device_facts driver_device(uint32_t device);
/*
 * Waits for the work that the context has now, and returns false if the deadline comes first. A
 * driver that cannot tell gives true. It breaks any stream capture that is going on.
 */
bool driver_await_context(CUcontext context, int64_t deadline);
/* Such as 13000, or 0. */
int driver_version(void);

#endif
