/* A stream's handle is its number. */
#ifndef SIM_STREAM_H
#define SIM_STREAM_H

#include <cuda.h>
#include <stdint.h>

static inline uint32_t sim_stream_number(CUstream stream)
{
    return (uint32_t)(uintptr_t)stream;
}

static inline CUstream sim_stream_handle(uint32_t number)
{
    return (CUstream)(uintptr_t)number; /* NOLINT(performance-no-int-to-ptr): never followed */
}

/* Aborts if a stream is capturing, unless the calling thread is in the relaxed mode. */
void sim_stream_check_query(const char *function);

#endif
