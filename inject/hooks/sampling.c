#include "inject/hooks/sampling.h"

#include "inject/util/log.h"
#include "inject/util/pace.h"

#include <string.h>

static const int64_t LOCK_LIMIT = 500 * MILLISECOND;
static const int64_t DESTROY_LIMIT = 5 * SECOND;
static const int64_t UNLOAD_LIMIT = 50 * MILLISECOND;
/* A holder that has launched nothing for this long gives way to a process that waits. */
static const int64_t IDLE_AFTER = SECOND;
/* An idle holder gives way within this, so a new job waits that long rather than go unsampled. */
static const int64_t HANDOVER = 300 * MILLISECOND;
/* How long a probe's answer holds. */
static const int64_t FREE_SPAN = SECOND;
static const int64_t TAKEN_SPAN = PACE(2 * SECOND);

enum {
    SILENT_TICKS_MAX = 10
};

#define EACH_GPU(sampling, gpu)                                                                   \
    for (struct gpu * (gpu) = (sampling)->gpus; (gpu) < (sampling)->gpus + (sampling)->gpu_count; \
         (gpu)++)

static uint32_t device_of(const struct sampling *sampling, const struct gpu *gpu)
{
    return (uint32_t)(gpu - sampling->gpus);
}

static bool is_live(const struct gpu *gpu)
{
    return gpu->sampler && !gpu->sampler->muted && !gpu->sampler->lost;
}

static void unlock(struct sampling *sampling)
{
    int enabled = 0;
    int live = 0;

    EACH_GPU (sampling, gpu) {
        enabled += gpu->sampler != NULL;
        live += is_live(gpu);
    }
    sampling->enabled = enabled;
    sampling->live = live;
    contexts_unlock(sampling->contexts);
}

/* Returns how many samplers `visit` was true for, or -1 if they are out of reach. */
static int count_samplers(struct sampling *sampling, int64_t limit, bool (*visit)(struct sampler *))
{
    int count = 0;

    if (sampling->enabled == 0)
        return 0;
    if (!contexts_lock(sampling->contexts, limit))
        return -1;
    EACH_GPU (sampling, gpu)
        count += gpu->sampler && visit(gpu->sampler);
    unlock(sampling);
    return count;
}

void sampling_forget_failures(struct sampling *sampling)
{
    EACH_GPU (sampling, gpu) {
        gpu->refused = gpu->untuned = false;
        gpu->overflows = 0;
        gpu->taken_until = 0;
        gpu->was_taken = false;
    }
}

static bool unmute(struct sampler *sampler)
{
    sampler_drain(sampler);
    sampler->muted = false;
    return true;
}

void sampling_begin(struct sampling *sampling, const struct settings *settings)
{
    sampling->settings = *settings;
    sampling->contexts->sampling = true;
    count_samplers(sampling, LOCK_LIMIT, unmute);
}

void sampling_end(struct sampling *sampling)
{
    sampling->contexts->sampling = false;
    contexts_release_launches(sampling->contexts);
}

static bool mute(struct sampler *sampler)
{
    sampler_drain(sampler);
    sampler->muted = true;
    return true;
}

void sampling_mute(struct sampling *sampling)
{
    count_samplers(sampling, DESTROY_LIMIT, mute);
}

static bool is_unused(const struct context *context)
{
    return context->launches == 0;
}

/* The context that has the GPU's sampler or is due it, or NULL. */
static struct context *choose_context(struct sampling *sampling, struct gpu *gpu)
{
    struct context *chosen = gpu->context;

    EACH_CONTEXT (sampling->contexts, context) {
        if (context->device != device_of(sampling, gpu) || !context->active || context == chosen)
            continue;
        if (!chosen) {
            chosen = context;
            continue;
        }
        context->hold_until = 0;
        if (sampling->contexts->sampling)
            queue_problem(sampling->queue, COUNTER_CONTEXT_UNSAMPLED, "GPU %u", context->device);
    }
    return chosen;
}

static enum lease_verdict want_lease(struct sampling *sampling, struct gpu *gpu)
{
    if (!gpu->identified)
        memcpy(gpu->uuid, driver_device(device_of(sampling, gpu)).uuid, GPU_UUID_SIZE);
    gpu->identified = true;
    return leases_want(sampling->leases, device_of(sampling, gpu), gpu->uuid);
}

