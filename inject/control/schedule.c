#include "inject/control/schedule.h"

#include "inject/util/log.h"
#include "inject/util/pace.h"

#include <sys/param.h>

/* Under --max-overhead: an attach that has been paid for yields some data, whatever it has cost. */
static const int64_t PERIOD_MIN = SECOND / 2;
static const int64_t REST_PATIENCE = PACE(30 * SECOND);

void schedule_restart(struct schedule *schedule)
{
    schedule->overhead = (struct overhead){0};
    schedule->progress->paused = 0;
}

void schedule_charge(struct schedule *schedule)
{
    const struct settings *settings = &schedule->command->settings;
    struct progress *progress = schedule->progress;
    struct hooks *hooks = schedule->hooks;

    if (!settings->max_overhead)
        return;

    int64_t now = clock_monotonic();
    struct stream_load load = streams_take_load(&hooks->tracer.streams);
    int64_t slowdown = hooks->slowdown.timing ? slowdown_take(&hooks->slowdown, settings, load,
                                                              now - schedule->charged)
                                              : 0;
    schedule->charged = now;
    progress->times[TIME_SLOWDOWN_NS] += (uint64_t)slowdown;
    overhead_spend(&schedule->overhead, progress->paused, slowdown);
    progress->paused = 0;
}

void schedule_note_state(struct schedule *schedule, enum phase state)
{
    const struct settings *settings = &schedule->command->settings;
    struct slowdown *slowdown = &schedule->hooks->slowdown;

    schedule_charge(schedule);
    if (state == PHASE_COLLECTING && !slowdown->timing)
        slowdown_begin_period(slowdown);
    if (state == PHASE_DORMANT && slowdown->timing)
        log_line("%.2f%% of the time is left for the cost between periods",
                 (double)overhead_headroom(settings, slowdown_dormant(slowdown)) /
                     OVERHEAD_PERCENT);
    slowdown->timing =
        settings->max_overhead && (state == PHASE_COLLECTING || state == PHASE_DETACHING);
    schedule->entered = clock_monotonic();
}

static enum demand demand_of_cycle(struct schedule *schedule, enum phase state, int64_t wall)
{
    const struct settings *settings = &schedule->command->settings;
    unsigned dormant = slowdown_dormant(&schedule->hooks->slowdown);

    if (schedule->cannot_detach)
        schedule->overhead = (struct overhead){0};
    schedule->cannot_detach = false;
    if (settings->max_overhead && (state == PHASE_ATTACHING || state == PHASE_COLLECTING))
        overhead_renew(&schedule->overhead, settings, wall);
    else if (settings->max_overhead &&
             !overhead_begin(&schedule->overhead, settings, dormant, wall))
        return DEMAND_SPENT;
    return state == PHASE_DORMANT && budget_skips(schedule->budget, schedule->period)
               ? DEMAND_SKIPPED
               : DEMAND_PERIOD;
}

static void keep_within_overhead(struct schedule *schedule, enum phase state, int64_t wall)
{
    struct queue *queue = &schedule->hooks->queue;
    int64_t age = clock_monotonic() - schedule->entered;
    bool may_end = state == PHASE_ATTACHING || (state == PHASE_COLLECTING && age >= PERIOD_MIN);

    if (schedule->demand == DEMAND_PERIOD && may_end && !schedule->cannot_detach &&
        overhead_is_spent(&schedule->overhead, &schedule->command->settings, wall))
        schedule->demand = DEMAND_SPENT;
    if (state == PHASE_ATTACHING && (schedule->demand == DEMAND_SPENT || age >= REST_PATIENCE))
        queue_problem(queue, COUNTER_OVERHEAD_UNMET, "it did not come to rest for an attach");
    if (state == PHASE_DETACHING && schedule->demand == DEMAND_SPENT && age >= REST_PATIENCE) {
        queue_problem(queue, COUNTER_OVERHEAD_UNMET,
                      "it did not come to rest for a detach, so it is collected beyond the limit");
        schedule->cannot_detach = true;
        schedule->demand = DEMAND_PERIOD;
    }
}

int64_t schedule_follow(struct schedule *schedule, enum phase state)
{
    const struct settings *settings = &schedule->command->settings;
    int64_t wall = clock_wall();
    int64_t cycle = settings_cycle(settings);
    int64_t left = INT64_MAX;
    uint64_t period = cycle ? (uint64_t)(wall / cycle) : 0;
    bool decides = settings->max_overhead && wall / SECOND != schedule->second;

    schedule->second = wall / SECOND;
    if (decides)
        schedule_charge(schedule);
    if (!schedule->command->collect || !duty_is_on(settings->duty, wall, &left)) {
        schedule->demand = DEMAND_NONE;
    } else if (schedule->demand == DEMAND_NONE || period != schedule->period) {
        schedule->period = period;
        schedule->demand = demand_of_cycle(schedule, state, wall);
    }
    if (decides)
        keep_within_overhead(schedule, state, wall);
    return settings->max_overhead ? MIN(left, SECOND - wall % SECOND) : left;
}
