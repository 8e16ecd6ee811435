/*
 * The functions that the job calls, which the gate can stand in front of. They have the real
 * driver's names and arguments. What those cannot carry, the job stages first.
 */
#ifndef SIM_API_H
#define SIM_API_H

#include "tests/sim/driver/cubin.h"
#include "tests/sim/driver/launch.h"

/* For the calling thread's next launch, copy or stream capture; it must last until that returns. */
void sim_api_stage(const struct sim_launch *launch);

/* What cuModuleLoadData takes as its image. */
struct sim_image {
    const char *name;
    struct sim_cubin cubin;
    bool lazy;
};

#endif
