#include "tests/sim/driver/context.h"

#include <stdatomic.h>

#include "tests/sim/driver/hooks.h"
#include "tests/sim/driver/module.h"
#include "tests/sim/driver/util.h"

static struct CUctx_st contexts[SIM_CONTEXTS];
static atomic_bool alive[SIM_CONTEXTS];
static _Atomic uint32_t created;

static void announce(CUpti_CallbackIdResource event, CUcontext context)
{
    const struct sim_hooks *hooks = sim_hooks();

    if (hooks)
        hooks->context_event(event, context);
}

CUcontext sim_context_create(uint32_t device)
{
    uint32_t number = created++;

    if (number >= SIM_CONTEXTS)
        sim_misuse("more than %d contexts", SIM_CONTEXTS);
    contexts[number] = (struct CUctx_st){number, device};
    alive[number] = true;
    announce(CUPTI_CBID_RESOURCE_CONTEXT_CREATED, &contexts[number]);
    return &contexts[number];
}

void sim_context_destroy(CUcontext context)
{
    announce(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, context);
    sim_module_unload_all(context);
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
