#include "inject/collect/callbacks.h"

#include "protocol/wire/digest.h"

#include <errno.h>

enum call_kind {
    CALL_OTHER,
    CALL_LAUNCH,
    CALL_GRAPH_LAUNCH,
    CALL_BEGIN_CAPTURE,
    CALL_END_CAPTURE,
};

#define CALL(name) CUPTI_DRIVER_TRACE_CBID_##name
#define BOTH_FORMS(name, kind) \
    [CUPTI_DRIVER_TRACE_CBID_##name] = (kind), [CALL(name##_ptsz)] = (kind)

/* The runtime API and every library launch through these. */
static const uint8_t call_kinds[] = {
    [CALL(cuLaunch)] = CALL_LAUNCH,
    [CALL(cuLaunchGrid)] = CALL_LAUNCH,
    [CALL(cuLaunchGridAsync)] = CALL_LAUNCH,
    [CALL(cuLaunchCooperativeKernelMultiDevice)] = CALL_LAUNCH,
    BOTH_FORMS(cuLaunchKernel, CALL_LAUNCH),
    BOTH_FORMS(cuLaunchKernelEx, CALL_LAUNCH),
    BOTH_FORMS(cuLaunchCooperativeKernel, CALL_LAUNCH),
    BOTH_FORMS(cuGraphLaunch, CALL_GRAPH_LAUNCH),
    BOTH_FORMS(cuStreamBeginCapture, CALL_BEGIN_CAPTURE),
    BOTH_FORMS(cuStreamBeginCapture_v2, CALL_BEGIN_CAPTURE),
    BOTH_FORMS(cuStreamBeginCaptureToGraph, CALL_BEGIN_CAPTURE),
    BOTH_FORMS(cuStreamEndCapture, CALL_END_CAPTURE),
};

static const CUpti_CallbackId resources[] = {
    CUPTI_CBID_RESOURCE_CONTEXT_CREATED,
    CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
    CUPTI_CBID_RESOURCE_MODULE_LOADED,
    CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING,
};

/* Left in a call's correlation data at its entry, so that only such a call leaves the gate. */
static const uint64_t ENTERED = 0x706373616d70;

/* The checksum callback takes no argument of ours. */
static struct callbacks *the_callbacks;

static void count_capture(struct gate *gate, enum call_kind kind, CUresult result)
{
    if (kind == CALL_BEGIN_CAPTURE && result == CUDA_SUCCESS)
        gate->captures++;
    /* After any other error the stream is still capturing, or never was. */
    if (kind == CALL_END_CAPTURE && gate->captures > 0 &&
        (result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
         result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED))
        gate->captures--;
}

static void on_call(struct callbacks *callbacks, enum call_kind kind,
                    const CUpti_CallbackData *call)
{
    struct gate *gate = callbacks->contexts->gate;

    if (call->callbackSite == CUPTI_API_ENTER) {
        if (kind == CALL_GRAPH_LAUNCH && callbacks->bursts)
            bursts_refuse(callbacks->bursts);
        if (kind == CALL_LAUNCH && callbacks->bursts && gate->captures == 0)
            bursts_launching(callbacks->bursts);
        gate_enter(gate);
        *call->correlationData = ENTERED;
    } else if (*call->correlationData == ENTERED) {
        *call->correlationData = 0;
        count_capture(gate, kind, *(const CUresult *)call->functionReturnValue);
        if (kind == CALL_LAUNCH && callbacks->bursts)
            bursts_launched(callbacks->bursts);
        gate_leave(gate);
    }
}

static void keep_module(struct callbacks *callbacks, uint64_t checksum, const void *cubin,
                        size_t size)
{
    if (!callbacks->contexts->closed)
        modules_add(callbacks->modules, checksum, cubin, size);
}

/* CUPTI's own checksum reads a few dozen bytes, and real cubins collide in it. */
static void CUPTIAPI on_checksum(const void *cubin, size_t size, uint64_t *checksum)
{
    int saved_errno = errno;

    *checksum = cubin_checksum(cubin, size);
    keep_module(the_callbacks, *checksum, cubin, size);
    errno = saved_errno;
}

static void keep_by_weak_checksum(struct callbacks *callbacks,
                                  const CUpti_ModuleResourceData *module)
{
    CUpti_GetCubinCrcParams query = {CUpti_GetCubinCrcParamsSize, module->cubinSize, module->pCubin,
                                     0};

    if (callbacks->cupti->GetCubinCrc(&query) == CUPTI_SUCCESS)
        keep_module(callbacks, query.cubinCrc, module->pCubin, module->cubinSize);
}

static void on_resource(struct callbacks *callbacks, CUpti_CallbackId id,
                        const CUpti_ResourceData *resource)
{
    if (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED)
        contexts_created(callbacks->contexts, resource->context);
    else if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING)
        contexts_destroying(callbacks->contexts, resource->context);
    else if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING)
        contexts_unloading(callbacks->contexts);
    else if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED && callbacks->weak_checksums)
        keep_by_weak_checksum(callbacks, resource->resourceDescriptor);
}

