#include "inject/collect/driver.h"

#include "inject/thread.h"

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

static bool await_event(CUevent event, int64_t deadline)
{
    while (clock_monotonic() < deadline) {
        if (FIND(cuEventQuery)(event) != CUDA_ERROR_NOT_READY)
            return true;
        thread_sleep(MILLISECOND);
    }
    return false;
}

bool driver_await_context(CUcontext context, int64_t deadline)
{
    /* A driver that has this, which came with CUDA 12.5, has the rest. */
    __typeof__(cuCtxRecordEvent) *record = FIND(cuCtxRecordEvent);
    bool idle = true;
    CUevent event;

    if (!record || FIND(cuCtxPushCurrent_v2)(context) != CUDA_SUCCESS)
        return true;
    if (FIND(cuEventCreate)(&event, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS) {
        idle = record(context, event) != CUDA_SUCCESS || await_event(event, deadline);
        FIND(cuEventDestroy_v2)(event);
    }
    FIND(cuCtxPopCurrent_v2)(&context);
    return idle;
}

int driver_version(void)
{
    __typeof__(cuDriverGetVersion) *get = FIND(cuDriverGetVersion);
    int version = 0;

    return get && get(&version) == CUDA_SUCCESS ? version : 0;
}
