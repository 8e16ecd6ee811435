#include "tests/sim/cupti/settings.h"

#include "tests/sim/cupti/pending.h"
#include "tests/sim/driver/knobs.h"
#include "tests/sim/driver/ledger.h"
#include "tests/sim/driver/metrics.h"

#define ATTRIBUTE(name) CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_##name
#define MODE(name) CUPTI_PC_SAMPLING_COLLECTION_MODE_##name
#define MEGABYTE ((size_t)1 << 20)

static CUptiResult set_period(struct settings *settings, uint32_t period_log2)
{
    if (period_log2 < 5 || period_log2 > 31)
        return CUPTI_ERROR_INVALID_OPERATION;
    settings->period_log2 = period_log2;
    sim_ledger_set((struct sim_settings){.period_log2 = period_log2});
    return CUPTI_SUCCESS;
}

static CUptiResult set_hardware_buffer(struct settings *settings, size_t size)
{
    if (!size)
        return CUPTI_ERROR_INVALID_OPERATION;
    settings->hardware_buffer = size;
    sim_ledger_set((struct sim_settings){.hardware_buffer_bytes = size});
    return CUPTI_SUCCESS;
}

static CUptiResult set_mode(struct settings *settings, CUpti_PCSamplingCollectionMode mode)
{
    if (mode != MODE(CONTINUOUS) && mode != MODE(KERNEL_SERIALIZED))
        return CUPTI_ERROR_INVALID_OPERATION;
    settings->serialized = mode == MODE(KERNEL_SERIALIZED);
    sim_ledger_set((struct sim_settings){.collection_mode =
                                             settings->serialized ? "serialized" : "continuous"});
    return CUPTI_SUCCESS;
}

static CUptiResult set_metrics(struct settings *settings, const uint32_t *metrics, size_t count)
{
    uint64_t omitted = UINT64_MAX;

    if (!metrics || !count)
        return CUPTI_ERROR_INVALID_OPERATION;
    for (size_t i = 0; i < count; i++) {
        if (metrics[i] >= SIM_METRICS)
            return CUPTI_ERROR_INVALID_OPERATION;
        omitted &= ~(UINT64_C(1) << metrics[i]);
    }
    settings->omitted_metrics = omitted;
    return CUPTI_SUCCESS;
}

static CUptiResult set_buffer(struct settings *settings, CUpti_PCSamplingData *buffer)
{
    if (!pending_fits(buffer))
        return CUPTI_ERROR_INVALID_OPERATION;
    settings->buffer = buffer;
    return CUPTI_SUCCESS;
}

CUptiResult settings_set(struct settings *settings, const CUpti_PCSamplingConfigurationInfo *info)
{
    const __typeof__(info->attributeData) *value = &info->attributeData;

    if (info->attributeType && info->attributeType == sim_knobs()->refused_attribute)
        return CUPTI_ERROR_NOT_SUPPORTED;
    switch (info->attributeType) {
    case ATTRIBUTE(SAMPLING_PERIOD):
        return set_period(settings, value->samplingPeriodData.samplingPeriod);
    case ATTRIBUTE(HARDWARE_BUFFER_SIZE):
        return set_hardware_buffer(settings, value->hardwareBufferSizeData.hardwareBufferSize);
    case ATTRIBUTE(COLLECTION_MODE):
        return set_mode(settings, value->collectionModeData.collectionMode);
    case ATTRIBUTE(STALL_REASON):
        return set_metrics(settings, value->stallReasonData.pStallReasonIndex,
                           value->stallReasonData.stallReasonCount);
    case ATTRIBUTE(SAMPLING_DATA_BUFFER):
        return set_buffer(settings, value->samplingDataBufferData.samplingDataBuffer);
    case ATTRIBUTE(SCRATCH_BUFFER_SIZE):
        settings->scratch_buffer = value->scratchBufferSizeData.scratchBufferSize;
        return CUPTI_SUCCESS;
    case ATTRIBUTE(ENABLE_START_STOP_CONTROL):
        settings->start_stop = value->enableStartStopControlData.enableStartStopControl;
        return CUPTI_SUCCESS;
    case ATTRIBUTE(WORKER_THREAD_PERIODIC_SLEEP_SPAN):
        settings->sleep_ms = value->workerThreadPeriodicSleepSpanData.workerThreadPeriodicSleepSpan;
        return CUPTI_SUCCESS;
    case ATTRIBUTE(OUTPUT_DATA_FORMAT):
        return value->outputDataFormatData.outputDataFormat ==
                       CUPTI_PC_SAMPLING_OUTPUT_DATA_FORMAT_PARSED
                   ? CUPTI_SUCCESS
                   : CUPTI_ERROR_INVALID_OPERATION;
    default:
        return CUPTI_ERROR_INVALID_PARAMETER;
    }
}

CUptiResult settings_get(const struct settings *settings, CUpti_PCSamplingConfigurationInfo *info)
{
    __typeof__(info->attributeData) *value = &info->attributeData;

    switch (info->attributeType) {
    case ATTRIBUTE(SAMPLING_PERIOD):
        value->samplingPeriodData.samplingPeriod =
            settings->period_log2 ? settings->period_log2 : DEFAULT_PERIOD_LOG2;
        break;
    case ATTRIBUTE(HARDWARE_BUFFER_SIZE):
        value->hardwareBufferSizeData.hardwareBufferSize =
            settings->hardware_buffer ? settings->hardware_buffer : 512 * MEGABYTE;
        break;
    case ATTRIBUTE(COLLECTION_MODE):
        value->collectionModeData.collectionMode =
            settings->serialized ? MODE(KERNEL_SERIALIZED) : MODE(CONTINUOUS);
        break;
    case ATTRIBUTE(SCRATCH_BUFFER_SIZE):
        value->scratchBufferSizeData.scratchBufferSize =
            settings->scratch_buffer ? settings->scratch_buffer : MEGABYTE;
        break;
    case ATTRIBUTE(ENABLE_START_STOP_CONTROL):
        value->enableStartStopControlData.enableStartStopControl = settings->start_stop;
        break;
    case ATTRIBUTE(WORKER_THREAD_PERIODIC_SLEEP_SPAN):
        value->workerThreadPeriodicSleepSpanData.workerThreadPeriodicSleepSpan =
            settings->sleep_ms ? settings->sleep_ms : 100;
        break;
    default:
        return CUPTI_ERROR_INVALID_PARAMETER;
    }
    return CUPTI_SUCCESS;
}