static bool is_idle(const struct gpu *gpu)
{
    return gpu->context->launches == gpu->launches_seen &&
           clock_monotonic() - gpu->last_launch >= IDLE_AFTER;
}

/* On Blackwell, setting the period or the hardware buffer's size has silenced the sampler. */
static bool is_silenced(const struct gpu *gpu)
{
    return gpu->silent_ticks >= SILENT_TICKS_MAX && gpu->sampler->may_need_defaults &&
           !gpu->sampler->delivered;
}

static bool must_yield(struct sampling *sampling, struct gpu *gpu)
{
    enum lease_verdict verdict = want_lease(sampling, gpu);

    return verdict == LEASE_DENIED || (verdict == LEASE_CONTENDED && is_idle(gpu));
}

static void shorten_hold(struct context *context)
{
    int64_t until = context->hold_until;
    int64_t sooner = context->newborn && is_unused(context) ? clock_monotonic() + HANDOVER : 0;

    if (sooner < until)
        atomic_compare_exchange_strong(&context->hold_until, &until, sooner);
}

/* Whether a probe would disturb a sampler of ours on another GPU is not known, so there is none. */
bool sampling_needs_probe(const struct sampling *sampling, uint32_t device)
{
    const struct gpu *gpu = &sampling->gpus[device];
    int64_t now = clock_monotonic();

    return sampling->enabled == 0 && now >= gpu->free_until && now >= gpu->taken_until;
}

void sampling_note_probe(struct sampling *sampling, uint32_t device, bool taken)
{
    struct gpu *gpu = &sampling->gpus[device];
    /* A job beyond the reach of our lock lets go for a moment as it switches its trace. */
    int64_t wait = taken ? TAKEN_SPAN : gpu->was_taken ? TAKEN_SPAN / 2 : 0;

    gpu->was_taken = taken;
    gpu->free_until = wait ? 0 : clock_monotonic() + FREE_SPAN;
    gpu->taken_until = wait ? clock_monotonic() + wait : 0;
    if (taken)
        queue_problem(sampling->queue, COUNTER_SAMPLER_BUSY, "GPU %u", device);
}

void sampling_renew_probes(struct sampling *sampling, int64_t since)
{
    EACH_GPU (sampling, gpu) {
        if (gpu->free_until > since)
            gpu->free_until = clock_monotonic() + FREE_SPAN;
    }
}

static bool has_context(struct sampling *sampling, uint32_t device)
{
    EACH_CONTEXT (sampling->contexts, context) {
        if (context->device == device)
            return true;
    }
    return driver_has_primary_context(device);
}

bool sampling_ask_ahead(struct sampling *sampling)
{
    uint32_t count = driver_device_count();
    bool answered = true;

    if (!contexts_lock(sampling->contexts, LOCK_LIMIT))
        return true;
    for (uint32_t device = 0; device < count && device < GPUS_MAX; device++) {
        if (!has_context(sampling, device) || !sampling_needs_probe(sampling, device))
            continue;
        if (device >= sampling->gpu_count)
            sampling->gpu_count = device + 1;
        answered &= want_lease(sampling, &sampling->gpus[device]) != LEASE_UNANSWERED;
    }
    unlock(sampling);
    return answered;
}

static bool may_sample(const struct sampling *sampling, const struct gpu *gpu)
{
    return sampling->contexts->sampling && sampling->damage == DAMAGE_NONE && !gpu->refused &&
           clock_monotonic() >= gpu->taken_until;
}

static unsigned review(struct sampling *sampling, struct gpu *gpu, struct context *context)
{
    bool wanted = context && may_sample(sampling, gpu);

    if (context && (gpu->sampler || !wanted))
        context->hold_until = 0;
    if (gpu->sampler)
        return !wanted || !is_live(gpu) || gpu->sampler->overflowed || is_silenced(gpu) ||
                       must_yield(sampling, gpu)
                   ? CHANGE_DISABLE
                   : 0;
    if (!wanted) {
        leases_give_up(sampling->leases, device_of(sampling, gpu));
        return 0;
    }
    enum lease_verdict verdict = want_lease(sampling, gpu);
    if (verdict == LEASE_DENIED)
        shorten_hold(context);
    if (verdict < LEASE_GRANTED)
        return 0;
    if (!leases_lock(sampling->leases, device_of(sampling, gpu))) {
        sampling_note_probe(sampling, device_of(sampling, gpu), true);
        context->hold_until = 0;
        return 0;
    }
    return (is_unused(context) ? CHANGE_ENABLE_UNUSED : CHANGE_ENABLE) |
           (sampling_needs_probe(sampling, device_of(sampling, gpu)) ? CHANGE_PROBE : 0);
}

