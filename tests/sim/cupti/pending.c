#include "tests/sim/cupti/pending.h"

#include <uthash.h>

#include "tests/sim/cupti/names.h"
#include "tests/sim/driver/ledger.h"
#include "tests/sim/driver/metrics.h"
#include "tests/sim/driver/module.h"
#include "tests/sim/driver/util.h"

/* Hashed as bytes, so it has no padding. */
struct pc_key {
    const struct sim_module *module;
    const char *function;
    uint64_t offset;
    uint32_t correlation;
    uint32_t part; /* a PC goes on in another record where a count would overflow */
};

struct pc {
    struct pc_key key;
    uint64_t checksum;
    uint32_t function_index;
    uint32_t counts[SIM_METRICS];
    UT_hash_handle hh;
};

static struct pc *find_room(struct pending *pending, struct pc_key key, uint32_t count)
{
    struct pc *pc;

    for (;; key.part++) {
        HASH_FIND(hh, pending->pcs, &key, sizeof(key), pc);
        if (!pc)
            break;
        if (pc->counts[SIM_METRIC_SAMPLE_COUNT] <= UINT32_MAX - count)
            return pc;
    }
    pc = sim_allocate(sizeof(*pc));
    pc->key = key;
    HASH_ADD(hh, pending->pcs, key, sizeof(key), pc);
    return pc;
}

void pending_add(struct pending *pending, const struct sim_launch *launch, uint32_t correlation)
{
    uint64_t checksum = launch->module ? launch->module->checksum
                                       : sim_cubin_checksum(launch->kernel, strlen(launch->kernel));

    for (size_t i = 0; i < launch->sample_count; i++) {
        const struct sim_sample *sample = &launch->samples[i];
        struct pc_key key = {launch->module, sample->function, sample->offset, correlation, 0};
        struct pc *pc = find_room(pending, key, sample->count);

        pc->checksum = checksum;
        pc->function_index = sample->function_index;
        pc->counts[SIM_METRIC_SAMPLE_COUNT] += sample->count;
        pc->counts[sample->metric] += sample->count;
        pc->counts[sample->metric + 1] += sample->not_issued;
    }
    pending->nonuser += launch->nonuser;
    pending->dropped += launch->dropped;
}

size_t pending_count(const struct pending *pending)
{
    return HASH_COUNT(pending->pcs);
}

bool pending_fits(const CUpti_PCSamplingData *page)
{
    return page && page->size >= sizeof(*page) && page->collectNumPcs && page->pPcData;
}

static void write_record(const struct pc *pc, CUpti_PCSamplingPCData *record, uint64_t omitted)
{
    record->cubinCrc = pc->checksum;
    record->pcOffset = pc->key.offset;
    record->functionIndex = pc->function_index;
    record->functionName = names_of_sample(pc->key.function);
    record->correlationId = pc->key.correlation;
    record->stallReasonCount = 0;
    for (uint32_t place = 0; place < SIM_METRICS; place++) {
        uint32_t metric = sim_metric_at(place);

        if (!pc->counts[metric] || (omitted >> metric & 1))
            continue;
        record->stallReason[record->stallReasonCount++] =
            (CUpti_PCSamplingStallReason){metric, pc->counts[metric]};
        if (metric >= SIM_METRIC_FIRST_STALL)
            sim_ledger_add(metric % 2 ? COUNT_NOT_ISSUED_DELIVERED : COUNT_DELIVERED,
                           pc->counts[metric]);
    }
}

static void remove_pc(struct pending *pending, struct pc *pc)
{
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it supposes that the head has a predecessor. */
    HASH_DEL(pending->pcs, pc);
    free(pc);
}

void pending_take(struct pending *pending, CUpti_PCSamplingData *page, uint64_t omitted_metrics)
{
    page->nonUsrKernelsTotalSamples = pending->nonuser;
    page->droppedSamples = pending->dropped;
    page->totalSamples = pending->nonuser + pending->dropped;
    pending->nonuser = pending->dropped = 0;

    page->totalNumPcs = 0;
    while (pending->pcs && page->totalNumPcs < page->collectNumPcs) {
        write_record(pending->pcs, &page->pPcData[page->totalNumPcs++], omitted_metrics);
        page->totalSamples += pending->pcs->counts[SIM_METRIC_SAMPLE_COUNT];
        remove_pc(pending, pending->pcs);
    }
    page->remainingNumPcs = HASH_COUNT(pending->pcs);
}

void pending_forget_module(struct pending *pending, const struct sim_module *module)
{
    for (struct pc *pc = pending->pcs, *next; pc; pc = next) {
        next = pc->hh.next;
        if (pc->key.module == module)
            remove_pc(pending, pc);
    }
}

void pending_clear(struct pending *pending)
{
    struct pc *pc = pending->pcs;

    HASH_CLEAR(hh, pending->pcs);
    for (struct pc *next; pc; pc = next) {
        next = pc->hh.next;
        free(pc);
    }
    *pending = (struct pending){0};
}
