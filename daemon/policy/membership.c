#include "daemon/policy/membership.h"

#include "protocol/base/clock.h"
#include "protocol/base/memory.h"

#include <stdlib.h>
#include <sys/param.h>
#include <utlist.h>

static size_t footprint(const struct membership *membership)
{
    return sizeof(*membership) + membership->tags.count * sizeof(struct tag);
}

struct membership *membership_create(struct capture *capture, struct process *process,
                                     struct tags tags)
{
    struct membership *membership = must_calloc(1, sizeof(*membership));

    membership->capture = capture;
    membership->process = process_hold(process);
    membership->began = clock_wall();
    membership->ended = NOT_ENDED;
    membership->tags = tags;
    membership->refusal = COUNTER_COUNT;
    DL_APPEND2(process->memberships, membership, prev_of_process, next_of_process);
    process->extra_bytes += footprint(membership);
    process->history.changed = true;
    return membership;
}

void membership_destroy(struct membership *membership)
{
    struct process *process = membership->process;

    process->history.changed = true;
    process->extra_bytes -= footprint(membership);
    DL_DELETE2(process->memberships, membership, prev_of_process, next_of_process);
    process_drop(process);
    for (size_t counter = 0; counter < COUNTER_COUNT; counter++)
        free(membership->details[counter]);
    tags_release(&membership->tags);
    free(membership->reason);
    free(membership);
}

bool membership_is_open(const struct membership *membership)
{
    return membership->ended == NOT_ENDED;
}

bool membership_owns(const struct membership *membership, const struct slice *slice)
{
    return slice->epoch >= membership->first_epoch && slice->epoch < membership->end_epoch;
}

char *const *membership_details(const struct membership *membership)
{
    return membership_is_open(membership) ? membership->process->details : membership->details;
}

bool membership_missed_cubins(const struct membership *membership)
{
    return membership_is_open(membership) ? membership->process->progress.cubins_missed
                                          : membership->cubins_missed;
}

void membership_refuse(struct membership *membership, enum counter refusal, const char *reason)
{
    membership->counters[refusal] = 1;
    membership->refusal = refusal;
    membership->reason = reason ? must_strdup(reason) : NULL;
}

void membership_begin(struct membership *membership, const struct settings *settings)
{
    struct process *process = membership->process;

    membership->collected = membership->wanted = true;
    membership->settings = process->settings = *settings;
    membership->first_epoch = history_next_epoch(&process->history, membership->began);
    membership->end_epoch = UINT64_MAX;
    process->wanted_by++;
    process->kept_by++;

    /* What another capture received and the join still holds will be settled in this one. */
    membership->counters[COUNTER_EXECUTIONS_RECEIVED] = process->join.kernel_count;
    membership->counters[COUNTER_SAMPLES_RECEIVED] = process->join.sample_count;
    membership->counters[COUNTER_SAMPLES_TAKEN] = process->join.sample_count;
    membership->counters[COUNTER_TAGS_REJECTED] = process->tags_rejected;
    membership->counters[COUNTER_LEASE_WAITS] = process->leases_waiting;
    for (size_t counter = 0; counter < COUNTER_COUNT; counter++)
        membership->counters[counter] += process->problems[counter];
}

bool membership_unwant(struct membership *membership)
{
    if (!membership->wanted)
        return false;
    membership->wanted = false;
    membership->counters[COUNTER_ATTACH_PENDING] = process_is_attaching(membership->process);
    return --membership->process->wanted_by == 0;
}

void membership_end(struct membership *membership)
{
    struct process *process = membership->process;

    if (!membership_is_open(membership))
        return;
    membership->ended = clock_wall();
    process->history.changed = true;
    if (!membership->collected)
        return;
    membership_unwant(membership);
    if (--process->kept_by == 0) {
        join_settle(&process->join, &process->history, INT64_MAX);
        timeline_finish(&process->timeline);
    }
    membership->counters[COUNTER_EXECUTIONS_PENDING] = process->join.kernel_count;
    membership->counters[COUNTER_SAMPLES_PENDING] = process->join.sample_count;
    membership->end_epoch = history_next_epoch(&process->history, membership->ended);
    membership->cubins_missed = process->progress.cubins_missed;
    for (size_t counter = 0; counter < COUNTER_COUNT; counter++)
        membership->details[counter] =
            process->details[counter] ? must_strdup(process->details[counter]) : NULL;
}

static void add_costs(uint64_t *counters, const struct settings *settings, const uint64_t *times)
{
    uint64_t *longest = &counters[COUNTER_LONGEST_PAUSE_NS];

    counters[COUNTER_PAUSES] += times[TIME_PAUSES];
    counters[COUNTER_PAUSE_NS] += times[TIME_PAUSE_NS];
    *longest = counter_combine(COUNTER_LONGEST_PAUSE_NS, *longest, times[TIME_LONGEST_PAUSE_NS]);
    if (settings->max_overhead)
        counters[COUNTER_OVERHEAD_NS] += times[TIME_PAUSE_NS] + times[TIME_SLOWDOWN_NS];
}

void memberships_add_times(struct process *process, const uint64_t times[static TIME_FIELDS])
{
    uint64_t *counters = process->history.counters;
    struct membership *latest = NULL;

    if (process->kept_by > 0 && process_is_in_step(process)) {
        counters[COUNTER_SELECTED_NS] += times[TIME_SELECTED_NS];
        counters[COUNTER_ATTACHED_NS] += times[TIME_ATTACHED_NS];
        counters[COUNTER_UNTRACED_NS] += MIN(times[TIME_UNTRACED_NS], times[TIME_ATTACHED_NS]);
        counters[COUNTER_SAMPLED_NS] += times[TIME_SAMPLED_NS];
        if (process->settings.max_overhead)
            counters[COUNTER_LIMITED_NS] += times[TIME_SELECTED_NS];
        add_costs(counters, &process->settings, times);
        return;
    }
    EACH_MEMBERSHIP (process, membership) {
        if (membership->collected && !membership_is_open(membership) &&
            (!latest || membership->end_epoch > latest->end_epoch))
            latest = membership;
    }
    if (latest && times[TIME_PAUSE_NS] + times[TIME_PAUSES] + times[TIME_SLOWDOWN_NS] > 0) {
        add_costs(latest->counters, &latest->settings, times);
        process->history.changed = true;
    }
}
