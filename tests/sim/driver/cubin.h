/* What the simulator reads from a cubin. The bytes may be anything. */
#ifndef SIM_CUBIN_H
#define SIM_CUBIN_H

#include <stddef.h>
#include <stdint.h>

struct sim_cubin {
    uint8_t *bytes;
    size_t size;
};

/* The .symtab index of the first function of this name, or 0. */
uint32_t sim_cubin_function(const struct sim_cubin *cubin, const char *name);
/* CUPTI 13.0's weak checksum, which reads only a few of the bytes. */
uint32_t sim_cubin_checksum(const void *bytes, size_t size);

#endif
