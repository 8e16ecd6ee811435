/* The few questions that the library asks the CUDA driver, which is loaded already. */
#ifndef PCSAMP_INJECT_DRIVER_H
#define PCSAMP_INJECT_DRIVER_H

#include "protocol/protocol.h"

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>

/* Whatever the driver does not tell is 0 or empty. */
struct device_facts {
    uint32_t sm_count;
    uint32_t clock_khz;
    uint32_t generation; /* the major compute capability */
    char name[96];
    uint8_t uuid[GPU_UUID_SIZE];
};

enum activity {
    ACTIVITY_IDLE,
    ACTIVITY_UNKNOWN, /* the driver cannot tell, as before CUDA 12.5 */
    ACTIVITY_BUSY,
};

struct device_facts driver_device(uint32_t device);
/* Waits for the work that the context has now. It breaks any stream capture that is going on. */
enum activity driver_await_context(CUcontext context, int64_t deadline);
/*
 * Captures nothing on a stream of our own, and returns that capture's id, or 0. It would make a
 * synchronization by the job fail, so no other thread may be in the driver.
 */
uint64_t driver_next_capture_id(CUcontext context);
bool driver_is_capturing(CUstream stream);
/* Such as 13000, or 0. */
int driver_version(void);
/* Any address inside the driver's library, or NULL. */
const void *driver_address(void);

#endif
