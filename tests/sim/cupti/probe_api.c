/* The two entry points with which a client can find out that a GPU's sampler is taken. */
#include <cupti_pmsampling.h>
#include <cupti_profiler_target.h>

#include "tests/sim/cupti/library.h"
#include "tests/sim/cupti/sampler.h"
#include "tests/sim/driver/context.h"
#include "tests/sim/driver/hooks.h"

#define IMAGE_BYTES 9184

static _Atomic bool initialized;

EXPORT CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params *pParams)
{
    ENTER(cuptiProfilerInitialize);
    if (!pParams || pParams->structSize != CUpti_Profiler_Initialize_Params_STRUCT_SIZE)
        return CUPTI_ERROR_INVALID_PARAMETER;

    CUptiResult result = library_load_nvperf();
    initialized = result == CUPTI_SUCCESS;
    sampler_note_profiler();
    if (initialized && sim_hooks_attaches() > 0 && !sim_hooks())
        return CUPTI_ERROR_NOT_INITIALIZED;
    return result;
}

EXPORT CUptiResult
cuptiPmSamplingGetCounterAvailability(CUpti_PmSampling_GetCounterAvailability_Params *pParams)
{
    ENTER(cuptiPmSamplingGetCounterAvailability);
    if (!initialized)
        return CUPTI_ERROR_NOT_INITIALIZED;
    if (!pParams || pParams->deviceIndex >= SIM_DEVICES)
        return CUPTI_ERROR_INVALID_PARAMETER;
    if (pParams->pCounterAvailabilityImage)
        return sampler_probe((uint32_t)pParams->deviceIndex);
    pParams->counterAvailabilityImageSize = IMAGE_BYTES;
    return CUPTI_SUCCESS;
}
