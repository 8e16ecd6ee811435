#include "inject/collect/contexts.h"

#include "inject/collect/driver.h"

#include <stdlib.h>
#include <utlist.h>

static const int64_t GATE_LIMIT = 500 * MILLISECOND;
/* A callback can run under a driver lock that the list's holder needs, so it must give up. */
static const int64_t LIST_LIMIT = 5 * SECOND;
static const int64_t UNLOAD_LIMIT = 50 * MILLISECOND;

struct context {
    struct context *next;
    CUcontext handle;
    uint32_t device;
    bool tried;
    bool leased;
    struct sampler *sampler;
};

void contexts_init(struct contexts *contexts, const struct sampler_plan *plan, struct gate *gate,
                   struct leases *leases)
{
    contexts->plan = *plan;
    contexts->gate = gate;
    contexts->leases = leases;
    pthread_mutex_init(&contexts->lock, NULL);
}

static bool lock(struct contexts *contexts, int64_t limit)
{
    if (contexts->frozen || !lock_until(&contexts->lock, clock_monotonic() + limit))
        return false;
    if (!contexts->frozen)
        return true;
    pthread_mutex_unlock(&contexts->lock);
    return false;
}

static void unlock(struct contexts *contexts)
{
    pthread_mutex_unlock(&contexts->lock);
}

static struct context *oldest_on(const struct contexts *contexts, uint32_t device)
{
    struct context *context;

    LL_SEARCH_SCALAR(contexts->list, context, device, device);
    return context;
}

static void give_up_lease(struct contexts *contexts, struct context *context)
{
    if (context->leased)
        leases_release(contexts->leases);
    context->leased = false;
}

static void enable(struct contexts *contexts, struct context *context)
{
    struct sampler_plan plan = contexts->plan;

    context->tried = true;
    if (plan.id == LIMIT_SAMPLERS) {
        inbox_trouble(plan.inbox, COUNTER_SAMPLER_FAILED, "only the first %d contexts are sampled",
                      LIMIT_SAMPLERS);
        return;
    }
    contexts->plan.id++;
    plan.context = context->handle;
    plan.device = context->device;
    context->sampler = sampler_enable(&plan);
    if (context->sampler)
        contexts->enabled++;
    else
        give_up_lease(contexts, context);
}

static void release(struct contexts *contexts, struct context *context,
                    void (*end)(struct sampler *))
{
    if (!context->sampler)
        return;
    end(context->sampler);
    context->sampler = NULL;
    contexts->enabled--;
}

void contexts_enable_waiting(struct contexts *contexts)
{
    struct context *context;

    if (!contexts->waiting || contexts->closed || !gate_close(contexts->gate, GATE_LIMIT))
        return;
    if (lock(contexts, GATE_LIMIT)) {
        contexts->waiting = false;
        LL_FOREACH (contexts->list, context) {
            if (!contexts->closed && !context->tried &&
                oldest_on(contexts, context->device) == context)
                enable(contexts, context);
        }
        unlock(contexts);
    }
    gate_open(contexts->gate);
}

static bool add_context(struct contexts *contexts, CUcontext handle, uint32_t device)
{
    struct context *context = calloc(1, sizeof(*context));

    if (!context || !lock(contexts, LIST_LIMIT)) {
        free(context);
        leases_release(contexts->leases);
        return false;
    }
    context->handle = handle;
    context->device = device;
    context->leased = true;
    if (oldest_on(contexts, device))
        inbox_trouble(contexts->plan.inbox, COUNTER_CONTEXT_UNSAMPLED, "GPU %u", device);
    else
        contexts->waiting = true;
    LL_APPEND(contexts->list, context);
    unlock(contexts);
    return true;
}

void contexts_created(struct contexts *contexts, CUcontext handle)
{
    struct inbox *inbox = contexts->plan.inbox;
    struct error error;
    uint32_t device;

    if (contexts->closed || contexts->frozen)
        return;
    if (CUPTI_CALL(contexts->plan.cupti, &error, GetDeviceId, handle, &device))
        inbox_trouble(inbox, COUNTER_SAMPLER_FAILED, "%s", error.text);
    else if (!leases_acquire(contexts->leases, driver_device(device).uuid))
        inbox_trouble(inbox, COUNTER_LEASE_DENIED, "GPU %u", device);
    else if (!add_context(contexts, handle, device))
        inbox_trouble(inbox, COUNTER_SAMPLER_FAILED,
                      "GPU %u: no memory or no time for a new context", device);
    else
        contexts_enable_waiting(contexts);
}

