#include "tests/sim/driver/metrics.h"

#include <stdio.h>
#include <string.h>

#include "tests/sim/driver/util.h"

static const char *const stalls[] = {
    "barrier",
    "branch_resolving",
    "dispatch_stall",
    "drain",
    "imc_miss",
    "lg_throttle",
    "long_scoreboard",
    "math_pipe_throttle",
    "membar",
    "mio_throttle",
    "misc",
    "no_instructions",
    "not_selected",
    "selected",
    "short_scoreboard",
    "sleeping",
    "tex_throttle",
    "wait",
    "warpgroup_arrive",
};

void sim_metric_name(uint32_t metric, char *name, size_t size)
{
    if (metric < SIM_METRIC_FIRST_STALL)
        snprintf(name, size, "smsp__pcsamp_%s", metric ? "samples_data_dropped" : "sample_count");
    else
        snprintf(name, size, "smsp__pcsamp_warps_issue_stalled_%s%s",
                 stalls[(metric - SIM_METRIC_FIRST_STALL) / 2], metric % 2 ? "_not_issued" : "");
}

uint32_t sim_metric_of_stall(const char *stall)
{
    for (uint32_t i = 0; i < SIM_LENGTH(stalls); i++) {
        if (strcmp(stalls[i], stall) == 0)
            return SIM_METRIC_FIRST_STALL + 2 * i;
    }
    sim_misuse("no stall reason is called '%s'", stall);
}

uint32_t sim_metric_at(uint32_t place)
{
    /* The step shares no factor with the count, so every metric comes once. */
    return (place * 17 + 28) % SIM_METRICS;
}
