#include "tests/sim/cupti/sampler.h"

#include <stdatomic.h>
#include <string.h>

#include "tests/sim/cupti/activity.h"
#include "tests/sim/cupti/callbacks.h"
#include "tests/sim/cupti/control.h"
#include "tests/sim/cupti/hardware.h"
#include "tests/sim/cupti/pending.h"
#include "tests/sim/cupti/settings.h"
#include "tests/sim/driver/capture.h"
#include "tests/sim/driver/context.h"
#include "tests/sim/driver/graph.h"
#include "tests/sim/driver/hooks.h"
#include "tests/sim/driver/knobs.h"
#include "tests/sim/driver/ledger.h"
#include "tests/sim/driver/module.h"
#include "tests/sim/driver/rules.h"
#include "tests/sim/driver/util.h"

struct sampler {
    bool enabled;
    bool has_hardware;
    bool started;
    bool launched;
    bool overflowed;
    uint32_t device;
    uint64_t range;
    uint64_t next_decode;
    struct settings settings;
    struct pending pending;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct sampler samplers[SIM_CONTEXTS];
static atomic_uint enabled_count;
/* Since CUPTI was initialized, it has sampled, or begun to trace in a context that was there. */
static atomic_bool primed;
/* A CUPTI of CUDA 12.8 or 12.9 has been probed before it was initialized. */
static atomic_bool probed_ahead;
static atomic_bool collided;

static struct sampler *lock_sampler(CUcontext context)
{
    pthread_mutex_lock(&lock);
    return &samplers[context->number];
}

static void reset(struct sampler *sampler, CUcontext context)
{
    if (sampler->has_hardware)
        hardware_release(context->device);
    enabled_count -= sampler->enabled;
    pending_clear(&sampler->pending);
    *sampler = (struct sampler){0};
}

static bool spoiled_by_settings(const struct sampler *sampler)
{
    return sim_knobs()->blackwell &&
           (sampler->settings.period_log2 || sampler->settings.hardware_buffer);
}

static CUptiResult take_page(struct sampler *sampler, CUpti_PCSamplingData *page)
{
    if (sampler->overflowed || spoiled_by_settings(sampler))
        pending_clear(&sampler->pending);
    pending_take(&sampler->pending, page, sampler->settings.omitted_metrics);
    page->rangeId = sampler->range;
    page->hardwareBufferFull = sampler->overflowed;
    if (spoiled_by_settings(sampler) && sim_knobs()->blackwell == BLACKWELL_FAILING)
        return CUPTI_ERROR_UNKNOWN;
    return sampler->overflowed ? CUPTI_ERROR_OUT_OF_MEMORY : CUPTI_SUCCESS;
}

static CUptiResult state_of(const struct sampler *sampler)
{
    if (!sampler->enabled)
        return CUPTI_ERROR_INVALID_OPERATION;
    return sampler->has_hardware ? CUPTI_SUCCESS : CUPTI_ERROR_UNKNOWN;
}

CUptiResult sampler_enable(CUcontext context)
{
    sim_rule_check(RULE_ENABLE_WHILE_RUNNING, !sim_has_unfinished(context),
                   "cuptiPCSamplingEnable");
    control_operate("cuptiPCSamplingEnable");

    struct sampler *sampler = lock_sampler(context);
    CUptiResult result = sampler->enabled ? CUPTI_ERROR_INVALID_OPERATION : CUPTI_SUCCESS;
    if (!result) {
        enabled_count++;
        primed = true;
        for (size_t i = 0; i < SIM_CONTEXTS; i++)
            sim_rule_check(RULE_SECOND_SAMPLER,
                           !samplers[i].enabled || samplers[i].device != context->device,
                           "cuptiPCSamplingEnable");
        sampler->enabled = true;
        sampler->device = context->device;
        sampler->has_hardware = hardware_take(context->device);
        if (!sampler->has_hardware) {
            collided = true;
            activity_fail();
        }
    }
    pthread_mutex_unlock(&lock);
    return result;
}

CUptiResult sampler_probe(uint32_t device)
{
    pthread_mutex_lock(&lock);
    bool is_free = hardware_take(device);
    if (is_free) {
        sim_wait_until(sim_now() + sim_knobs()->control_ns);
        hardware_release(device);
    }
    pthread_mutex_unlock(&lock);
    if (is_free)
        return CUPTI_SUCCESS;
    return sim_knobs()->cupti_version < 26 ? CUPTI_ERROR_UNKNOWN : CUPTI_ERROR_HARDWARE_BUSY;
}

bool sampler_has_collided(void)
{
    return collided;
}

CUptiResult sampler_disable(CUcontext context)
{
    const char *operation = "cuptiPCSamplingDisable";

    sim_rule_check(RULE_DISABLE_WHILE_RUNNING, !sim_has_unfinished(context), operation);
    sim_rule_check(RULE_DISABLE_DURING_CAPTURE, !sim_capture_any(), operation);
    control_operate(operation);
    sim_rule_check(RULE_DISABLE_DURING_CAPTURE, !sim_capture_any(), operation);

    struct sampler *sampler = lock_sampler(context);
    CUptiResult result = state_of(sampler);
    if (!result && sampler->settings.buffer)
        take_page(sampler, sampler->settings.buffer);
    reset(sampler, context);
    pthread_mutex_unlock(&lock);
    return result;
}

CUptiResult sampler_start_or_stop(CUcontext context, bool start)
{
    control_operate(start ? "cuptiPCSamplingStart" : "cuptiPCSamplingStop");

    struct sampler *sampler = lock_sampler(context);
    bool possible = sampler->enabled && sampler->settings.start_stop && sampler->started != start;
    CUptiResult result = possible ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_OPERATION;
    if (possible && !sampler->has_hardware && !sampler->settings.serialized) {
        result = CUPTI_ERROR_HARDWARE_BUSY;
    } else if (possible) {
        sampler->started = start;
        sampler->range += start;
    }
    pthread_mutex_unlock(&lock);
    return result;
}

__attribute__((no_sanitize("nonnull-attribute"))) static CUptiResult
race_with_the_decoder(const struct sampler *sampler)
{
    static const char *volatile no_name;
    static char *volatile copy;
    static uint32_t races;

    if (races == sim_knobs()->nameless_reads || pending_count(&sampler->pending) == 0)
        return CUPTI_SUCCESS;
    races++;
    copy = strdup(no_name); /* NOLINT(clang-analyzer-core.NonNullParamChecker): on purpose */
    return copy ? CUPTI_SUCCESS : CUPTI_ERROR_OUT_OF_MEMORY;
}

static bool holds_back(struct sampler *sampler)
{
    if (sim_knobs()->samples_lag || (sampler->started && sim_now() < sampler->next_decode))
        return true;
    if (sim_knobs()->decode_ns)
        sampler->next_decode = sim_now() + sim_knobs()->decode_ns;
    return false;
}

CUptiResult sampler_get_data(CUcontext context, CUpti_PCSamplingData *page)
{
    struct sampler *sampler = lock_sampler(context);
    CUptiResult result = state_of(sampler);

    if (!result)
        result = race_with_the_decoder(sampler);
    if (!result && holds_back(sampler))
        pending_take(&(struct pending){0}, page, 0);
    else if (!result)
        result = take_page(sampler, page);
    pthread_mutex_unlock(&lock);
    return result;
}

void sampler_access_attribute(CUcontext context, CUpti_PCSamplingConfigurationInfo *info, bool set)
{
    struct settings *settings = &lock_sampler(context)->settings;

    info->attributeStatus = set ? settings_set(settings, info) : settings_get(settings, info);
    pthread_mutex_unlock(&lock);
}

static void collect(struct sampler *sampler, const struct sim_execution *execution)
{
    const struct sim_launch *launch = &execution->launch;
    struct sim_kernel_counts counts = {.serialized = sampler->settings.serialized};

    for (size_t i = 0; i < launch->sample_count; i++)
        counts.sampled += launch->samples[i].count;
    sim_ledger_add_kernel(launch->kernel, launch->context->device, counts);
    sim_ledger_add(COUNT_GENERATED, counts.sampled);
    sim_ledger_add(COUNT_NONUSER, launch->nonuser);
    sim_ledger_add(COUNT_DROPPED, launch->dropped);

    if (sampler->settings.period_log2 <= DEFAULT_PERIOD_LOG2 && !sim_knobs()->blackwell)
        sampler->overflowed = true;
    const CUpti_PCSamplingData *buffer = sampler->settings.buffer;
    bool full = buffer && pending_count(&sampler->pending) >= buffer->collectNumPcs;
    pending_add(&sampler->pending, launch, counts.serialized && !full ? execution->correlation : 0);
}

static bool is_hidden(const struct sampler *sampler, const struct sim_launch *launch)
{
    bool watched =
        primed || callbacks_enabled(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_PROFILED);
    bool meets = sampler->enabled || launch->api->kind == API_GRAPH_LAUNCH ||
                 (watched && !activity_traces_kernels());

    if (!launch->module)
        return false;
    if (meets && launch->module->met == 0)
        launch->module->met = sampler->enabled ? 1 : -1;
    return launch->module->met < 0 || probed_ahead;
}

/* A new loop's kernel has samples once it has had a plain launch, or an upload without tracing. */
static bool is_unknown_in_a_loop(const struct sampler *sampler, const struct sim_launch *launch)
{
    CUfunction function = sim_graph_of(launch->module, launch->kernel)->function;

    if (sampler->enabled && !launch->looped)
        function->known_in = sim_hooks_attaches();
    return launch->looped && ((CUgraph)launch->handle)->attach == sim_hooks_attaches() &&
           function->known_in != sim_hooks_attaches();
}

void sampler_note_upload(CUfunction function)
{
    if (sampler_is_enabled() && !activity_traces_kernels())
        function->known_in = sim_hooks_attaches();
}

void sampler_observe(const struct sim_execution *execution)
{
    struct sampler *sampler = lock_sampler(execution->launch.context);
    struct sim_execution seen = *execution;
    size_t lost = activity_traces_kernels() ? seen.launch.prologue : 0;

    if (is_hidden(sampler, &seen.launch) || is_unknown_in_a_loop(sampler, &seen.launch))
        lost = SIZE_MAX;
    for (; lost > 0 && seen.launch.sample_count > 0; lost--)
        seen.launch.nonuser += seen.launch.samples[--seen.launch.sample_count].count;
    if (sampler->has_hardware && (sampler->started || !sampler->settings.start_stop))
        collect(sampler, &seen);
    bool first = sampler->enabled && !sampler->launched;
    sampler->launched = sampler->enabled;
    pthread_mutex_unlock(&lock);
    if (first)
        sim_wait_until(sim_now() + sim_knobs()->first_launch_ns);
}

void sampler_overflow(CUcontext context)
{
    struct sampler *sampler = lock_sampler(context);

    sampler->overflowed = sampler->has_hardware;
    pthread_mutex_unlock(&lock);
}

void sampler_forget_module(const struct sim_module *module)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < SIM_CONTEXTS; i++)
        pending_forget_module(&samplers[i].pending, module);
    pthread_mutex_unlock(&lock);
}

void sampler_forget_context(CUcontext context)
{
    reset(lock_sampler(context), context);
    pthread_mutex_unlock(&lock);
}

bool sampler_serializes(void)
{
    bool any = false;

    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < SIM_CONTEXTS; i++)
        any |= samplers[i].started && samplers[i].settings.serialized;
    pthread_mutex_unlock(&lock);
    return any;
}

bool sampler_is_enabled(void)
{
    return enabled_count > 0;
}

void sampler_note_tracing(void)
{
    for (uint32_t number = 0; number < SIM_CONTEXTS && !primed; number++) {
        if (sim_context_find(number))
            primed = true;
    }
}

void sampler_note_profiler(void)
{
    if (sim_knobs()->cupti_version >= 26 && sim_knobs()->cupti_version < 130000 && !sim_hooks())
        probed_ahead = true;
}

void sampler_finalize(void)
{
    primed = probed_ahead = false;
    for (uint32_t number = 0; number < SIM_CONTEXTS; number++) {
        CUcontext context = sim_context_find(number);

        if (!context)
            continue;
        struct sampler *sampler = lock_sampler(context);
        sampler->has_hardware = false; /* nothing releases it now */
        reset(sampler, context);
        pthread_mutex_unlock(&lock);
    }
}
