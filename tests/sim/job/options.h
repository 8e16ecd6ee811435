/* The options of the commands that call the driver's API. */
#ifndef SIM_OPTIONS_H
#define SIM_OPTIONS_H

#include "tests/sim/driver/launch.h"
#include "tests/sim/job/script.h"

#define FOREVER UINT64_MAX

struct options {
    struct sim_launch launch;
    uint64_t count;
    uint64_t replays;
    uint64_t gap_ns;
    bool site_b;
    bool device_launch;
};

/* Takes the rest of the command. `module` and `kernel` may be NULL. The caller frees the samples.
 */
struct options options_parse(struct script *script, const char *default_api,
                             struct sim_module *module, const char *kernel);

#endif
