#include "daemon/policy/member.h"

#include "daemon/policy/capture.h"
#include "protocol/base/clock.h"
#include "protocol/base/memory.h"

#include <stdlib.h>
#include <utlist.h>

static size_t footprint(const struct member *member)
{
    return sizeof(*member) + member->tags.count * sizeof(struct tag);
}

struct member *member_create(struct capture *capture, struct process *process, struct tags tags)
{
    struct member *member = must_calloc(1, sizeof(*member));

    member->capture = capture;
    member->process = process_hold(process);
    member->began = clock_wall();
    member->ended = NOT_ENDED;
    member->tags = tags;
    member->refusal = COUNTER_COUNT;
    DL_APPEND2(process->members, member, prev_of_process, next_of_process);
    DL_APPEND(capture->members, member);
    ledger_add(&capture->member_counts, process->identity.tenant, 1);
    process->extra_bytes += footprint(member);
    process->history.changed = true;
    return member;
}

void member_destroy(struct member *member)
{
    struct process *process = member->process;

    process->history.changed = true;
    process->extra_bytes -= footprint(member);
    ledger_subtract(&member->capture->member_counts, process->identity.tenant, 1);
    DL_DELETE(member->capture->members, member);
    DL_DELETE2(process->members, member, prev_of_process, next_of_process);
    process_drop(process);
    for (size_t counter = 0; counter < COUNTER_COUNT; counter++)
        free(member->details[counter]);
    tags_release(&member->tags);
    free(member->reason);
    free(member);
}

bool member_is_open(const struct member *member)
{
    return member->ended == NOT_ENDED;
}

bool member_owns(const struct member *member, const struct slice *slice)
{
    return slice->epoch >= member->first_epoch && slice->epoch < member->end_epoch;
}

char *const *member_details(const struct member *member)
{
    return member_is_open(member) ? member->process->details : member->details;
}

bool member_missed_cubins(const struct member *member)
{
    return member_is_open(member) ? member->process->progress.cubins_missed : member->cubins_missed;
}

void member_refuse(struct member *member, enum counter refusal, const char *reason)
{
    member->counters[refusal] = 1;
    member->refusal = refusal;
    member->reason = reason ? must_strdup(reason) : NULL;
}

void member_begin(struct member *member, const struct settings *settings)
{
    struct process *process = member->process;

    member->collected = member->wanted = true;
    member->settings = process->settings = *settings;
    member->first_epoch = history_next_epoch(&process->history, member->began);
    member->end_epoch = UINT64_MAX;
    process->wanted_by++;
    process->kept_by++;

    /* What another capture received and the join still holds will be settled in this one. */
    member->counters[COUNTER_EXECUTIONS_RECEIVED] = process->join.kernel_count;
    member->counters[COUNTER_SAMPLES_RECEIVED] = process->join.sample_count;
    member->counters[COUNTER_SAMPLES_TAKEN] = process->join.sample_count;
    member->counters[COUNTER_TAGS_REJECTED] = process->tags_rejected;
    member->counters[COUNTER_LEASE_WAITS] = process->leases_waiting;
    for (size_t counter = 0; counter < COUNTER_COUNT; counter++)
        member->counters[counter] += process->troubles[counter];
}

bool member_unwant(struct member *member)
{
    if (!member->wanted)
        return false;
    member->wanted = false;
    member->counters[COUNTER_ATTACH_PENDING] = process_is_attaching(member->process);
    return --member->process->wanted_by == 0;
}

void member_end(struct member *member)
{
    struct process *process = member->process;

    if (!member_is_open(member))
        return;
    member->ended = clock_wall();
    process->history.changed = true;
    if (!member->collected)
        return;
    member_unwant(member);
    if (--process->kept_by == 0)
        join_settle(&process->join, &process->history, INT64_MAX);
    member->counters[COUNTER_EXECUTIONS_PENDING] = process->join.kernel_count;
    member->counters[COUNTER_SAMPLES_PENDING] = process->join.sample_count;
    member->end_epoch = history_next_epoch(&process->history, member->ended);
    member->cubins_missed = process->progress.cubins_missed;
    for (size_t counter = 0; counter < COUNTER_COUNT; counter++)
        member->details[counter] =
            process->details[counter] ? must_strdup(process->details[counter]) : NULL;
}

static void add_pauses(uint64_t *counters, const uint64_t *times)
{
    uint64_t *longest = &counters[COUNTER_LONGEST_PAUSE_NS];

    counters[COUNTER_PAUSES] += times[TIME_PAUSES];
    counters[COUNTER_PAUSE_NS] += times[TIME_PAUSE_NS];
    *longest = counter_combine(COUNTER_LONGEST_PAUSE_NS, *longest, times[TIME_LONGEST_PAUSE_NS]);
}

void members_add_times(struct process *process, const uint64_t times[static TIME_FIELDS])
{
    uint64_t *counters = process->history.counters;
    struct member *latest = NULL;

    if (process->kept_by > 0 && process_is_in_step(process)) {
        counters[COUNTER_SELECTED_NS] += times[TIME_SELECTED_NS];
        counters[COUNTER_ATTACHED_NS] += times[TIME_ATTACHED_NS];
        counters[COUNTER_SAMPLED_NS] += times[TIME_SAMPLED_NS];
        add_pauses(counters, times);
        return;
    }
    EACH_PLACE (process, member) {
        if (member->collected && !member_is_open(member) &&
            (!latest || member->end_epoch > latest->end_epoch))
            latest = member;
    }
    if (latest && times[TIME_PAUSE_NS] + times[TIME_PAUSES] > 0) {
        add_pauses(latest->counters, times);
        process->history.changed = true;
    }
}
