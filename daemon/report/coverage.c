#include "daemon/report/coverage.h"

#include "protocol/base/map.h"

#include <stdlib.h>

/* A process that left a standing capture and came back has several shares, and one of these. */
struct total {
    UT_hash_handle hh;
    const struct process *process;
    struct process_coverage coverage;
};

static void add_counter(uint64_t *sum, const struct share *share, enum counter counter)
{
    *sum = counter_combine(counter, *sum, share->counters[counter]);
}

static void add_share(struct total **totals, const struct share *share)
{
    const struct identity *identity = &share->process->identity;
    struct total *total;

    HASH_FIND_PTR(*totals, &share->process, total);
    if (!total) {
        total = must_calloc(1, sizeof(*total));
        total->process = share->process;
        total->coverage = (struct process_coverage){.name = identity->shown,
                                                    .host = identity->host,
                                                    .pid = identity->pid,
                                                    .tier = share->settings.tier,
                                                    .counted = true};
        HASH_ADD_PTR(*totals, process, total);
    }
    add_counter(&total->coverage.selected, share, COUNTER_SELECTED_NS);
    add_counter(&total->coverage.attached, share, COUNTER_ATTACHED_NS);
    add_counter(&total->coverage.sampled, share, COUNTER_SAMPLED_NS);
    add_counter(&total->coverage.samples, share, COUNTER_SAMPLES_ATTRIBUTED);
    add_counter(&total->coverage.executions, share, COUNTER_EXECUTIONS_ATTRIBUTED);
}

void coverage_measure(struct coverage *coverage, const struct snapshot *snapshot)
{
    struct total *totals = NULL;

    for (size_t i = 0; i < snapshot->share_count; i++) {
        if (snapshot->shares[i].collected)
            add_share(&totals, &snapshot->shares[i]);
    }
    for (const struct total *total = totals; total; total = total->hh.next)
        coverage_add(coverage, total->coverage);
    MAP_DESTROY(totals, free);
}
