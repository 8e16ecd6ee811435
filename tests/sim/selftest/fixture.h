/* A context, a module and a launch to vary, for Check programs that call CUPTI themselves. */
#ifndef SIM_FIXTURE_H
#define SIM_FIXTURE_H

#include "tests/sim/driver/launch.h"

/* Sets a knob, or none if `name` is NULL, and starts the driver. Returns a launch of k_plain. */
struct sim_launch fixture_start(const char *name, const char *value);
/* Loads the test cubin into a context. */
struct sim_module *fixture_load(CUcontext context);

#endif
