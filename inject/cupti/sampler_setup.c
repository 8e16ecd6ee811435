#include "inject/cupti/sampler_setup.h"

#include "inject/cupti/driver.h"
#include "inject/util/log.h"
#include "protocol/base/memory.h"
#include "protocol/wire/metric.h"

#include <stdlib.h>
#include <string.h>

enum {
    PAGE_PCS = 4096,
    /* CUPTI's default of 512 MB is host memory; this much, read this often, does not overflow. */
    HARDWARE_BUFFER_BYTES = 32 << 20,
    WORKER_SLEEP_MS = 10,
    /* Disable waits for the worker to wake, and a pause's end holds the job until then. */
    PAUSE_WORKER_SLEEP_MS = 2,
    BLACKWELL = 10,
};

#define ATTRIBUTE(name, field, value)                                                          \
    ((CUpti_PCSamplingConfigurationInfo){.attributeType =                                      \
                                             CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_##name, \
                                         .attributeData.field = {value}})

static CUptiResult no_memory(struct error *error)
{
    return error_set(error, CUPTI_ERROR_OUT_OF_MEMORY, "the job is out of memory");
}

static bool allocate_page(CUpti_PCSamplingData *page, size_t metrics)
{
    CUpti_PCSamplingPCData *pcs =
        calloc(PAGE_PCS, sizeof(*pcs) + metrics * sizeof(CUpti_PCSamplingStallReason));

    *page =
        (CUpti_PCSamplingData){.size = sizeof(*page), .collectNumPcs = PAGE_PCS, .pPcData = pcs};
    for (size_t i = 0; pcs && i < PAGE_PCS; i++) {
        pcs[i].size = sizeof(*pcs);
        pcs[i].stallReason = (CUpti_PCSamplingStallReason *)(pcs + PAGE_PCS) + i * metrics;
    }
    return pcs != NULL;
}

void sampler_free(struct sampler *sampler)
{
    free(sampler->configured.pPcData);
    free(sampler->page.pPcData);
    free(sampler);
}

static CUptiResult count_metrics(const struct sampler_plan *plan, size_t *count,
                                 struct error *error)
{
    CUpti_PCSamplingGetNumStallReasonsParams query = {CUpti_PCSamplingGetNumStallReasonsParamsSize,
                                                      NULL, plan->context, count};
    CUptiResult result = CUPTI_CALL(plan->cupti, error, PCSamplingGetNumStallReasons, &query);

    if (result == CUPTI_SUCCESS && *count == 0)
        return error_set(error, CUPTI_ERROR_INSUFFICIENT_PRIVILEGES,
                         "the GPU reports no stall reasons");
    if (result == CUPTI_SUCCESS && *count > LIMIT_METRICS)
        return error_set(error, CUPTI_ERROR_MAX_LIMIT_REACHED, "the GPU reports %zu stall reasons",
                         *count);
    return result;
}

static CUptiResult name_metrics(struct sampler *sampler, struct item *definition,
                                struct error *error)
{
    struct metric *metrics = (struct metric *)definition->data;
    uint32_t indices[LIMIT_METRICS] = {0};
    char *names[LIMIT_METRICS];
    CUpti_PCSamplingGetStallReasonsParams query = {CUpti_PCSamplingGetStallReasonsParamsSize,
                                                   NULL,
                                                   sampler->plan.context,
                                                   definition->count,
                                                   indices,
                                                   names};

    _Static_assert(sizeof(metrics->name) >= CUPTI_STALL_REASON_STRING_SIZE, "CUPTI fills these");
    memset(metrics, 0, definition->size);
    for (size_t i = 0; i < definition->count; i++)
        names[i] = metrics[i].name;
    CUptiResult result = CUPTI_CALL(sampler->plan.cupti, error, PCSamplingGetStallReasons, &query);

    for (size_t i = 0; result == CUPTI_SUCCESS && i < definition->count; i++) {
        struct span reason;

        metrics[i].index = indices[i];
        metrics[i].name[sizeof(metrics->name) - 1] = '\0';
        if (indices[i] < LIMIT_METRICS)
            sampler->counts_once[indices[i]] =
                metric_classify(span_of(metrics[i].name), &reason) == METRIC_SAMPLES;
    }
    return result;
}

/* The call can succeed while single attributes fail. */
static CUptiResult configure(const struct sampler_plan *plan,
                             CUpti_PCSamplingConfigurationInfo *attributes, size_t count,
                             struct error *error)
{
    CUpti_PCSamplingConfigurationInfoParams call = {CUpti_PCSamplingConfigurationInfoParamsSize,
                                                    NULL, plan->context, count, attributes};
    CUptiResult result = CUPTI_CALL(plan->cupti, error, PCSamplingSetConfigurationAttribute, &call);

