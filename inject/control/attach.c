#include "inject/control/attach.h"

#include "inject/control/cgroup_memory.h"
#include "inject/control/immediate_exit.h"
#include "inject/cupti/large_blocks.h"
#include "inject/cupti/null_guard.h"
#include "inject/hooks/callbacks.h"
#include "inject/loader/tls.h"
#include "inject/util/log.h"

#include <errno.h>
#include <inttypes.h>

enum {
    /* What a PyTorch job grows by, and our queues when the daemon falls behind. */
    TRACING_MIB = 192,
    SAMPLING_MIB = 448,
};

int attach_check_gate(const struct hooks *hooks, struct error *error)
{
    if (hooks_are_gated(hooks))
        return 0;
    if (hooks->contexts.incomplete)
        return error_set(error, -EPERM,
                         "the library has lost track of its contexts, so it can only be attached "
                         "as it starts: start the capture before the job");
    if (hooks->bypassed)
        return error_set(error, -EPERM,
                         "it calls %s around the gate, so it can only be attached as it starts: "
                         "put libpcsamp-gate.so first in LD_PRELOAD, or start the capture before "
                         "the job",
                         hooks->bypassed);
    return error_set(error, -EPERM,
                     "without the gate it can only be attached as it starts: start the job with "
                     "libpcsamp-gate.so in LD_PRELOAD, as pcsampctl env prints it");
}

static bool finalizing_may_crash(const struct hooks *hooks)
{
    return hooks->has_graphs && !cupti_may_finalize_after_graphs(&hooks->cupti);
}

int attach_check_past(const struct hooks *hooks, struct error *error)
{
    if (hooks->sampling.damage == DAMAGE_STUCK_SAMPLER)
        return error_set(error, -EIO, SAMPLER_STUCK_TEXT);
    if (hooks->sampling.damage == DAMAGE_COLLISION)
        return error_set(error, -EIO,
                         "its sampler failed as it does beside another process's, after which "
                         "CUPTI cannot be used in it: restart the job to profile it");
    if (finalizing_may_crash(hooks))
        return error_set(error, -EPERM,
                         "it has CUDA graphs, after which its CUPTI 12.4 cannot be detached: start "
                         "the capture before the job, or upgrade the job's CUPTI");
    if (!hooks->has_device_graphs)
        return 0;
    return error_set(
        error, -EPERM,
        "it has CUDA graphs for launching from the device, which can fault if CUPTI is "
        "initialized after they were built: start the capture before the job");
}

static int check_willing(const struct attachment *attachment, enum tier tier, bool in_cuinit,
                         struct error *error)
{
    unsigned needed = tier == TIER_OFF ? TRACING_MIB : SAMPLING_MIB;
    uint64_t room = cgroup_memory_left() >> 20;

    if (attach_mode_parse(attachment->environment->attach, error) == ATTACH_INVALID ||
        attach_check_past(attachment->hooks, error) < 0 ||
        (!in_cuinit && attach_check_gate(attachment->hooks, error) < 0) ||
        budget_check(&attachment->budget, UINT64_MAX, error) < 0)
        return -EPERM;
    if (room < needed)
        return error_set(error, -ENOMEM,
                         "the job's cgroup has %" PRIu64
                         " MiB left under its memory limit, which must leave %u MiB for %s",
                         room, needed, tier == TIER_OFF ? "tracing" : "sampling");
    return 0;
}

bool attach_samples(const struct attachment *attachment, const struct settings *settings)
{
    return settings->tier != TIER_OFF && attachment->has_nvperf &&
           !cupti_sampling_obstacle(&attachment->hooks->cupti, settings->trace);
}

static void load(struct attachment *attachment, const struct settings *settings)
{
    struct hooks *hooks = attachment->hooks;
    struct error error;

    if (!attachment->loaded && cupti_load(&hooks->cupti, attachment->environment, &error) < 0) {
        queue_problem(&hooks->queue, COUNTER_CUPTI_MISSING, "%s", error.text);
        return;
    }
    if (!attachment->loaded) {
        immediate_exit_watch(attachment->exit_guard->at_immediate_exit);
        large_blocks_install(hooks->cupti.library);
    }
    attachment->loaded = true;
    if (settings->tier == TIER_OFF)
        return;

    const char *obstacle = cupti_sampling_obstacle(&hooks->cupti, settings->trace);
    if (obstacle) {
        queue_problem(&hooks->queue, COUNTER_SAMPLER_FAILED, "%s", obstacle);
        return;
    }

    void *nvperf = cupti_pin_nvperf(&hooks->cupti, &error);
    if (!nvperf) {
        queue_problem(&hooks->queue, COUNTER_SAMPLER_FAILED, "%s", error.text);
        return;
    }
    attachment->has_nvperf = true;
    attachment->nvperf_data = huge_pages_of(nvperf);
    if (!null_guard_install(hooks->cupti.library))
        log_line("this CUPTI has no strdup to guard");
}

