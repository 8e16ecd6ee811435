#include "daemon/report/snapshot.h"

#include "protocol/base/memory.h"

#include <stdlib.h>
#include <utlist.h>

static int compare_modules(const void *left, const void *right)
{
    const struct module *a = left;
    const struct module *b = right;

    return (a->checksum > b->checksum) - (a->checksum < b->checksum);
}

static void take_modules(struct share *share, const struct bindings *bindings)
{
    share->module_count = bindings->count;
    share->modules = must_calloc(bindings->count, sizeof(*share->modules));
    for (size_t i = 0; i < bindings->count; i++) {
        const struct binding *binding = &bindings->items[i];
        const char *problem = binding_problem(binding);
        struct module *module = &share->modules[i];

        module->checksum = binding->checksum;
        if (problem) {
            module->problem = must_strdup(problem);
            continue;
        }
        cubin_pin(binding->cubin);
        module->cubin = binding->cubin;
        module->table = binding->cubin->table;
    }
    qsort(share->modules, share->module_count, sizeof(*share->modules), compare_modules);
}

static void take_slices(struct share *share, const struct member *member, char *const *details)
{
    const struct history *history = &member->process->history;

    share->slices = must_calloc(history->count, sizeof(*share->slices));
    for (size_t i = 0; i < history->count; i++) {
        struct slice *slice = history->slices[i];

        if (slice->epoch < member->first_epoch || slice->epoch >= member->end_epoch)
            continue;
        share->slices[share->slice_count++] = slice_hold(slice);
        for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
            share_count(share, counter, slice->counters[counter], details[counter]);
    }
}

static void take_share(struct share *share, const struct member *member, bool stopped)
{
    struct process *process = member->process;
    char *const *details = stopped ? member->details : process->details;

    share->process = process_hold(process);
    share->collected = member->collected;
    share->settings = member->settings;
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
        share_count(share, counter, member->counters[counter],
                    counter == member->refusal ? member->reason : details[counter]);
    if (!member->collected)
        return;

    share->defined = definitions_copy(&process->catalog.defined);
    take_modules(share, &process->bindings);
    take_slices(share, member, details);
    share->cubins_missed = stopped ? member->cubins_missed : process->progress.cubins_missed;
    share->samplers_used = must_calloc(share->defined.sampler_count, sizeof(bool));
    if (details[COUNTER_LEASE_DENIED] && !share->details[COUNTER_LEASE_DENIED])
        share->details[COUNTER_LEASE_DENIED] = must_strdup(details[COUNTER_LEASE_DENIED]);
    if (!stopped) {
        share->counters[COUNTER_ATTACH_PENDING] = process_is_attaching(process);
        share->counters[COUNTER_EXECUTIONS_PENDING] = process->join.kernel_count;
        share->counters[COUNTER_SAMPLES_PENDING] = process->join.sample_count;
    }
}

struct snapshot *snapshot_take(const struct capture *capture)
{
    struct snapshot *snapshot = must_calloc(1, sizeof(*snapshot));
    const struct tags *tags = &capture->tags;
    const struct member *member;

    *snapshot = (struct snapshot){
        .name = must_strdup(capture->name),
        .tier = capture->terms.tier,
        .tags = {must_memdup(tags->items, tags->count, sizeof(*tags->items)), tags->count},
        .running = capture->state != CAPTURE_STOPPED,
        .replayed = capture->replayed,
        .wall_start = capture->wall_start,
        .duration = capture_duration(capture),
        .turned_away = capture->turned_away,
        .shares = must_calloc(capture->member_count, sizeof(struct share)),
    };
    DL_FOREACH (capture->members, member)
        take_share(&snapshot->shares[snapshot->share_count++], member, !snapshot->running);
    return snapshot;
}

static void release_share(struct share *share)
{
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        free(share->details[i]);
    for (size_t i = 0; i < share->slice_count; i++)
        slice_drop(share->slices[i]);
    for (size_t i = 0; i < share->module_count; i++) {
        if (share->modules[i].cubin)
            cubin_unpin(share->modules[i].cubin);
        free(share->modules[i].problem);
    }
    free(share->samplers_used);
    row_list_release(&share->busy);
    free(share->files);
    free(share->slices);
    free(share->modules);
    definitions_release(&share->defined);
    process_drop(share->process);
}

void snapshot_destroy(struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->share_count; i++)
        release_share(&snapshot->shares[i]);
    free(snapshot->shares);
    tags_release(&snapshot->tags);
    free(snapshot->name);
    free(snapshot);
}

const struct module *share_module(const struct share *share, uint64_t checksum)
{
    return bsearch(&(struct module){.checksum = checksum}, share->modules, share->module_count,
                   sizeof(*share->modules), compare_modules);
}

void share_count(struct share *share, enum counter counter, uint64_t amount, const char *detail)
{
    share->counters[counter] += amount;
    if (amount > 0 && detail && !share->details[counter])
        share->details[counter] = must_strdup(detail);
}
