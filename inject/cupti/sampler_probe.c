#include "inject/cupti/sampler_probe.h"

#include "inject/util/log.h"

#include <stdlib.h>

/* PM sampling shares the hardware, and its list of free counters cannot be had while that is taken.
 */
static CUptiResult list_counters(const struct cupti *cupti, uint32_t device, struct error *error)
{
    CUpti_Profiler_Initialize_Params start = {CUpti_Profiler_Initialize_Params_STRUCT_SIZE, NULL};
    CUpti_PmSampling_GetCounterAvailability_Params query = {
        .structSize = CUpti_PmSampling_GetCounterAvailability_Params_STRUCT_SIZE,
        .deviceIndex = device,
    };
    CUptiResult result = CUPTI_CALL(cupti, error, ProfilerInitialize, &start);

    /* The latter is its answer after cuptiFinalize, when the list can be had all the same. */
    if (result == CUPTI_SUCCESS || result == CUPTI_ERROR_NOT_INITIALIZED)
        result = CUPTI_CALL(cupti, error, PmSamplingGetCounterAvailability, &query);
    if (result != CUPTI_SUCCESS)
        return result;
    query.pCounterAvailabilityImage = malloc(query.counterAvailabilityImageSize);
    if (!query.pCounterAvailabilityImage)
        return error_set(error, CUPTI_ERROR_OUT_OF_MEMORY, "the job is out of memory");
    result = CUPTI_CALL(cupti, error, PmSamplingGetCounterAvailability, &query);
    free(query.pCounterAvailabilityImage);
    return result;
}

bool sampler_probe_is_taken(const struct cupti *cupti, uint32_t device)
{
    struct error error;
    CUptiResult result = list_counters(cupti, device, &error);

    if (result != CUPTI_SUCCESS)
        log_line("probing GPU %u's sampler: %s", device, error.text);
    return result == cupti_result_for_busy(cupti);
}
