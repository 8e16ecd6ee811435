/* The cuptiPCSampling entry points: they check their parameters and hand over to the sampler. */
#include "tests/sim/cupti/activity.h"
#include "tests/sim/cupti/library.h"
#include "tests/sim/cupti/pending.h"
#include "tests/sim/cupti/sampler.h"
#include "tests/sim/driver/context.h"
#include "tests/sim/driver/knobs.h"
#include "tests/sim/driver/metrics.h"

/* CUDA 12.8: the first that samples beside concurrent tracing. */
#define CONCURRENT_VERSION 26

/* Every parameter struct begins with its size, a null pointer and the context. */
#define ENTER_WITH(function, parameters)                                                        \
    do {                                                                                        \
        ENTER(function);                                                                        \
        if (!(parameters) || (parameters)->size < sizeof(*(parameters)) || (parameters)->pPriv) \
            return CUPTI_ERROR_INVALID_PARAMETER;                                               \
        if (!sim_context_alive((parameters)->ctx))                                              \
            return CUPTI_ERROR_INVALID_CONTEXT;                                                 \
    } while (0)

EXPORT CUptiResult cuptiPCSamplingEnable(CUpti_PCSamplingEnableParams *pParams)
{
    ENTER_WITH(cuptiPCSamplingEnable, pParams);
    if (sim_knobs()->mig)
        return CUPTI_ERROR_MIG_DEVICE_NOT_SUPPORTED;
    if (sim_knobs()->cupti_version < CONCURRENT_VERSION && activity_traces_kernels())
        return CUPTI_ERROR_NOT_COMPATIBLE;

    CUptiResult result = library_load_nvperf();
    if (!result)
        result = library_attach();
    return result ? result : sampler_enable(pParams->ctx);
}

EXPORT CUptiResult cuptiPCSamplingDisable(CUpti_PCSamplingDisableParams *pParams)
{
    ENTER_WITH(cuptiPCSamplingDisable, pParams);
    return sampler_disable(pParams->ctx);
}

EXPORT CUptiResult cuptiPCSamplingStart(CUpti_PCSamplingStartParams *pParams)
{
    ENTER_WITH(cuptiPCSamplingStart, pParams);
    return sampler_start_or_stop(pParams->ctx, true);
}

EXPORT CUptiResult cuptiPCSamplingStop(CUpti_PCSamplingStopParams *pParams)
{
    ENTER_WITH(cuptiPCSamplingStop, pParams);
    return sampler_start_or_stop(pParams->ctx, false);
}

EXPORT CUptiResult cuptiPCSamplingGetData(CUpti_PCSamplingGetDataParams *pParams)
{
    ENTER_WITH(cuptiPCSamplingGetData, pParams);
    if (!pending_fits(pParams->pcSamplingData))
        return CUPTI_ERROR_INVALID_PARAMETER;
    return sampler_get_data(pParams->ctx, pParams->pcSamplingData);
}

static CUptiResult access_attributes(CUpti_PCSamplingConfigurationInfoParams *list, bool set)
{
    if (!list->numAttributes || !list->pPCSamplingConfigurationInfo)
        return CUPTI_ERROR_INVALID_PARAMETER;
    for (size_t i = 0; i < list->numAttributes; i++)
        sampler_access_attribute(list->ctx, &list->pPCSamplingConfigurationInfo[i], set);
    return CUPTI_SUCCESS;
}

EXPORT CUptiResult
cuptiPCSamplingSetConfigurationAttribute(CUpti_PCSamplingConfigurationInfoParams *pParams)
{
    ENTER_WITH(cuptiPCSamplingSetConfigurationAttribute, pParams);
    return access_attributes(pParams, true);
}

EXPORT CUptiResult
cuptiPCSamplingGetConfigurationAttribute(CUpti_PCSamplingConfigurationInfoParams *pParams)
{
    ENTER_WITH(cuptiPCSamplingGetConfigurationAttribute, pParams);
    return access_attributes(pParams, false);
}

static uint32_t metric_count(void)
{
    return sim_knobs()->no_stall_reasons ? 0 : SIM_METRICS;
}

EXPORT CUptiResult
cuptiPCSamplingGetNumStallReasons(CUpti_PCSamplingGetNumStallReasonsParams *pParams)
{
    ENTER_WITH(cuptiPCSamplingGetNumStallReasons, pParams);
    if (!pParams->numStallReasons)
        return CUPTI_ERROR_INVALID_PARAMETER;
    *pParams->numStallReasons = metric_count();
    return CUPTI_SUCCESS;
}

EXPORT CUptiResult cuptiPCSamplingGetStallReasons(CUpti_PCSamplingGetStallReasonsParams *pParams)
{
    ENTER_WITH(cuptiPCSamplingGetStallReasons, pParams);
    if (!pParams->stallReasonIndex || !pParams->stallReasons)
        return CUPTI_ERROR_INVALID_PARAMETER;
    for (uint32_t place = 0; place < pParams->numStallReasons && place < metric_count(); place++) {
        pParams->stallReasonIndex[place] = sim_metric_at(place);
        sim_metric_name(sim_metric_at(place), pParams->stallReasons[place],
                        CUPTI_STALL_REASON_STRING_SIZE);
    }
    return CUPTI_SUCCESS;
}
