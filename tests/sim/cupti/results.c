/* The names of CUPTI's result codes. */
#include "tests/sim/cupti/library.h"
#include "tests/sim/driver/util.h"

#define NAMED(code) code, #code

static const struct {
    CUptiResult code;
    const char *name;
} results[] = {
    {NAMED(CUPTI_SUCCESS)},
    {NAMED(CUPTI_ERROR_INVALID_PARAMETER)},
    {NAMED(CUPTI_ERROR_INVALID_DEVICE)},
    {NAMED(CUPTI_ERROR_INVALID_CONTEXT)},
    {NAMED(CUPTI_ERROR_INVALID_OPERATION)},
    {NAMED(CUPTI_ERROR_OUT_OF_MEMORY)},
    {NAMED(CUPTI_ERROR_HARDWARE)},
    {NAMED(CUPTI_ERROR_MAX_LIMIT_REACHED)},
    {NAMED(CUPTI_ERROR_NOT_READY)},
    {NAMED(CUPTI_ERROR_NOT_COMPATIBLE)},
    {NAMED(CUPTI_ERROR_NOT_INITIALIZED)},
    {NAMED(CUPTI_ERROR_INVALID_KIND)},
    {NAMED(CUPTI_ERROR_HARDWARE_BUSY)},
    {NAMED(CUPTI_ERROR_NOT_SUPPORTED)},
    {NAMED(CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED)},
    {NAMED(CUPTI_ERROR_INSUFFICIENT_PRIVILEGES)},
    {NAMED(CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)},
    {NAMED(CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES)},
    {NAMED(CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED)},
    {NAMED(CUPTI_ERROR_MIG_DEVICE_NOT_SUPPORTED)},
    {NAMED(CUPTI_ERROR_UNKNOWN)},
};

EXPORT CUptiResult cuptiGetResultString(CUptiResult result, const char **str)
{
    ENTER(cuptiGetResultString);
    for (size_t i = 0; str && i < SIM_LENGTH(results); i++) {
        if (results[i].code == result) {
            *str = results[i].name;
            return CUPTI_SUCCESS;
        }
    }
    return CUPTI_ERROR_INVALID_PARAMETER;
}
