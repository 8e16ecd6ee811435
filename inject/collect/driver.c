#include "inject/collect/driver.h"

#include <cuda.h>
#include <dlfcn.h>

static void *find(const char *name)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);

    return driver ? dlsym(driver, name) : NULL;
}

#define FIND(function) ((__typeof__(function) *)find(#function))

static uint32_t attribute(CUdevice_attribute which, uint32_t device)
{
    __typeof__(cuDeviceGetAttribute) *get = FIND(cuDeviceGetAttribute);
    int value = 0;

    return get && get(&value, which, (CUdevice)device) == CUDA_SUCCESS ? (uint32_t)value : 0;
}

struct device_facts driver_device(uint32_t device)
{
    __typeof__(cuDeviceGetName) *get_name = FIND(cuDeviceGetName);
    __typeof__(cuDeviceGetUuid_v2) *get_uuid = FIND(cuDeviceGetUuid_v2);
    struct device_facts facts = {
        .sm_count = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device),
        .clock_khz = attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE, device),
        .generation = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device),
    };

    if (get_name)
        get_name(facts.name, sizeof(facts.name) - 1, (CUdevice)device);
    if (get_uuid)
        get_uuid((CUuuid *)facts.uuid, (CUdevice)device);
    return facts;
}

int driver_version(void)
{
    __typeof__(cuDriverGetVersion) *get = FIND(cuDriverGetVersion);
    int version = 0;

    return get && get(&version) == CUDA_SUCCESS ? version : 0;
}
