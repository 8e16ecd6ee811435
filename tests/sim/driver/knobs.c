#include "tests/sim/driver/knobs.h"

#include <stdlib.h>
#include <string.h>

#include "tests/sim/driver/entry.h"
#include "tests/sim/driver/util.h"

static struct sim_knobs knobs;

static const char *text(const char *name)
{
    const char *value = getenv(name);

    return value && *value ? sim_intern(value) : NULL;
}

static uint32_t number(const char *name, uint32_t otherwise)
{
    const char *value = text(name);

    return value ? (uint32_t)sim_number(value, UINT32_MAX) : otherwise;
}

static enum sim_blackwell blackwell(void)
{
    const char *value = text("SIM_BLACKWELL");

    if (value && strcmp(value, "silent") == 0)
        return BLACKWELL_SILENT;
    return value && sim_number(value, 1) ? BLACKWELL_FAILING : BLACKWELL_NO;
}

const struct sim_knobs *sim_knobs(void)
{
    return &knobs;
}

__attribute__((constructor)) void sim_knobs_read(void)
{
    const char *failures = text("SIM_FAIL");

    knobs = (struct sim_knobs){
        .ledger = text("SIM_LEDGER"),
        .state_dir = text("SIM_STATE_DIR"),
        .blackwell = blackwell(),
        .no_stall_reasons = number("SIM_NO_STALL_REASONS", 0),
        .foreign_clock = number("SIM_FOREIGN_CLOCK", 0),
        .mig = number("SIM_MIG", 0),
        .build_graphs = number("SIM_BUILD_GRAPHS", 0),
        .samples_lag = number("SIM_SAMPLES_LAG", 0),
        .nameless_reads = number("SIM_NAMELESS_READS", 0),
        .refused_attribute = number("SIM_REFUSE_ATTRIBUTE", 0),
        .failing_call = number("SIM_FAIL_CALL", 0),
        .failing_code = (int)number("SIM_FAIL_CODE", 999),
        .cupti_version = number("SIM_CUPTI_VERSION", 130001),
        .first_correlation = number("SIM_FIRST_CORRELATION", 1),
        .free_bytes = (uint64_t)number("SIM_FREE_MIB", 80000) << 20,
        .control_ns = number("SIM_CONTROL_MS", 5) * SIM_NS_PER_MS,
        .decode_ns = number("SIM_DECODE_MS", 0) * SIM_NS_PER_MS,
        .first_launch_ns = number("SIM_FIRST_LAUNCH_MS", 0) * SIM_NS_PER_MS,
        .first_checksum_ns = number("SIM_FIRST_CHECKSUM_MS", 0) * SIM_NS_PER_MS,
        .patience_ns = number("SIM_PATIENCE_MS", 10000) * SIM_NS_PER_MS,
    };
    if (failures)
        sim_entry_plan_failures(failures);
}
