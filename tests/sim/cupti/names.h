/* The names in records and samples, which go wrong as the real ones do. Any thread may call. */
#ifndef SIM_NAMES_H
#define SIM_NAMES_H

#include "tests/sim/driver/launch.h"

/* A kernel of a module that was loaded after an unload gets the name of one that is gone. */
const char *names_of_record(const struct sim_launch *launch);
void names_unloading(const struct sim_module *module);
/* One allocation for each interned name until CUPTI is finalized, which the client is to free. */
char *names_of_sample(const char *function);
void names_finalize(void);

#endif