unsigned sampling_review(struct sampling *sampling)
{
    unsigned due = 0;
    unsigned active = 0;
    unsigned working = 0;
    unsigned sampled = 0;
    bool unused = true;

    if (!contexts_lock(sampling->contexts, LOCK_LIMIT))
        return 0;
    EACH_CONTEXT (sampling->contexts, context) {
        unused &= is_unused(context);
        if (context->device >= sampling->gpu_count)
            sampling->gpu_count = context->device + 1;
    }
    EACH_GPU (sampling, gpu) {
        struct context *context = choose_context(sampling, gpu);

        due |= review(sampling, gpu, context);
        active += context != NULL;
        /* While its first launch is held, a context misses nothing. */
        if (context && (is_live(gpu) || !context->hold_until || !is_unused(context))) {
            working++;
            sampled += is_live(gpu) && !gpu->sampler->overflowed;
        }
    }
    sampling->everywhere = sampled > 0 && sampled == active;
    sampling->share = working ? (double)sampled / working : unused;
    unlock(sampling);
    return due;
}

static void enable(struct sampling *sampling, struct gpu *gpu, struct context *context)
{
    struct sampler_plan plan = {
        .cupti = sampling->cupti,
        .queue = sampling->queue,
        .names = &sampling->names,
        .damage = &sampling->damage,
        .skew = &sampling->skew,
        .settings = sampling->settings,
        .context = context->handle,
        .device = context->device,
        .untuned = gpu->untuned,
    };

    if (!leases_use(sampling->leases, context->device))
        return;
    /* One overflow can be a hiccup of the host. Each further one quarters the rate. */
    for (unsigned i = 1; i < gpu->overflows && plan.settings.period_log2 + 2 <= PERIOD_LOG2_MAX;
         i++)
        plan.settings.period_log2 += 2;
    gpu->sampler = sampler_enable(&plan);
    gpu->refused = !gpu->sampler;
    if (gpu->refused)
        leases_stop_using(sampling->leases, context->device);
    context->has_sampler = gpu->sampler != NULL;
    context->sampler_is_new = gpu->sampler != NULL;
    gpu->context = gpu->sampler ? context : NULL;
    gpu->last_launch = clock_monotonic();
    gpu->silent_ticks = 0;
}

/* Once it is disabled or abandoned. */
static void forget_sampler(struct sampling *sampling, struct gpu *gpu)
{
    leases_stop_using(sampling->leases, device_of(sampling, gpu));
    gpu->free_until = clock_monotonic() + FREE_SPAN;
    gpu->context->has_sampler = false;
    gpu->sampler = NULL;
    gpu->context = NULL;
}

static void disable(struct sampling *sampling, struct gpu *gpu)
{
    const struct sampler *sampler = gpu->sampler;
    bool yields = must_yield(sampling, gpu);

    if (!sampler->muted) {
        gpu->refused |= sampler->lost;
        gpu->overflows += sampler->overflowed;
        gpu->untuned |= is_silenced(gpu);
    }
    if (is_silenced(gpu))
        log_line("the sampler is silent; trying CUPTI's default period and buffer");
    /* It asks again with its next launch. */
    if (yields && is_idle(gpu))
        gpu->context->active = false;
    if (!sampler_disable(gpu->sampler) && sampling->damage == DAMAGE_NONE) {
        sampling->damage = DAMAGE_STUCK_SAMPLER;
        queue_problem(sampling->queue, COUNTER_CUPTI_FAILED, SAMPLER_STUCK_TEXT);
    }
    forget_sampler(sampling, gpu);
    if (yields) {
        log_line("GPU %u's sampler goes to another process", device_of(sampling, gpu));
        leases_give_up(sampling->leases, device_of(sampling, gpu));
    }
}

