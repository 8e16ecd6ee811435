/* Contexts. A destroyed one stays in memory, so that its handle can be refused. Any thread may
 * call. */
#ifndef SIM_CONTEXT_H
#define SIM_CONTEXT_H

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>

#define SIM_DEVICES 8
#define SIM_CONTEXTS 1024

struct CUctx_st {
    uint32_t number; /* from 0, below SIM_CONTEXTS */
    uint32_t device;
    bool is_primary;
    _Atomic CUresult fault; /* what every wait and query gives, once a kernel has failed */
};

CUcontext sim_context_create(uint32_t device);
void sim_context_destroy(CUcontext context);
/* NULL unless that context is alive. */
CUcontext sim_context_find(uint32_t number);
/* Takes any pointer. */
bool sim_context_alive(CUcontext context);
/* Aborts unless it is. */
void sim_context_check(CUcontext context, const char *where);

/* Of the calling thread. */
CUcontext sim_context_current(void);
void sim_context_make_current(CUcontext context);
/* Creates it if the device has none. */
CUcontext sim_context_primary(uint32_t device);
/* Takes GPU memory for good. */
void sim_context_leak(uint64_t bytes);

#endif