    for (size_t i = 0; result == CUPTI_SUCCESS && i < count; i++) {
        result = cupti_check(plan->cupti, attributes[i].attributeStatus, "setting it", error);
        if (result != CUPTI_SUCCESS)
            error_format(error, "sampling attribute %d: %s", (int)attributes[i].attributeType,
                         error->text);
    }
    return result;
}

static bool is_for_a_pause(const struct settings *settings)
{
    return settings->alternate && !settings->trace;
}

static CUptiResult configure_all(struct sampler *sampler, struct error *error)
{
    const struct sampler_plan *plan = &sampler->plan;
    bool serialized = plan->settings.tier == TIER_SERIALIZED;
    CUpti_PCSamplingConfigurationInfo attributes[] = {
        ATTRIBUTE(COLLECTION_MODE, collectionModeData,
                  serialized ? CUPTI_PC_SAMPLING_COLLECTION_MODE_KERNEL_SERIALIZED
                             : CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS),
        ATTRIBUTE(ENABLE_START_STOP_CONTROL, enableStartStopControlData, true),
        ATTRIBUTE(SAMPLING_DATA_BUFFER, samplingDataBufferData, &sampler->configured),
        ATTRIBUTE(WORKER_THREAD_PERIODIC_SLEEP_SPAN, workerThreadPeriodicSleepSpanData,
                  is_for_a_pause(&plan->settings) ? PAUSE_WORKER_SLEEP_MS : WORKER_SLEEP_MS),
        /* The tuning, which must stay last. */
        ATTRIBUTE(SAMPLING_PERIOD, samplingPeriodData, plan->settings.period_log2),
        ATTRIBUTE(HARDWARE_BUFFER_SIZE, hardwareBufferSizeData, HARDWARE_BUFFER_BYTES),
    };

    return configure(plan, attributes, COUNT_OF(attributes) - (plan->untuned ? 2 : 0), error);
}

static CUptiResult read_period(const struct sampler_plan *plan, uint32_t *period_log2,
                               struct error *error)
{
    CUpti_PCSamplingConfigurationInfo period = ATTRIBUTE(SAMPLING_PERIOD, samplingPeriodData, 0);
    CUpti_PCSamplingConfigurationInfoParams call = {CUpti_PCSamplingConfigurationInfoParamsSize,
                                                    NULL, plan->context, 1, &period};
    CUptiResult result = CUPTI_CALL(plan->cupti, error, PCSamplingGetConfigurationAttribute, &call);

    *period_log2 = period.attributeData.samplingPeriodData.samplingPeriod;
    return result ? result
                  : cupti_check(plan->cupti, period.attributeStatus, "reading the period", error);
}

static void describe(struct sampler *sampler, struct item *definition)
{
    const struct sampler_plan *plan = &sampler->plan;
    struct device_facts facts = driver_device(plan->device);

    sampler->may_need_defaults = !plan->untuned && facts.generation >= BLACKWELL;
    definition->sampler.untraced = is_for_a_pause(&plan->settings);
    sampler->id = plan->device * (PERIOD_LOG2_MAX + 1) + definition->sampler.period_log2 +
                  (definition->sampler.untraced ? LIMIT_SAMPLERS / 2 : 0);
    definition->sampler.id = sampler->id;
    definition->sampler.device = plan->device;
    definition->sampler.sm_count = facts.sm_count;
    definition->sampler.clock_khz = facts.clock_khz;
    span_copy(span_of(facts.name), definition->sampler.device_name,
              sizeof(definition->sampler.device_name));
    log_line("sampling GPU %u (%s) every 2^%u cycles", plan->device, facts.name,
             definition->sampler.period_log2);
}

CUptiResult sampler_set_up(struct sampler *sampler, struct error *error)
{
    size_t metrics = 0;
    CUptiResult result = count_metrics(&sampler->plan, &metrics, error);

    if (result != CUPTI_SUCCESS)
        return result;
    if (!allocate_page(&sampler->configured, metrics) || !allocate_page(&sampler->page, metrics))
        return no_memory(error);
    struct item *definition = item_create(ITEM_SAMPLER, metrics, sizeof(struct metric));
    if (!definition)
        return no_memory(error);

    definition->sampler.period_log2 = sampler->plan.settings.period_log2;
    result = name_metrics(sampler, definition, error);
    if (result == CUPTI_SUCCESS)
        result = configure_all(sampler, error);
    if (result == CUPTI_SUCCESS && sampler->plan.untuned)
        result = read_period(&sampler->plan, &definition->sampler.period_log2, error);
    if (result != CUPTI_SUCCESS) {
        free(definition);
        return result;
    }
    describe(sampler, definition);
    queue_post(sampler->plan.queue, definition);
    return CUPTI_SUCCESS;
}