static void on_fatal_error(struct callbacks *callbacks, const CUpti_StateData *state)
{
    const char *message = state->notification.message;

    /* CUPTI finalizes itself now, and its samplers with it. */
    callbacks->contexts->frozen = true;
    inbox_trouble(callbacks->contexts->plan.inbox, COUNTER_CUPTI_FAILED,
                  "it gave up after error %d, and nothing later was collected: %s",
                  (int)state->notification.result, message ? message : "");
}

static void CUPTIAPI on_callback(void *callbacks, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void *data)
{
    int saved_errno = errno;

    if (domain == CUPTI_CB_DOMAIN_DRIVER_API && id < sizeof(call_kinds) && call_kinds[id])
        on_call(callbacks, call_kinds[id], data);
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        on_resource(callbacks, id, data);
    else if (domain == CUPTI_CB_DOMAIN_STATE && id == CUPTI_CBID_STATE_FATAL_ERROR)
        on_fatal_error(callbacks, data);
    errno = saved_errno;
}

CUptiResult callbacks_subscribe(struct callbacks *callbacks, struct error *error)
{
    the_callbacks = callbacks;
    CUptiResult result =
        cupti_subscribe(callbacks->cupti, &callbacks->subscriber, on_callback, callbacks, error);

    if (result == CUPTI_SUCCESS)
        callbacks->cupti->EnableCallback(1, callbacks->subscriber, CUPTI_CB_DOMAIN_STATE,
                                         CUPTI_CBID_STATE_FATAL_ERROR);
    return result;
}

static bool enable(struct callbacks *callbacks, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                   struct error *error)
{
    return CUPTI_CALL(callbacks->cupti, error, EnableCallback, 1, callbacks->subscriber, domain,
                      id) == CUPTI_SUCCESS;
}

int callbacks_enable(struct callbacks *callbacks, struct error *error)
{
    bool enabled = true;

    callbacks->weak_checksums =
        callbacks->cupti->RegisterComputeCrcCallback(on_checksum) != CUPTI_SUCCESS;
    for (CUpti_CallbackId id = 0; enabled && id < sizeof(call_kinds); id++)
        enabled = !call_kinds[id] || enable(callbacks, CUPTI_CB_DOMAIN_DRIVER_API, id, error);
    for (size_t i = 0; enabled && i < sizeof(resources) / sizeof(resources[0]); i++)
        enabled = enable(callbacks, CUPTI_CB_DOMAIN_RESOURCE, resources[i], error);
    return enabled ? 0 : -EIO;
}

void callbacks_disable(struct callbacks *callbacks)
{
    callbacks->cupti->EnableDomain(0, callbacks->subscriber, CUPTI_CB_DOMAIN_RESOURCE);
    callbacks->cupti->EnableDomain(0, callbacks->subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
}
