#include "tests/sim/driver/context.h"

#include <stdatomic.h>

#include "tests/sim/driver/capture.h"
#include "tests/sim/driver/hooks.h"
#include "tests/sim/driver/knobs.h"
#include "tests/sim/driver/module.h"
#include "tests/sim/driver/rules.h"
#include "tests/sim/driver/util.h"

static struct CUctx_st contexts[SIM_CONTEXTS];
static atomic_bool alive[SIM_CONTEXTS];
static _Atomic uint32_t created;
static _Atomic(CUcontext) primaries[SIM_DEVICES];
static _Atomic uint64_t leaked;
static _Thread_local CUcontext current, below;

static void announce(CUpti_CallbackIdResource event, CUcontext context)
{
    const struct sim_hooks *hooks = sim_hooks();

    if (hooks)
        hooks->context_event(event, context);
}

static CUcontext create(uint32_t device, bool is_primary)
{
    uint32_t number = created++;

    if (number >= SIM_CONTEXTS)
        sim_misuse("more than %d contexts", SIM_CONTEXTS);
    contexts[number] = (struct CUctx_st){number, device, is_primary, CUDA_SUCCESS};
    alive[number] = true;
    announce(CUPTI_CBID_RESOURCE_CONTEXT_CREATED, &contexts[number]);
    return &contexts[number];
}

CUcontext sim_context_create(uint32_t device)
{
    return create(device, false);
}

CUcontext sim_context_primary(uint32_t device)
{
    if (!sim_context_alive(primaries[device]))
        primaries[device] = create(device, true);
    return primaries[device];
}

void sim_context_destroy(CUcontext context)
{
    announce(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, context);
    sim_module_unload_all(context);
    sim_capture_forget(context);
    alive[context->number] = false;
}

CUcontext sim_context_find(uint32_t number)
{
    return number < SIM_CONTEXTS && alive[number] ? &contexts[number] : NULL;
}

bool sim_context_alive(CUcontext context)
{
    uintptr_t number = ((uintptr_t)context - (uintptr_t)contexts) / sizeof(contexts[0]);

    return number < SIM_CONTEXTS && context == &contexts[number] && alive[number];
}

void sim_context_check(CUcontext context, const char *where)
{
    sim_rule_check(RULE_STALE_HANDLE, sim_context_alive(context), where);
}

CUcontext sim_context_current(void)
{
    return current;
}

void sim_context_make_current(CUcontext context)
{
    current = context;
}

void sim_context_leak(uint64_t bytes)
{
    leaked += bytes;
}

CUresult cuCtxPushCurrent(CUcontext ctx)
{
    sim_context_check(ctx, __func__);
    below = current;
    current = ctx;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *pctx)
{
    *pctx = current;
    current = below;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *pctx)
{
    *pctx = current;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    *device = (CUdevice)current->device;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice dev, unsigned int *flags, int *active)
{
    *flags = 0;
    *active = sim_context_alive(primaries[dev]);
    return CUDA_SUCCESS;
}

/* The job never lets go of its own reference. */
CUresult cuDevicePrimaryCtxRelease(CUdevice dev)
{
    (void)dev;
    return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t *free, size_t *total)
{
    *total = sim_knobs()->free_bytes;
    *free = *total > leaked ? *total - leaked : 0;
    return CUDA_SUCCESS;
}
