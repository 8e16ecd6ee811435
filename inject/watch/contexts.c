#include "inject/watch/contexts.h"

#include "inject/leases.h"

static const int64_t LOCK_LIMIT = 500 * MILLISECOND;
/* How long a first launch waits: at a job's start nothing may be missed, later nothing may stall.
 */
static const int64_t NEWBORN_HOLD_MOST = 2 * SECOND;
static const int64_t RUNNING_HOLD_MOST = 250 * MILLISECOND;

bool contexts_lock(struct contexts *contexts, int64_t limit)
{
    if (contexts->frozen || !lock_until(&contexts->lock, clock_monotonic() + limit))
        return false;
    if (!contexts->frozen)
        return true;
    pthread_mutex_unlock(&contexts->lock);
    return false;
}

void contexts_unlock(struct contexts *contexts)
{
    pthread_mutex_unlock(&contexts->lock);
}

struct context *contexts_find(struct contexts *contexts, CUcontext handle)
{
    for (size_t i = 0, used = contexts->used; i < used; i++) {
        if (contexts->slots[i].handle == handle)
            return &contexts->slots[i];
    }
    return NULL;
}

/* With the lock held. */
static struct context *insert(struct contexts *contexts, CUcontext handle, uint32_t device,
                              bool newborn)
{
    struct context *context = contexts_find(contexts, NULL);

    if (!context && contexts->used < CONTEXTS_MOST)
        context = &contexts->slots[contexts->used++];
    if (!context || device >= GPUS_MOST) {
        inbox_trouble(contexts->inbox, COUNTER_SAMPLER_FAILED,
                      "only %d contexts, on the first %d GPUs, are watched at a time",
                      CONTEXTS_MOST, GPUS_MOST);
        return NULL;
    }
    context->device = device;
    context->watched_from_birth = newborn;
    context->active = false;
    context->has_sampler = false;
    context->sampler_is_new = false;
    context->timed = false;
    context->launches = 0;
    context->hold_until = 0;
    context->handle = handle;
    return context;
}

struct context *contexts_add(struct contexts *contexts, CUcontext handle, bool newborn)
{
    struct context *context = handle ? contexts_find(contexts, handle) : NULL;
    uint32_t device;

    if (context || !handle || contexts->frozen ||
        contexts->cupti->GetDeviceId(handle, &device) != CUPTI_SUCCESS ||
        !contexts_lock(contexts, LOCK_LIMIT))
        return context;
    context = contexts_find(contexts, handle);
    if (!context)
        context = insert(contexts, handle, device, newborn);
    contexts_unlock(contexts);
    return context;
}

static void activate(struct contexts *contexts, struct context *context)
{
    int64_t none = 0;
    int64_t most = context->watched_from_birth && context->launches == 0 ? NEWBORN_HOLD_MOST
                                                                         : RUNNING_HOLD_MOST;

    if (contexts->sampling)
        atomic_compare_exchange_strong(&context->hold_until, &none, clock_monotonic() + most);
    context->active = true;
    bell_ring(contexts->bell);
}

static void await_sampler(struct contexts *contexts, struct context *context)
{
    if (!context->active)
        activate(contexts, context);
    if (context->hold_until) {
        pauses_begin(contexts->pauses);
        while (clock_monotonic() < context->hold_until)
            thread_sleep(100 * MICROSECOND);
        context->hold_until = 0;
        pauses_end(contexts->pauses);
    }
}

struct context *contexts_launching(struct contexts *contexts, CUcontext handle)
{
    struct context *context = contexts_add(contexts, handle, false);

    if (context)
        await_sampler(contexts, context);
    else
        contexts->incomplete = true;
    return context;
}

void contexts_timing(struct contexts *contexts, CUcontext handle)
{
    struct context *context = handle && contexts->sampling ? contexts_find(contexts, handle) : NULL;

    if (context && context->watched_from_birth && context->launches == 0 &&
        !atomic_exchange(&context->timed, true))
        await_sampler(contexts, context);
}

size_t contexts_count(struct contexts *contexts, CUcontext *any)
{
    size_t count = 0;

    *any = NULL;
    EACH_CONTEXT (contexts, context) {
        *any = context->handle;
        count++;
    }
    return count;
}

void contexts_rest(struct contexts *contexts)
{
    EACH_CONTEXT (contexts, context) {
        context->launches++;
        context->active = false;
    }
}

void contexts_release_launches(struct contexts *contexts)
{
    EACH_CONTEXT (contexts, context)
        context->hold_until = 0;
}

void contexts_clear(struct contexts *contexts)
{
    contexts_release_launches(contexts);
    EACH_CONTEXT (contexts, context)
        context->handle = NULL;
    contexts->incomplete = false;
}

enum activity contexts_await_idle(struct contexts *contexts, int64_t deadline)
{
    enum activity worst = ACTIVITY_IDLE;

    if (!contexts_lock(contexts, LOCK_LIMIT))
        return ACTIVITY_BUSY;
    EACH_CONTEXT (contexts, context) {
        enum activity activity =
            worst == ACTIVITY_BUSY ? worst : driver_await_context(context->handle, deadline);

        worst = activity > worst ? activity : worst;
    }
    contexts_unlock(contexts);
    return worst;
}

uint64_t contexts_next_capture_id(struct contexts *contexts)
{
    CUcontext any;

    if (!contexts_lock(contexts, LOCK_LIMIT))
        return 0;
    uint64_t id = contexts_count(contexts, &any) ? driver_next_capture_id(any) : 0;
    contexts_unlock(contexts);
    return id;
}