int attach_prepare(struct attachment *attachment, const struct settings *settings, bool in_cuinit)
{
    struct error error;

    if (check_willing(attachment, settings->tier, in_cuinit, &error) < 0) {
        queue_problem(&attachment->hooks->queue, COUNTER_ATTACH_DECLINED, "%s%s", error.text,
                      settings->max_overhead && attachment->budget.attaches > 0
                          ? "; with a max-overhead of none, a job stays attached from its start"
                          : "");
        return -EPERM;
    }
    if (attachment->loaded && (settings->tier == TIER_OFF || attach_samples(attachment, settings)))
        return 0;
    if (!exit_guard_enter(attachment->exit_guard))
        return -ECANCELED;
    load(attachment, settings);
    tls_find_modules();
    exit_guard_leave(attachment->exit_guard);
    if (attachment->loaded && !in_cuinit)
        cupti_read_ahead(&attachment->hooks->cupti, attachment->has_nvperf);
    return attachment->loaded ? 0 : -ENOENT;
}

static void trace(struct attachment *attachment)
{
    struct error error;

    if (attachment->settings.trace && tracer_enable(&attachment->hooks->tracer, &error) < 0)
        queue_problem(&attachment->hooks->queue, COUNTER_CUPTI_FAILED, "%s", error.text);
}

static int initialize(struct attachment *attachment)
{
    struct hooks *hooks = attachment->hooks;
    struct error error;
    CUptiResult result = callbacks_subscribe(hooks, &attachment->subscriber, &error);

    attachment->budget.attaches += attachment->subscriber != NULL;
    if (result == CUPTI_SUCCESS) {
        trace(attachment);
        return 0;
    }
    queue_problem(&hooks->queue,
                  result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED ? COUNTER_CUPTI_HELD
                                                                           : COUNTER_CUPTI_FAILED,
                  "%s", error.text);
    if (attachment->subscriber)
        attach_end(attachment);
    return -EIO;
}

int attach_begin(struct attachment *attachment, const struct settings *settings, bool in_cuinit)
{
    struct hooks *hooks = attachment->hooks;
    struct error error;

    if (attach_check_past(hooks, &error) < 0 ||
        (!in_cuinit && attach_check_gate(hooks, &error) < 0) ||
        budget_check(&attachment->budget, contexts_free_bytes(&hooks->contexts), &error) < 0) {
        queue_problem(&hooks->queue, COUNTER_ATTACH_DECLINED, "%s", error.text);
        return -EPERM;
    }
    if (!exit_guard_enter(attachment->exit_guard))
        return -ECANCELED;
    attachment->settings = *settings;
    hooks->kernels_hidden = hooks->has_untraced_graphs = false;
    hooks->graphs.attaches++;
    modules_forget_ids(&hooks->modules);
    hooks->modules.keeping = settings->tier != TIER_OFF;
    hooks->modules.complete = in_cuinit && hooks->modules.keeping;

    int result = initialize(attachment);
    exit_guard_leave(attachment->exit_guard);
    return result;
}

void attach_forget(struct attachment *attachment)
{
    struct hooks *hooks = attachment->hooks;

    attachment->subscriber = NULL;
    tracer_forget(&hooks->tracer);
    graphs_set_showing(&hooks->graphs, SHOW_NOTHING);
    hooks->modules.keeping = false;
}

/* For people, or NULL. */
static const char *why_not_finalize(const struct hooks *hooks)
{
    if (!hooks_are_gated(hooks))
        return "CUPTI stays initialized, which costs about 1 us a launch: only behind the gate can "
               "it be finalized";
    if (finalizing_may_crash(hooks))
        return "CUPTI stays initialized, which slows launches: finalizing its release 12.4 can "
               "crash a job that has graphs";
    return NULL;
}

/* After a collision either call would crash the job, while finalizing does not. */
static void end_trace(struct hooks *hooks, bool finalizes)
{
    if (hooks->sampling.damage == DAMAGE_COLLISION)
        return;
    if (finalizes && !cupti_may_disable_tracing(&hooks->cupti))
        tracer_take_back_buffers(&hooks->tracer);
    else
        tracer_disable(&hooks->tracer);
}

void attach_end(struct attachment *attachment)
{
    struct hooks *hooks = attachment->hooks;
    const char *obstacle = why_not_finalize(hooks);

    sampling_disable_all(&hooks->sampling);
    end_trace(hooks, !obstacle);
    for (int attempt = 0;
         attempt < 2 && hooks->cupti.Unsubscribe(attachment->subscriber) != CUPTI_SUCCESS;
         attempt++)
        continue;

    if (obstacle) {
        attachment->remains = obstacle;
    } else if (hooks->cupti.Finalize() != CUPTI_SUCCESS) {
        attachment->remains = "CUPTI stays initialized, as finalizing it failed";
        end_trace(hooks, false);
    } else {
        attachment->remains = "";
        sampling_free_names(&hooks->sampling);
    }
    attach_forget(attachment);
    kernel_names_clear(&hooks->tracer.names);
}

int attach_resume_trace(struct attachment *attachment)
{
    if (!exit_guard_enter(attachment->exit_guard)) {
        attach_end(attachment);
        return -ECANCELED;
    }
    attachment->settings.trace = true;
    trace(attachment);
    exit_guard_leave(attachment->exit_guard);
    return 0;
}
