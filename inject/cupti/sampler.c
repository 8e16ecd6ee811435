#include "inject/cupti/sampler.h"

#include "inject/cupti/null_guard.h"
#include "inject/util/log.h"

#include <stdlib.h>

enum {
    /* A busy GPU adds pages while we read; the next drain gets those. */
    PAGES_PER_DRAIN_MAX = 1024,
    ATTEMPTS_MAX = 16,
    STOP_ATTEMPTS_MAX = 3,
};

/* The four calls that take nothing but a context. */
#define CONTROL(sampler, error, verb)                                                      \
    CUPTI_CALL((sampler)->plan.cupti, (error), PCSampling##verb,                           \
               &(CUpti_PCSampling##verb##Params){CUpti_PCSampling##verb##ParamsSize, NULL, \
                                                 (sampler)->plan.context})

static enum counter problem_for(CUptiResult result)
{
    switch (result) {
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED:
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
    case CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED:
    case CUPTI_ERROR_MIG_DEVICE_NOT_SUPPORTED:
        return COUNTER_SAMPLER_DENIED;
    /* Enable succeeds for a second holder too; it is the later calls that give UNKNOWN. */
    case CUPTI_ERROR_UNKNOWN:
    case CUPTI_ERROR_HARDWARE_BUSY:
        return COUNTER_SAMPLER_BUSY;
    default:
        return COUNTER_SAMPLER_FAILED;
    }
}

static const char *explanation_of(CUptiResult result)
{
    switch (result) {
    case CUPTI_ERROR_MIG_DEVICE_NOT_SUPPORTED:
        return "; it is a MIG instance, which cannot be sampled: use a whole GPU, or -t off";
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED:
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
        return "; it is a virtual GPU, whose host must allow profiling";
    case CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED:
        return "; confidential computing allows sampling only in its devtools mode";
    case CUPTI_ERROR_NOT_COMPATIBLE:
        return "; " CUPTI_SAMPLES_OR_TRACES;
    default:
        return "";
    }
}

static void report(const struct sampler_plan *plan, enum counter problem, CUptiResult result,
                   const struct error *error)
{
    queue_problem(plan->queue, problem, "GPU %u: %s%s", plan->device, error->text,
                  explanation_of(result));
}

static bool succeeded(struct sampler *sampler, CUptiResult result, const struct error *error)
{
    enum counter problem = problem_for(result);

    sampler->lost |= problem == COUNTER_SAMPLER_BUSY;
    /* One that has delivered has the hardware. */
    if (problem == COUNTER_SAMPLER_BUSY && sampler->delivered)
        problem = COUNTER_SAMPLER_FAILED;
    else if (problem == COUNTER_SAMPLER_BUSY)
        *sampler->plan.damage = DAMAGE_COLLISION;
    if (result != CUPTI_SUCCESS && !sampler->muted)
        report(&sampler->plan, problem, result, error);
    return result == CUPTI_SUCCESS;
}

struct sampler *sampler_enable(const struct sampler_plan *plan)
{
    struct sampler *sampler = calloc(1, sizeof(*sampler));
    struct error error;

    if (!sampler) {
        queue_problem(plan->queue, COUNTER_SAMPLER_FAILED, "the job is out of memory");
        return NULL;
    }
    sampler->plan = *plan;

    CUptiResult result = CONTROL(sampler, &error, Enable);
    if (result != CUPTI_SUCCESS) {
        report(plan, problem_for(result), result, &error);
        sampler_free(sampler);
        return NULL;
    }
    /* Left to start with the first launch, it would miss conditional nodes of older graphs. */
    sampler->lost = !succeeded(sampler, sampler_set_up(sampler, &error), &error) ||
                    (plan->settings.tier == TIER_CONTINUOUS && !sampler_start(sampler));
    return sampler;
}

/* Returns the number of rows, and fills them in unless `rows` is NULL. */
static size_t copy_rows(const struct sampler *sampler, const CUpti_PCSamplingData *page,
                        struct sample *rows, uint64_t *stalled)
{
    size_t count = 0;

    *stalled = 0;
    for (size_t i = 0; i < page->totalNumPcs && i < page->collectNumPcs; i++) {
        const CUpti_PCSamplingPCData *pc = &page->pPcData[i];

        for (size_t j = 0; j < pc->stallReasonCount; j++, count++) {
            uint32_t metric = pc->stallReason[j].pcSamplingStallReasonIndex;
            bool counts_once = metric < LIMIT_METRICS && sampler->counts_once[metric];

            if (counts_once)
                *stalled += pc->stallReason[j].samples;
            if (rows)
                rows[count] = (struct sample){
                    .function = pc->functionName ? pc->functionName : "",
                    .checksum = pc->cubinCrc,
                    .symbol = pc->functionIndex,
                    .pc = (uint32_t)pc->pcOffset,
                    .correlation = pc->correlationId,
                    .metric = metric,
                    .count = pc->stallReason[j].samples,
                    .counts_once = counts_once,
                };
        }
    }
    return count;
}

