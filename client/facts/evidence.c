#include "client/facts/evidence.h"

#include "protocol/base/json.h"

#include <string.h>
#include <sys/param.h>

struct sampling sampling_read(const struct facts *facts)
{
    const json_t *gpu = json_array_get(facts->lists[FACT_GPU], 0);

    if (json_array_size(facts->lists[FACT_GPU]) != 1 || facts_period(facts) == 0)
        return (struct sampling){0};

    struct sampling sampling = {
        .period = (double)(UINT64_C(1) << facts_period(facts)),
        .non_user = facts_counted(facts, COUNTER_SAMPLES_NON_USER),
    };
    sampling.rate = (double)json_amount(gpu, "sms") * (double)json_amount(gpu, "clock_mhz") / 1000 /
                    sampling.period;

    double due = sampling.rate * (facts_counted(facts, COUNTER_TRACED_NS) +
                                  facts_counted(facts, COUNTER_ESTIMATED_NS));
    double lacking = due - facts_counted(facts, COUNTER_SAMPLES_ATTRIBUTED);
    /*
     * Clearly more non-user samples than are lacking come from another process's kernels. Samples
     * from pauses of the trace do not tell what the traced time lacks.
     */
    sampling.untaken =
        sampling.non_user > lacking + due / 50 || facts_counted(facts, COUNTER_UNTRACED_NS) > 0
            ? due
            : MAX(0, lacking - sampling.non_user);
    return sampling;
}

void evidence_add_sample(struct achieved_evidence *evidence, const struct profile *profile,
                         const struct profile_sample *sample)
{
    const char *stall = profile_label(profile, sample, LABEL_STALL);

    if (!stall)
        return;
    evidence->ns += (double)sample->values[VALUE_NANOSECONDS];
    evidence->samples += (double)sample->values[VALUE_SAMPLES];
    evidence->not_issued += (double)sample->values[VALUE_NOT_ISSUED];
    if (profile_label(profile, sample, LABEL_UNTRACED))
        evidence->untraced += (double)sample->values[VALUE_SAMPLES];
    if (!strcmp(stall, "selected"))
        evidence->selected += (double)sample->values[VALUE_SAMPLES];
}

/* Averages over the time of busy SMs. False if too little is known of the shapes. */
static bool weigh_shapes(struct achieved_evidence *evidence, const struct kernel_launches *kernel)
{
    double sms = kernel->gpu->fields[GPU_SMS];
    double ns = (double)kernel->other_ns;
    double sm_ns = ns * sms;
    double warp_ns = sm_ns * evidence->sm_warps;
    double ns_with_grid = 0;
    double warps = 0;

    for (size_t i = 0; i < kernel->shape_count; i++) {
        const struct kernel_shape *shape = &kernel->shapes[i];
        const struct occupancy *occupancy = &shape->occupancy;
        double blocks = occupancy->grid_blocks;
        double its_sm_ns = (double)shape->ns * (blocks > 0 ? MIN(blocks, sms) : sms);

        if (!shape->has_occupancy)
            return false;
        ns += (double)shape->ns;
        ns_with_grid += blocks > 0 ? (double)shape->ns : 0;
        sm_ns += its_sm_ns;
        warp_ns += its_sm_ns * occupancy->grid_warps;
        warps += (double)shape->runs * blocks * occupancy->warps / occupancy->blocks;
    }
    if (ns_with_grid == 0)
        return false;
    evidence->possible_warps = warp_ns / sm_ns;
    evidence->traced_warps = evidence->untraced > 0 ? 0 : warps * ns / ns_with_grid;
    return true;
}

bool evidence_complete(struct achieved_evidence *evidence, const struct kernel_launches *kernel,
                       const struct sampling *sampling)
{
    double lacking =
        evidence->untraced > 0 ? 0 : MAX(0, evidence->ns * sampling->rate - evidence->samples);

    /* Processes can differ in whether their traces paused. */
    if (!kernel->gpu || (evidence->untraced > 0 && evidence->untraced < evidence->samples))
        return false;
    evidence->period = sampling->period;
    evidence->sm_warps = (double)kernel->gpu->fields[GPU_SM_THREADS] / WARP_THREADS;
    evidence->possible_warps = evidence->sm_warps;
    evidence->non_user_max = MIN(lacking, sampling->non_user);
    evidence->non_user_min = MIN(MAX(0, lacking - sampling->untaken), evidence->non_user_max);
    return (kernel->shape_count == 0 && kernel->other_runs == 0) || weigh_shapes(evidence, kernel);
}
