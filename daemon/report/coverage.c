#include "daemon/report/coverage.h"

/* Over this share and the later ones of its process. */
static uint64_t total_of(const struct share *share, enum counter counter)
{
    uint64_t sum = 0;

    for (; share; share = share->later)
        sum = counter_combine(counter, sum, share->collected ? share->counters[counter] : 0);
    return sum;
}

void coverage_measure(struct coverage *coverage, const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->share_count; i++) {
        const struct share *share = &snapshot->shares[i];
        const struct identity *identity = &share->process->identity;

        if (!share->collected || share->resumes)
            continue;
        coverage_add(coverage, (struct process_coverage){
                                   .name = identity->shown,
                                   .host = identity->host,
                                   .pid = identity->pid,
                                   .tier = share->settings.tier,
                                   .selected = total_of(share, COUNTER_SELECTED_NS),
                                   .attached = total_of(share, COUNTER_ATTACHED_NS),
                                   .sampled = total_of(share, COUNTER_SAMPLED_NS),
                                   .counted = true,
                                   .samples = total_of(share, COUNTER_SAMPLES_ATTRIBUTED),
                                   .executions = total_of(share, COUNTER_EXECUTIONS_ATTRIBUTED),
                               });
    }
}
