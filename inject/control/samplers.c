#include "inject/control/samplers.h"

#include "inject/control/period.h"
#include "inject/control/probes.h"
#include "inject/hooks/callbacks.h"
#include "inject/util/log.h"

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

/* Only finalizing CUPTI brings back the kernels that it has hidden from its sampler. */
static int reattach(struct attachment *attachment)
{
    struct settings settings = attachment->settings;

    log_line("initializing CUPTI anew");
    period_close_trace(attachment->hooks, false);
    attach_end(attachment);

    int result = attach_begin(attachment, &settings, false);
    if (result == 0)
        period_open_trace(attachment);
    return result;
}

static bool may_reattach(struct attachment *attachment)
{
    struct hooks *hooks = attachment->hooks;
    struct error ignored;

    return hooks_are_gated(hooks) && attach_check_past(hooks, &ignored) == 0 &&
           budget_is_ample(&attachment->budget) &&
           budget_check(&attachment->budget, contexts_free_bytes(&hooks->contexts), &ignored) == 0;
}

static int change_at_rest(struct attachment *attachment, unsigned due)
{
    struct hooks *hooks = attachment->hooks;

    if ((due & CHANGE_ENABLE) && hooks->kernels_hidden) {
        if (!may_reattach(attachment))
            queue_problem(&hooks->queue, COUNTER_KERNELS_EXPOSED, "%s", "");
        else if (reattach(attachment) < 0)
            return -1;
    }
    apply(attachment, CHANGE_ANY);
    return 0;
}

int samplers_adjust(struct attachment *attachment, struct quiesce *quiesce)
{
    struct hooks *hooks = attachment->hooks;
    unsigned due = review(attachment);
    int result = 0;

    if (due == 0 && quiesce->obstacle)
        quiesce_reset(quiesce);
    if (due == 0 || (!(due & CHANGE_ENABLE_UNUSED) && !quiesce_is_due(quiesce)))
        return 0;
    if (due & CHANGE_PROBE) {
        probes_run(attachment);
        due = review(attachment);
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
        result = change_at_rest(attachment, sampling_review(&hooks->sampling));
    }
    gate_open(&hooks->gate);
    return result;
}
