#include "client/analysis/kernel_use.h"

#include "client/analysis/utilization.h"
#include "protocol/base/clock.h"
#include "protocol/base/json.h"

#include <sys/param.h>

/* Two of NVML's readings. */
static const double MEASURED_MIN = 200.0 * MILLISECOND;
/* If the SMs were active for longer than our kernels ran, another process has used them. */
static const double ACTIVE_MAX = 1.1;
static const double NARROW = 0.12;
static const double MARGIN = 0.05;

static double share_of(uint64_t part, double whole)
{
    return whole > 0 ? MIN(1, (double)part / whole) : 1;
}

struct use_bounds kernel_use(const struct facts *facts, const struct tally *kernel,
                             enum gauge gauge)
{
    size_t count;
    struct gpu_sums *gpus = utilization_sum(facts, &count);
    struct gpu_sums gpu = count == 1 ? gpus[0] : (struct gpu_sums){0};
    double active = (double)gpu.gauges[GAUGE_SM].used;
    double traced = facts_counted(facts, COUNTER_TRACED_NS);
    double samples = facts_counted(facts, COUNTER_SAMPLES_ATTRIBUTED) +
                     facts_counted(facts, COUNTER_SAMPLES_SUPERSEDED);
    /* Samples are by SM, so they weigh a small grid less. */
    double share = MIN(share_of(kernel->values[VALUE_NANOSECONDS], traced),
                       share_of(kernel->values[VALUE_SAMPLES], samples));

    free(gpus);
    if ((double)gpu.gauges[gauge].measured < MEASURED_MIN || active == 0 || share == 0 ||
        active > ACTIVE_MAX * traced)
        return (struct use_bounds){0, 1};

    double use = MIN(1, (double)gpu.gauges[gauge].used / active);
    return (struct use_bounds){MAX(0, use - (1 - share)) / share, MIN(1, use / share)};
}

struct achieved kernel_achieved(const struct facts *facts, const struct tally *kernel,
                                const struct kernel_launches *launches, bool *by_nvml)
{
    struct use_bounds use = kernel_use(facts, kernel, GAUGE_OCCUPANCY);
    struct achieved sampled = launches->achieved;

    *by_nvml = use.high - use.low <= NARROW &&
               (sampled.kind == ACHIEVED_UNKNOWN ||
                (use.high >= sampled.low - MARGIN && use.low <= sampled.high + MARGIN));
    return *by_nvml
               ? (struct achieved){ACHIEVED_FIGURE, use.low, use.high, (use.low + use.high) / 2}
               : sampled;
}
