#include "inject/control/machine.h"

#include "inject/control/period.h"
#include "inject/control/probes.h"
#include "inject/control/samplers.h"
#include "inject/cupti/large_blocks.h"
#include "inject/hooks/preload.h"
#include "inject/loader/tls.h"
#include "inject/util/log.h"
#include "inject/util/pace.h"

#include <errno.h>

static const int64_t TICK = 100 * MILLISECOND;
static const int64_t RETRY_POLL = PACE(20 * MILLISECOND);
static const int64_t HUGE_PAGE_GAP = 10 * MILLISECOND;
/* From the start of a pause of the trace: its longest length, and the deepest queue. */
static const int64_t RESUME_PATIENCE = PACE(10 * SECOND);
/* A step of the wall clock moves the periods, so no sleep is longer. */
static const int64_t SLEEP_MAX = SECOND;

void machine_init(struct machine *machine, struct hooks *hooks,
                  const struct environment *environment, struct exit_guard *exit_guard,
                  const _Atomic int64_t *request_since)
{
    *machine = (struct machine){
        .hooks = hooks,
        .attachment = {.hooks = hooks,
                       .environment = environment,
                       .exit_guard = exit_guard,
                       .remains = ""},
        .quiesce = {.hooks = hooks, .request_since = request_since},
        .progress = {.queue = &hooks->queue, .pauses = &hooks->pauses},
        .schedule = {.hooks = hooks,
                     .command = &machine->command,
                     .budget = &machine->attachment.budget,
                     .progress = &machine->progress},
        .horizon = {.hooks = hooks},
    };
    budget_init(&machine->attachment.budget, environment->max_attaches);
}