static void drain_and_abandon(struct sampler *sampler)
{
    sampler_drain(sampler);
    sampler_abandon(sampler);
}

void contexts_destroying(struct contexts *contexts, CUcontext handle)
{
    if (contexts->frozen)
        return;

    bool gated = contexts->enabled > 0 && gate_close(contexts->gate, LIST_LIMIT);
    bool may_disable = gated && contexts->gate->captures == 0;
    struct context *context;

    if (lock(contexts, LIST_LIMIT)) {
        LL_SEARCH_SCALAR(contexts->list, context, handle, handle);
        if (context) {
            bool abandons = context->sampler && !may_disable;

            release(contexts, context, abandons ? drain_and_abandon : sampler_disable);
            if (!abandons)
                give_up_lease(contexts, context);
            LL_DELETE(contexts->list, context);
            if (oldest_on(contexts, context->device))
                contexts->waiting = true;
            free(context);
        }
        unlock(contexts);
    } else if (!atomic_exchange(&contexts->frozen, true)) {
        /* The list now holds a handle that is about to dangle. */
        inbox_trouble(contexts->plan.inbox, COUNTER_SAMPLER_FAILED,
                      "the sampler did not answer while a context was destroyed");
    }
    if (gated)
        gate_open(contexts->gate);
}

/* Returns how many samplers `visit` was true for, or -1 if the list is out of reach. */
static int count_samplers(struct contexts *contexts, int64_t limit, bool (*visit)(struct sampler *))
{
    struct context *context;
    int count = 0;

    if (!lock(contexts, limit))
        return -1;
    LL_FOREACH (contexts->list, context)
        count += context->sampler && visit(context->sampler);
    unlock(contexts);
    return count;
}

void contexts_unloading(struct contexts *contexts)
{
    count_samplers(contexts, UNLOAD_LIMIT, sampler_drain);
}

bool contexts_drain(struct contexts *contexts)
{
    return count_samplers(contexts, GATE_LIMIT, sampler_drain) > 0;
}

static bool is_silent(struct sampler *sampler)
{
    return sampler->may_need_defaults && !sampler->delivered;
}

bool contexts_any_silent(struct contexts *contexts)
{
    return count_samplers(contexts, GATE_LIMIT, is_silent) > 0;
}

bool contexts_start_burst(struct contexts *contexts)
{
    return count_samplers(contexts, GATE_LIMIT, sampler_start) > 0;
}

static bool will_not_stop(struct sampler *sampler)
{
    return !sampler_stop(sampler);
}

bool contexts_stop_burst(struct contexts *contexts)
{
    return count_samplers(contexts, GATE_LIMIT, will_not_stop) == 0;
}

void contexts_return_unused_leases(struct contexts *contexts)
{
    struct context *context;

    if (!lock(contexts, GATE_LIMIT))
        return;
    LL_FOREACH (contexts->list, context) {
        if (!context->sampler)
            give_up_lease(contexts, context);
    }
    unlock(contexts);
}

bool contexts_await_idle(struct contexts *contexts, int64_t deadline)
{
    struct context *context;
    bool idle = true;

    if (!lock(contexts, GATE_LIMIT))
        return false;
    LL_FOREACH (contexts->list, context)
        idle = idle && (!context->sampler || driver_await_context(context->handle, deadline));
    unlock(contexts);
    return idle;
}

void contexts_disable(struct contexts *contexts)
{
    struct context *context;

    if (!lock(contexts, GATE_LIMIT))
        return;
    LL_FOREACH (contexts->list, context) {
        release(contexts, context, sampler_disable);
        give_up_lease(contexts, context);
    }
    unlock(contexts);
}

void contexts_restart_untuned(struct contexts *contexts)
{
    struct context *context;

    if (!lock(contexts, GATE_LIMIT))
        return;
    contexts->plan.untuned = true;
    LL_FOREACH (contexts->list, context) {
        if (context->sampler && is_silent(context->sampler)) {
            release(contexts, context, sampler_disable);
            enable(contexts, context);
        }
    }
    unlock(contexts);
}
