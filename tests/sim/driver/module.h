/* Loaded cubins. An unloaded module keeps its struct and loses its bytes. Any thread may call. */
#ifndef SIM_MODULE_H
#define SIM_MODULE_H

#include <cuda.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "tests/sim/driver/cubin.h"

struct sim_module {
    const char *name;
    uint32_t id;
    CUcontext context;
    /* What PC records carry: the weak checksum, unless libcupti replaces it. */
    _Atomic uint64_t checksum;
    /* Whether libcupti first met it with a sampler (1) or without (-1), since it was initialized.
     */
    _Atomic int met;

    /* module.c's own. */
    struct sim_cubin cubin;
    uint32_t weak_checksum;
    atomic_bool announced;
    struct sim_module *next;
};

/* Takes over the cubin's bytes. A lazy module is announced by its first sim_module_use(). */
struct sim_module *sim_module_load(CUcontext context, const char *name, struct sim_cubin cubin,
                                   bool lazy);
void sim_module_use(struct sim_module *module);
void sim_module_unload(struct sim_module *module);
void sim_module_unload_all(CUcontext context);

/* The latest loaded module of this name, or NULL. */
struct sim_module *sim_module_find(const char *name);
uint32_t sim_module_function(struct sim_module *module, const char *name);
/* The caller frees the bytes, which are NULL once the module is unloaded. */
struct sim_cubin sim_module_copy(struct sim_module *module);
/* Gives every module its weak checksum back, and has libcupti forget it. */
void sim_module_reset_checksums(void);
/* The number of modules that have been loaded so far. */
uint32_t sim_module_count(void);
bool sim_module_is_loaded(struct sim_module *module);

#endif
