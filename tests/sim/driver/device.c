/* The driver's answers about its devices, which are all alike. */
#include <cuda.h>
#include <stdio.h>

#include "tests/sim/driver/context.h"
#include "tests/sim/driver/entry.h"
#include "tests/sim/driver/knobs.h"

static CUresult enter(enum sim_entry entry, const void *answer, CUdevice device)
{
    CUresult planned = (CUresult)sim_entry_call(entry);

    if (planned)
        return planned;
    if (!answer)
        return CUDA_ERROR_INVALID_VALUE;
    return device >= 0 && device < SIM_DEVICES ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDriverGetVersion(int *driverVersion)
{
    CUresult result = enter(ENTRY_cuDriverGetVersion, driverVersion, 0);

    if (!result)
        *driverVersion = 13000;
    return result;
}

CUresult cuDeviceGetCount(int *count)
{
    *count = SIM_DEVICES;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    CUresult result = enter(ENTRY_cuDeviceGetAttribute, pi, dev);

    if (result)
        return result;
    switch (attrib) {
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
        *pi = 132;
        return CUDA_SUCCESS;
    case CU_DEVICE_ATTRIBUTE_CLOCK_RATE:
        *pi = 1980000;
        return CUDA_SUCCESS;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        *pi = sim_knobs()->blackwell ? 10 : 9;
        return CUDA_SUCCESS;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
        *pi = 0;
        return CUDA_SUCCESS;
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    CUresult result = enter(ENTRY_cuDeviceGetName, len > 0 ? name : NULL, dev);

    if (!result)
        snprintf(name, (size_t)len, "Simulated %s%s", sim_knobs()->blackwell ? "B200" : "H100",
                 sim_knobs()->mig ? " MIG 1g.10gb" : "");
    return result;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice dev)
{
    CUresult result = enter(ENTRY_cuDeviceGetUuid_v2, uuid, dev);

    if (!result) {
        *uuid = (CUuuid){"pcsamp-sim-gpu-"};
        uuid->bytes[sizeof(uuid->bytes) - 1] = (char)('0' + dev);
    }
    return result;
}
