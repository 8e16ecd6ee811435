#include "inject/cupti/driver.h"

#include "inject/pace.h"
#include "inject/thread.h"

#include <dlfcn.h>
#include <pthread.h>

// clang-format off
#define DRIVER_FUNCTIONS(F)                                                                  \
    F(cuCtxPopCurrent_v2) F(cuCtxPushCurrent_v2) F(cuCtxRecordEvent) F(cuDeviceGetAttribute) \
    F(cuDeviceGetName) F(cuDeviceGetUuid_v2) F(cuDriverGetVersion) F(cuEventCreate)          \
    F(cuEventDestroy_v2) F(cuEventQuery) F(cuGraphDestroy) F(cuStreamBeginCapture_v2)        \
    F(cuStreamCreate) F(cuStreamDestroy_v2) F(cuStreamEndCapture) F(cuStreamIsCapturing)     \
    F(cuThreadExchangeStreamCaptureMode)
// clang-format on

static struct {
#define DECLARE(name) __typeof__(name) *(name);
    DRIVER_FUNCTIONS(DECLARE)
#undef DECLARE
    /* Its first form, which every driver still has and the headers no longer declare. */
    CUresult (*get_capture_info)(CUstream, CUstreamCaptureStatus *, cuuint64_t *);
    const void *address;
} driver;

static void find_functions(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);

    if (!library)
        return;
#define FIND(name) driver.name = dlsym(library, #name);
    DRIVER_FUNCTIONS(FIND)
#undef FIND
    driver.address = dlsym(library, "cuInit");
    driver.get_capture_info = dlsym(library, "cuStreamGetCaptureInfo");
}

static pthread_once_t found = PTHREAD_ONCE_INIT;

#define CALL(name, ...)                    \
    (pthread_once(&found, find_functions), \
     driver.name ? driver.name(__VA_ARGS__) : CUDA_ERROR_NOT_SUPPORTED)

static uint32_t attribute(CUdevice_attribute which, uint32_t device)
{
    int value = 0;

    return CALL(cuDeviceGetAttribute, &value, which, (CUdevice)device) == CUDA_SUCCESS
               ? (uint32_t)value
               : 0;
}

struct device_facts driver_device(uint32_t device)
{
    struct device_facts facts = {
        .sm_count = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device),
        .clock_khz = attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE, device),
        .generation = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device),
    };

    CALL(cuDeviceGetName, facts.name, sizeof(facts.name) - 1, (CUdevice)device);
    CALL(cuDeviceGetUuid_v2, (CUuuid *)facts.uuid, (CUdevice)device);
    return facts;
}

/* In the relaxed mode, a capture in another context does not forbid this thread's calls. */
static bool enter(CUcontext context)
{
    CALL(cuThreadExchangeStreamCaptureMode, &(CUstreamCaptureMode){CU_STREAM_CAPTURE_MODE_RELAXED});
    return CALL(cuCtxPushCurrent_v2, context) == CUDA_SUCCESS;
}

static enum activity await_event(CUevent event, int64_t deadline)
{
    CUresult result;

    while ((result = CALL(cuEventQuery, event)) == CUDA_ERROR_NOT_READY) {
        if (clock_monotonic() >= deadline)
            return ACTIVITY_BUSY;
        thread_sleep(200 * MICROSECOND);
    }
    return result == CUDA_SUCCESS ? ACTIVITY_IDLE : ACTIVITY_UNKNOWN;
}

enum activity driver_await_context(CUcontext context, int64_t deadline)
{
    enum activity activity = ACTIVITY_UNKNOWN;
    CUevent event;

    if (!enter(context))
        return activity;
    if (CALL(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS) {
        if (CALL(cuCtxRecordEvent, context, event) == CUDA_SUCCESS)
            activity = await_event(event, deadline);
        CALL(cuEventDestroy_v2, event);
    }
    CALL(cuCtxPopCurrent_v2, &context);
    return activity;
}

static uint64_t capture_nothing(CUstream stream)
{
    CUstreamCaptureStatus status;
    cuuint64_t id = 0;
    CUgraph graph;

    if (CALL(cuStreamBeginCapture_v2, stream, CU_STREAM_CAPTURE_MODE_RELAXED) != CUDA_SUCCESS)
        return 0;
    CALL(get_capture_info, stream, &status, &id);
    if (CALL(cuStreamEndCapture, stream, &graph) == CUDA_SUCCESS)
        CALL(cuGraphDestroy, graph);
    return id;
}

uint64_t driver_next_capture_id(CUcontext context)
{
    uint64_t id = 0;
    CUstream stream;

    if (!enter(context))
        return 0;
    if (CALL(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING) == CUDA_SUCCESS) {
        id = capture_nothing(stream);
        CALL(cuStreamDestroy_v2, stream);
    }
    CALL(cuCtxPopCurrent_v2, &context);
    return id;
}

bool driver_is_capturing(CUstream stream)
{
    CUstreamCaptureStatus status;

    return CALL(cuStreamIsCapturing, stream, &status) == CUDA_SUCCESS &&
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

int driver_version(void)
{
    int version = 0;

    return CALL(cuDriverGetVersion, &version) == CUDA_SUCCESS ? version : 0;
}

const void *driver_address(void)
{
    pthread_once(&found, find_functions);
    return driver.address;
}