static int64_t sooner(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static void account(struct machine *machine)
{
    bool continuous = machine->command.settings.tier == TIER_CONTINUOUS;
    bool attached = machine->state == PHASE_COLLECTING;
    /* A job that waits in cuInit has missed nothing. */
    bool excused = machine->in_cuinit && machine->schedule.demand == DEMAND_PERIOD && !attached;

    progress_account(&machine->progress, machine->command.collect && !excused, attached,
                     machine->command.settings.trace && !machine->attachment.settings.trace,
                     continuous ? machine->hooks->sampling.share : 0);
}

static void post_state(struct machine *machine)
{
    bool on_its_way =
        machine->schedule.demand == DEMAND_PERIOD && machine->state != PHASE_COLLECTING;
    const char *note = machine->state == PHASE_DORMANT ? machine->attachment.remains : "";

    if (machine->quiesce.obstacle)
        note = machine->quiesce.obstacle;
    else if (machine->schedule.demand == DEMAND_FAILED)
        note = "could not attach; the health report says why";
    account(machine);
    progress_post_state(&machine->progress, &machine->command,
                        on_its_way ? PHASE_ATTACHING : machine->state, note);
}

static void post_unattached_launches(struct hooks *hooks)
{
    if (hooks->attach_is_put_off)
        launch_counts_after_flush(&hooks->unattached, false, &hooks->queue);
}

static void change_state(struct machine *machine, enum phase state)
{
    struct hooks *hooks = machine->hooks;

    if (state == PHASE_DORMANT)
        post_unattached_launches(hooks);
    if (atomic_exchange(&hooks->attach_is_put_off, false))
        launch_counts_reset(&hooks->unattached);
    if (state == PHASE_DORMANT) {
        /* A sampler may have gone with its context, and left its lease. */
        sampling_review(&hooks->sampling);
        quiesce_reset(&machine->quiesce);
        contexts_detach(&hooks->contexts);
        if (machine->state != PHASE_ATTACHING)
            log_line("collection has ended");
    }
    schedule_note_state(&machine->schedule, state);
    gate_show_all(&hooks->gate, SHOW_FOR_COLLECTOR, state != PHASE_DORMANT);
    machine->state = state;
    account(machine);
    if (state == PHASE_COLLECTING)
        horizon_open(&machine->horizon, machine->progress.accounted, machine->in_cuinit);
    else
        horizon_close(&machine->horizon, machine->progress.accounted);
}

static void fail(struct machine *machine)
{
    machine->schedule.demand = DEMAND_FAILED;
    change_state(machine, PHASE_DORMANT);
}

static void begin_collecting(struct machine *machine, bool idle)
{
    struct hooks *hooks = machine->hooks;

    large_blocks_give_back(false);
    contexts_rest(&hooks->contexts, idle);
    period_open(&machine->attachment, &machine->command.settings);
    hooks->sampling.share = idle && hooks->contexts.sampling;
    quiesce_reset(&machine->quiesce);
    alternation_enter(&machine->alternation, clock_monotonic());
    machine->next_tick = clock_monotonic() + TICK;
    change_state(machine, PHASE_COLLECTING);
}

/* With the job at rest. */
static void detach(struct machine *machine)
{
    attach_end(&machine->attachment);
    change_state(machine, PHASE_DORMANT);
    gate_open(&machine->hooks->gate);
}

/* Returns whether the job is at rest, with the gate sealed. */
static bool end_period(struct machine *machine, enum quiesce_urgency urgency)
{
    struct hooks *hooks = machine->hooks;

    period_wind_down(hooks);
    quiesce_reset(&machine->quiesce);

    bool at_rest = !hooks->bursts.open && !hooks->contexts.frozen &&
                   quiesce_job(&machine->quiesce, urgency, true);
    if (at_rest)
        sampling_disable_all(&hooks->sampling);
    else if (hooks->bursts.open)
        machine->quiesce.obstacle = "waits for a burst's kernels";
    period_close(&machine->attachment, urgency == QUIESCE_EXIT);
    change_state(machine, PHASE_DETACHING);
    return at_rest;
}

static void stop_collecting(struct machine *machine)
{
    const struct settings *settings = &machine->command.settings;

    /* A duty's next period would only map them again, but a limit can put that off for long. */
    large_blocks_give_back(settings->duty.cycle_ms == 0 || settings->max_overhead);
    if (end_period(machine, QUIESCE_STOP))
        detach(machine);
}

/* After a fatal error in CUPTI, or once a context has gone from under a sampler. */
static void give_up(struct machine *machine)
{
    struct hooks *hooks = machine->hooks;

    sampling_abandon(&hooks->sampling);
    if (machine->state == PHASE_COLLECTING) {
        end_period(machine, QUIESCE_STOP);
        machine->schedule.demand = DEMAND_FAILED;
    }
    contexts_detach(&hooks->contexts);
    hooks->contexts.frozen = false;
    if (atomic_exchange(&hooks->cupti_gave_up, false)) {
        attach_forget(&machine->attachment);
        change_state(machine, PHASE_DORMANT);
    }
}

static void step_dormant(struct machine *machine)
{
    if (machine->schedule.demand != DEMAND_PERIOD)
        return;
    if (attach_prepare(&machine->attachment, &machine->command.settings, machine->in_cuinit) == 0)
        change_state(machine, PHASE_ATTACHING);
    else
        machine->schedule.demand = DEMAND_FAILED;
}

static bool bring_to_rest(struct machine *machine)
{
    if (!quiesce_is_due(&machine->quiesce))
        return false;
    if (attach_samples(&machine->attachment, &machine->command.settings) &&
        cupti_may_probe_before_attach(&machine->hooks->cupti))
        probes_run_ahead(&machine->attachment);
    return quiesce_is_due(&machine->quiesce) &&
           quiesce_job(&machine->quiesce, QUIESCE_BACKGROUND, false);
}

static void step_attaching(struct machine *machine)
{
    struct hooks *hooks = machine->hooks;

    if (machine->schedule.demand != DEMAND_PERIOD) {
        change_state(machine, PHASE_DORMANT);
        return;
    }
    if (!machine->in_cuinit && !bring_to_rest(machine)) {
        hooks->attach_is_put_off = true;
        if (machine->quiesce.undecidable) {
            queue_problem(&hooks->queue, COUNTER_ATTACH_DECLINED,
                          "its driver cannot tell whether the GPU is idle, as after a fault or "
                          "before release 555: upgrade that, or start the capture before the job");
            fail(machine);
        }
        return;
    }
    if (attach_begin(&machine->attachment, &machine->command.settings, machine->in_cuinit) == 0)
        begin_collecting(machine, true);
    else
        fail(machine);
    if (!machine->in_cuinit)
        gate_open(&hooks->gate);
}

static void tick(struct machine *machine)
{
    struct hooks *hooks = machine->hooks;

    if (clock_monotonic() < machine->next_tick)
        return;
    horizon_advance(&machine->horizon, period_collect(hooks));
    sampling_tick(&hooks->sampling);
    used_gpus_tell(&machine->used_gpus, &hooks->contexts, machine->progress.command);
    stacks_tick(&hooks->stacks);
    tls_find_modules();
    machine->next_tick = clock_monotonic() + TICK;
}

static bool wants_trace(struct machine *machine)
{
    struct hooks *hooks = machine->hooks;
    struct alternation *alternation = &machine->alternation;
    struct alternation_reading reading = {.now = clock_monotonic(),
                                          .wall = clock_wall(),
                                          .last_new = hooks->new_kernels.last,
                                          .tracing = machine->attachment.settings.trace,
                                          .interrupted = hooks->new_kernels.interrupted,
                                          .sampling = hooks->sampling.everywhere};

    if (!machine->command.settings.alternate)
        return reading.tracing;
    if (alternation_expires(alternation, reading.wall))
        skew_forget(&hooks->sampling.skew);
    reading.repeated = atomic_exchange(&hooks->new_kernels.repeated, false);
    reading.needs_samples = skew_needs_samples(&hooks->sampling.skew, alternation->recent);
    return alternation_wants_trace(alternation, reading);
}

static void adjust_samplers_and_trace(struct machine *machine)
{
    bool traced = machine->attachment.settings.trace;
    bool trace = wants_trace(machine);
    uint64_t holds = machine->hooks->gate.holds;
    int64_t began = clock_monotonic();

    if (samplers_adjust(&machine->attachment, &machine->quiesce, trace) < 0) {
        period_wind_down(machine->hooks);
        period_close(&machine->attachment, false);
        fail(machine);
    } else if (machine->attachment.settings.trace != traced) {
        alternation_charge(&machine->alternation, !trace, clock_monotonic() - began);
        alternation_enter(&machine->alternation, clock_monotonic());
        account(machine);
        horizon_close(&machine->horizon, machine->progress.accounted);
        horizon_open(&machine->horizon, machine->progress.accounted, false);
    } else if (traced && !trace && machine->hooks->gate.holds != holds) {
        alternation_charge(&machine->alternation, true, clock_monotonic() - began);
    } else if (trace && !traced && machine->quiesce.obstacle &&
               clock_monotonic() > machine->alternation.since + RESUME_PATIENCE) {
        queue_problem(&machine->hooks->queue, COUNTER_ATTACH_DECLINED,
                      "its trace stays paused, as it %s", machine->quiesce.obstacle);
    }
}

static void step_collecting(struct machine *machine)
{
    struct hooks *hooks = machine->hooks;
    struct error error;

    if (hooks->sampling.damage != DAMAGE_NONE && attach_check_past(hooks, &error) < 0) {
        queue_problem(&hooks->queue, COUNTER_CUPTI_FAILED, "%s", error.text);
        machine->schedule.demand = DEMAND_FAILED;
    }
    if (machine->schedule.demand != DEMAND_PERIOD) {
        stop_collecting(machine);
        return;
    }
    tick(machine);
    if (hooks->has_device_graphs)
        queue_problem(&hooks->queue, COUNTER_DEVICE_GRAPHS, "%s", "");
    adjust_samplers_and_trace(machine);
}

/* A new period can use CUPTI as it is, unless it needs the trace or the sampler set otherwise. */
static bool can_resume(const struct machine *machine)
{
    const struct settings *had = &machine->attachment.settings;
    const struct settings *wanted = &machine->command.settings;

    return had->tier == wanted->tier && (had->trace == wanted->trace || wanted->alternate) &&
           had->alternate == wanted->alternate && had->period_log2 == wanted->period_log2 &&
           !machine->hooks->contexts.incomplete && machine->hooks->sampling.damage == DAMAGE_NONE;
}

static void step_detaching(struct machine *machine)
{
    struct hooks *hooks = machine->hooks;

    if (machine->schedule.demand == DEMAND_PERIOD && can_resume(machine)) {
        begin_collecting(machine, false);
        return;
    }
    tick(machine);
    sampling_review(&hooks->sampling);
    if (!hooks->bursts.open && quiesce_is_due(&machine->quiesce) &&
        quiesce_job(&machine->quiesce, QUIESCE_BACKGROUND, true))
        detach(machine);
}

/* A skipped period is counted once, and after the state that tells the daemon whose it is. */
static int64_t follow_schedule(struct machine *machine)
{
    bool was_skipped = machine->schedule.demand == DEMAND_SKIPPED;
    uint64_t period = machine->schedule.period;
    int64_t left = schedule_follow(&machine->schedule, machine->state);
    int64_t next = clock_monotonic() + sooner(left, SLEEP_MAX);

    post_state(machine);
    if (machine->schedule.demand == DEMAND_SKIPPED &&
        !(was_skipped && period == machine->schedule.period))
        queue_count(&machine->hooks->queue, COUNTER_PERIODS_SKIPPED, 1);
    return next;
}

bool machine_may_load(const struct machine *machine)
{
    return machine->schedule.demand == DEMAND_PERIOD && machine->state == PHASE_DORMANT;
}

int64_t machine_step(struct machine *machine)
{
    static void (*const steps[])(struct machine *) = {
        [PHASE_DORMANT] = step_dormant,
        [PHASE_ATTACHING] = step_attaching,
        [PHASE_COLLECTING] = step_collecting,
        [PHASE_DETACHING] = step_detaching,
    };
    struct hooks *hooks = machine->hooks;

    if (hooks->contexts.frozen)
        give_up(machine);

    int64_t next = follow_schedule(machine);
    enum phase before;
    do {
        before = machine->state;
        steps[before](machine);
    } while (machine->state != before && !hooks->contexts.frozen);
    post_state(machine);
    progress_tick(&machine->progress);

    if (machine->quiesce.obstacle)
        next = sooner(next, clock_monotonic() + RETRY_POLL);
    if (machine->state == PHASE_DORMANT && !machine->in_cuinit &&
        huge_pages_advance(&machine->attachment.nvperf_data))
        next = sooner(next, clock_monotonic() + HUGE_PAGE_GAP);
    if (machine->state == PHASE_COLLECTING || machine->state == PHASE_DETACHING)
        next = sooner(next, sooner(bursts_step(&hooks->bursts), machine->next_tick));
    return next;
}

/* The daemon decides, but none can make a process sample against its own variable. */
static int check_own_tier(const char *variable, struct settings *settings, struct error *error)
{
    enum tier own;

    if (tier_resolve(span_of(NULL), span_of(variable), &own, error) == 0 &&
        (settings->tier == TIER_OFF ||
         tier_agree(settings->tier, "the daemon", own, ENV_TIER, &own, error) == 0))
        return 0;
    *settings = (struct settings){.tier = TIER_OFF,
                                  .trace = true,
                                  .duty = settings->duty,
                                  .max_overhead = settings->max_overhead};
    return -EINVAL;
}

void machine_set_command(struct machine *machine, struct command command)
{
    struct hooks *hooks = machine->hooks;
    char text[SETTINGS_TEXT_SIZE];
    struct error error;
    bool refused = command.collect && check_own_tier(machine->attachment.environment->tier,
                                                     &command.settings, &error) < 0;

    /* The same settings again come from a daemon that has taken over, and change nothing. */
    bool is_new = command.stops != machine->command.stops ||
                  !settings_equal(&command.settings, &machine->command.settings);
    if (is_new) {
        if (machine->state == PHASE_COLLECTING)
            stop_collecting(machine);
        else if (machine->state == PHASE_ATTACHING)
            change_state(machine, PHASE_DORMANT);
    }
    if (!machine->in_cuinit)
        progress_post_times(&machine->progress);
    if (is_new) {
        schedule_restart(&machine->schedule);
        machine->alternation = (struct alternation){0};
        skew_forget(&hooks->sampling.skew);
        hooks->new_kernels.generation++;
    }
    machine->command = command;
    machine->schedule.demand = DEMAND_NONE;
    follow_schedule(machine);
    if (!command.collect)
        return;

    log_line("collecting: %s", settings_describe(&command.settings, text));
    machine->quiesce.due = machine->quiesce.gap = 0;
    queue_forget_problems(&hooks->queue);
    sampling_forget_failures(&hooks->sampling);
    if (refused)
        queue_problem(&hooks->queue, COUNTER_TIER_REFUSED, "%s", error.text);
    if (command.settings.tier == TIER_SERIALIZED)
        bursts_recall_refusal(&hooks->bursts);
}

int64_t machine_flush(struct machine *machine)
{
    struct hooks *hooks = machine->hooks;
    int64_t until = hooks->bursts.open ? hooks->bursts.accounted : clock_monotonic();

    if (machine->state == PHASE_COLLECTING && !hooks->contexts.frozen) {
        until = period_flush(hooks);
        horizon_advance(&machine->horizon, until);
    }
    post_unattached_launches(hooks);
    post_state(machine);
    schedule_charge(&machine->schedule);
    progress_post_times(&machine->progress);
    return until;
}

void machine_finish(struct machine *machine)
{
    struct hooks *hooks = machine->hooks;

    machine->horizon.exiting = true;
    if (machine->state == PHASE_COLLECTING) {
        if (end_period(machine, QUIESCE_EXIT))
            gate_open(&hooks->gate);
        /* The daemon would take it for an attach that is still on its way. */
        machine->schedule.demand = DEMAND_NONE;
        sampling_review(&hooks->sampling);
    }
    post_unattached_launches(hooks);
    hooks->contexts.frozen = true;
    progress_post_times(&machine->progress);
}
