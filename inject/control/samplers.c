#include "inject/control/samplers.h"

#include "inject/control/period.h"
#include "inject/control/probes.h"
#include "inject/hooks/callbacks.h"
#include "inject/util/log.h"

#include <errno.h>
#include <sys/param.h>

enum {
    /* Of GPU memory, so that the job leaves room for the trace to go on after a pause. */
    SPARE_BYTES = 256 << 20
};

static enum showing choose_showing(const struct attachment *attachment)
{
    if (!attachment->hooks->sampling.everywhere)
        return SHOW_NOTHING;
    if (!attachment->hooks->modules.complete)
        return SHOW_ALL_KERNELS;
    return attachment->settings.trace ? SHOW_NOTHING : SHOW_CONDITIONAL_KERNELS;
}

/* Returns the changes that are due. */
static unsigned review(struct attachment *attachment)
{
    struct hooks *hooks = attachment->hooks;
    unsigned due = sampling_review(&hooks->sampling);

    if (!hooks->contexts.frozen)
        callbacks_set_showing(hooks, attachment->subscriber, choose_showing(attachment));
    return due;
}

static void apply(struct attachment *attachment, unsigned allowed)
{
    struct hooks *hooks = attachment->hooks;

    if (!exit_guard_enter(attachment->exit_guard)) {
        sampling_end(&hooks->sampling);
        return;
    }
    sampling_apply(&hooks->sampling, allowed);
    exit_guard_leave(attachment->exit_guard);
    review(attachment);
}

static int reattach(struct attachment *attachment, bool trace)
{
    struct settings settings = attachment->settings;

    log_line("initializing CUPTI anew");
    settings.trace = trace;
    attach_end(attachment);
    return attach_begin(attachment, &settings, false);
}

/*
 * Gives the period the trace that is asked for; its samplers are then due again. Only initializing
 * CUPTI `anew` brings back the kernels that it has hidden from them, or undoes what tracing has
 * done to kernels and graphs.
 */
static int restart(struct attachment *attachment, bool trace, bool anew)
{
    struct hooks *hooks = attachment->hooks;
    int64_t began = clock_monotonic();
    int result = 0;

    hooks->sampling.settings.trace = trace;
    sampling_disable_all(&hooks->sampling);
    period_close_trace(hooks, false);
    /* Disabling a sampler can reveal damage, after which an attach is declined. */
    if (anew || hooks->sampling.damage != DAMAGE_NONE)
        result = reattach(attachment, trace);
    else
        result = attach_resume_trace(attachment);
    if (result == 0)
        period_open_trace(attachment);
    sampling_renew_probes(&hooks->sampling, began);
    return result;
}

static int check_reattach(struct attachment *attachment, uint64_t spare, struct error *error)
{
    struct hooks *hooks = attachment->hooks;

    if (attach_check_gate(hooks, error) < 0 || attach_check_past(hooks, error) < 0)
        return -EPERM;

    uint64_t free_bytes = contexts_free_bytes(&hooks->contexts);
    return budget_check(&attachment->budget, free_bytes - MIN(free_bytes, spare), error);
}

/*
 * A pause makes all graphs and modules older than the attach. CUPTI then times only one pass of a
 * loop, and samples carry its own weak checksum.
 */
static bool may_pause(struct attachment *attachment)
{
    struct hooks *hooks = attachment->hooks;
    struct error ignored;

    return hooks_are_gated(hooks) && attach_check_past(hooks, &ignored) == 0 &&
           budget_is_ample(&attachment->budget) &&
           !conditionals_have_looped(&hooks->graphs.conditionals) &&
           !modules_have_twins(&hooks->modules);
}

static bool wants_switch(struct attachment *attachment, bool trace)
{
    if (trace == attachment->settings.trace || attachment->cannot_switch)
        return false;
    attachment->cannot_switch = !trace && !may_pause(attachment);
    return !attachment->cannot_switch;
}

/*
 * Nothing has noted the names of a graph that was built in the pause, and how CUPTI times its loops
 * is not known. A new initialization makes it one that is older than the attach.
 */
static int switch_trace(struct attachment *attachment, bool trace)
{
    struct hooks *hooks = attachment->hooks;
    bool anew = !trace || hooks->has_untraced_graphs;
    struct error error;

    attachment->cannot_switch = check_reattach(attachment, trace ? 0 : SPARE_BYTES, &error) < 0;
    if (!attachment->cannot_switch) {
        log_line(trace ? "the trace goes on" : "the trace pauses");
        return restart(attachment, trace, anew);
    }
    if (trace)
        queue_problem(&hooks->queue, COUNTER_ATTACH_DECLINED, "its trace stays paused, as %s",
                      error.text);
    return 0;
}

static int reveal_kernels(struct attachment *attachment)
{
    struct error ignored;

    if (budget_is_ample(&attachment->budget) && check_reattach(attachment, 0, &ignored) == 0)
        return restart(attachment, attachment->settings.trace, true);
    queue_problem(&attachment->hooks->queue, COUNTER_KERNELS_EXPOSED, "%s", "");
    return 0;
}

static int change_at_rest(struct attachment *attachment, bool trace)
{
    unsigned due = sampling_review(&attachment->hooks->sampling);

    if (wants_switch(attachment, trace) && switch_trace(attachment, trace) < 0)
        return -1;
    if ((due & CHANGE_ENABLE) && attachment->hooks->kernels_hidden &&
        reveal_kernels(attachment) < 0)
        return -1;
    apply(attachment, CHANGE_ANY);
    return 0;
}

int samplers_adjust(struct attachment *attachment, struct quiesce *quiesce, bool trace)
{
    struct hooks *hooks = attachment->hooks;
    unsigned switching = wants_switch(attachment, trace) ? CHANGE_DISABLE : 0;
    unsigned due = review(attachment) | switching;
    int result = 0;

    if (due == 0 && quiesce->obstacle)
        quiesce_reset(quiesce);
    if (due == 0 || (!(due & CHANGE_ENABLE_UNUSED) && !quiesce_is_due(quiesce)))
        return 0;
    if (due & CHANGE_PROBE) {
        probes_run(attachment);
        due = review(attachment) | switching;
        if (due == 0)
            return 0;
    }
    bursts_interrupt(&hooks->bursts);
    if (hooks->bursts.open)
        return 0;

    if (due & CHANGE_ENABLE_UNUSED) {
        if (!quiesce_launches(quiesce))
            return 0;
        apply(attachment, CHANGE_ENABLE_UNUSED);
    } else {
        if (!quiesce_job(quiesce, QUIESCE_BACKGROUND, true))
            return 0;
        result = change_at_rest(attachment, trace);
    }
    gate_open(&hooks->gate);
    return result;
}