void sampling_apply(struct sampling *sampling, unsigned allowed)
{
    if (!contexts_lock(sampling->contexts, LOCK_LIMIT))
        return;
    EACH_GPU (sampling, gpu) {
        if (review(sampling, gpu, choose_context(sampling, gpu)) & allowed & CHANGE_DISABLE)
            disable(sampling, gpu);

        struct context *context = choose_context(sampling, gpu);
        unsigned due = review(sampling, gpu, context);
        if ((due & allowed & ~(unsigned)CHANGE_DISABLE) && !(due & CHANGE_PROBE))
            enable(sampling, gpu, context);
    }
    unlock(sampling);
}

void sampling_disable_all(struct sampling *sampling)
{
    pthread_mutex_lock(&sampling->contexts->lock);
    EACH_GPU (sampling, gpu) {
        if (gpu->sampler)
            disable(sampling, gpu);
    }
    unlock(sampling);
}

void sampling_free_names(struct sampling *sampling)
{
    pthread_mutex_lock(&sampling->contexts->lock);
    function_names_free(&sampling->names);
    unlock(sampling);
}

void sampling_tick(struct sampling *sampling)
{
    if (sampling->enabled == 0 || !contexts_lock(sampling->contexts, LOCK_LIMIT))
        return;
    EACH_GPU (sampling, gpu) {
        if (gpu->sampler && gpu->context->launches != gpu->launches_seen) {
            gpu->launches_seen = gpu->context->launches;
            gpu->last_launch = clock_monotonic();
            gpu->silent_ticks++;
        }
    }
    unlock(sampling);
}

void sampling_abandon(struct sampling *sampling)
{
    pthread_mutex_lock(&sampling->contexts->lock);
    EACH_GPU (sampling, gpu) {
        if (gpu->sampler) {
            sampler_abandon(gpu->sampler);
            forget_sampler(sampling, gpu);
        }
        leases_give_up(sampling->leases, device_of(sampling, gpu));
    }
    unlock(sampling);
}

bool sampling_drain(struct sampling *sampling)
{
    return count_samplers(sampling, LOCK_LIMIT, sampler_drain) > 0;
}

bool sampling_start_burst(struct sampling *sampling)
{
    return count_samplers(sampling, LOCK_LIMIT, sampler_start) > 0;
}

static bool will_not_stop(struct sampler *sampler)
{
    return !sampler_stop(sampler);
}

bool sampling_stop_burst(struct sampling *sampling)
{
    return count_samplers(sampling, LOCK_LIMIT, will_not_stop) == 0;
}

/* With the lock held. */
static void remove_context(struct sampling *sampling, struct context *context, bool may_disable)
{
    struct gpu *gpu = &sampling->gpus[context->device];

    if (gpu->context == context) {
        sampler_drain(gpu->sampler);
        if (may_disable)
            sampler_disable(gpu->sampler);
        else
            sampler_abandon(gpu->sampler);
        forget_sampler(sampling, gpu);
    }
    context->handle = NULL;
}

void sampling_remove_context(struct sampling *sampling, CUcontext handle, bool may_disable)
{
    struct contexts *contexts = sampling->contexts;
    struct context *context = handle ? contexts_find(contexts, handle) : NULL;

    if (!context || contexts->frozen)
        return;
    pauses_begin(contexts->pauses);
    bool gated = (sampling->enabled > 0 || contexts->sampling) &&
                 gate_shut(sampling->gate, GATE_LAUNCHES_AND_CODE, DESTROY_LIMIT);
    if (contexts_lock(contexts, DESTROY_LIMIT)) {
        remove_context(sampling, context, gated && may_disable);
        unlock(sampling);
    } else if (!atomic_exchange(&contexts->frozen, true)) {
        /* A slot still holds the handle of the context that is being destroyed. */
        contexts->incomplete = true;
        queue_problem(sampling->queue, COUNTER_SAMPLER_FAILED,
                      "the sampler did not answer while a context was destroyed");
    }
    if (gated)
        gate_open(sampling->gate);
    pauses_end(contexts->pauses);
}

void sampling_module_unloading(struct sampling *sampling)
{
    if (sampling->live == 0)
        return;
    pauses_begin(sampling->contexts->pauses);
    count_samplers(sampling, UNLOAD_LIMIT, sampler_drain);
    pauses_end(sampling->contexts->pauses);
}