static void post_page(struct sampler *sampler, const CUpti_PCSamplingData *page)
{
    uint64_t stalled;
    size_t count = copy_rows(sampler, page, NULL, &stalled);

    function_names_adopt(sampler->plan.names, page);
    if (sampler->muted || (count == 0 && page->totalSamples == 0 && page->droppedSamples == 0))
        return;
    sampler->delivered = true;

    struct item *item = item_create(ITEM_SAMPLES, count, sizeof(struct sample));
    if (!item) {
        queue_count(sampler->plan.queue, COUNTER_QUEUE_SAMPLES, stalled);
        return;
    }
    copy_rows(sampler, page, (struct sample *)item->data, &item->samples.stalled);
    item->samples.sampler = sampler->id;
    item->samples.taken = page->totalSamples;
    item->samples.non_user = page->nonUsrKernelsTotalSamples;
    item->samples.dropped = page->droppedSamples;
    if (sampler->plan.settings.alternate)
        skew_add(sampler->plan.skew, item, sampler->plan.device, sampler->plan.settings.trace);
    queue_post(sampler->plan.queue, item);
}

static CUptiResult get_data(struct sampler *sampler, struct error *error)
{
    CUpti_PCSamplingData *page = &sampler->page;
    CUpti_PCSamplingGetDataParams call = {CUpti_PCSamplingGetDataParamsSize, NULL,
                                          sampler->plan.context, page};
    CUptiResult result = CUPTI_SUCCESS;

    for (int attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
        unsigned catches = null_guard_catches();

        *page = (CUpti_PCSamplingData){
            .size = page->size, .collectNumPcs = page->collectNumPcs, .pPcData = page->pPcData};
        result = CUPTI_CALL(sampler->plan.cupti, error, PCSamplingGetData, &call);
        if (result == CUPTI_SUCCESS || null_guard_catches() == catches)
            break;
        log_line("CUPTI stumbled over a PC without a name; reading again");
        post_page(sampler, page); /* what it had moved out of its own buffer by then */
    }
    return result;
}

static bool read_page(struct sampler *sampler)
{
    const CUpti_PCSamplingData *page = &sampler->page;
    struct error error;
    CUptiResult result = get_data(sampler, &error);

    if (result == CUPTI_ERROR_OUT_OF_MEMORY || page->hardwareBufferFull) {
        queue_count(sampler->plan.queue, COUNTER_HARDWARE_BUFFER_FULL,
                    !sampler->overflowed && !sampler->muted);
        sampler->overflowed = true;
    } else if (!sampler->may_need_defaults || sampler->delivered) {
        succeeded(sampler, result, &error);
    }

    sampler->failing = result != CUPTI_SUCCESS;
    return !sampler->failing;
}

bool sampler_drain(struct sampler *sampler)
{
    bool any = false;

    for (int i = 0; i < PAGES_PER_DRAIN_MAX && !sampler->lost && read_page(sampler); i++) {
        post_page(sampler, &sampler->page);
        any |= sampler->page.totalNumPcs > 0;
        if (sampler->page.remainingNumPcs == 0)
            break;
    }
    return any;
}

bool sampler_start(struct sampler *sampler)
{
    struct error error;

    if (!sampler->started && !sampler->failing && !sampler->muted && !sampler->lost)
        sampler->started = succeeded(sampler, CONTROL(sampler, &error, Start), &error);
    return sampler->started;
}

bool sampler_stop(struct sampler *sampler)
{
    struct error error;

    if (sampler->started)
        sampler->started = !succeeded(sampler, CONTROL(sampler, &error, Stop), &error);
    return !sampler->started || sampler->lost;
}

/* Calls also fail without the hardware, after an overflow, and in a sampler that is silenced. */
static bool has_worked(const struct sampler *sampler)
{
    return !sampler->overflowed &&
           (sampler->delivered || !(sampler->lost || sampler->may_need_defaults));
}

bool sampler_disable(struct sampler *sampler)
{
    struct error error;
    bool stopped = false;

    for (int attempt = 0; attempt < STOP_ATTEMPTS_MAX && !stopped; attempt++) {
        if (attempt > 0)
            log_line("stopping GPU %u's sampler again", sampler->plan.device);
        stopped = sampler_stop(sampler);
        sampler_drain(sampler);
    }

    CUptiResult result = CONTROL(sampler, &error, Disable);
    if (result == CUPTI_SUCCESS) {
        sampler->muted |= sampler->lost;
        post_page(sampler, &sampler->configured);
    } else {
        log_line("disabling GPU %u's sampler: %s", sampler->plan.device, error.text);
        if (!sampler->failing && !sampler->lost)
            succeeded(sampler, result, &error);
    }
    if (!stopped || result != CUPTI_SUCCESS) {
        sampler_abandon(sampler);
        return !has_worked(sampler);
    }
    sampler_free(sampler);
    return true;
}

void sampler_abandon(struct sampler *sampler)
{
    /* Keeps the memory reachable, for a job that is checked for leaks. */
    static _Atomic(struct sampler *) abandoned;

    free(sampler->page.pPcData);
    sampler->page.pPcData = NULL;
    sampler->next_abandoned = atomic_exchange(&abandoned, sampler);
}
