#include "daemon/policy/capture.h"

#include "protocol/base/clock.h"
#include "protocol/base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

enum {
    MEMBERS_MOST = 16384
};

struct capture *capture_create(const char *name, const struct request *request,
                               const struct terms *terms, const struct tags *tags)
{
    struct capture *capture = must_calloc(1, sizeof(*capture));

    capture->name = must_strdup(name);
    capture->token = must_asprintf("%.*s", (int)request->token.size, request->token.data);
    capture->terms = *terms;
    capture->tags = *tags;
    capture->replayed = request->replayed_start != 0;
    capture->selector = request->selector;
    capture->limit = (int64_t)request->duration_ms * MILLISECOND;
    capture->wall_start = capture->replayed ? request->replayed_start : clock_wall();
    capture->duration = request->replayed_duration;
    capture->start = clock_monotonic() + (int64_t)request->delay_ms * MILLISECOND;
    return capture;
}

void capture_destroy(struct capture *capture)
{
    struct member *member;
    struct member *next;

    DL_FOREACH_SAFE (capture->members, member, next) {
        DL_DELETE2(member->process->members, member, prev_of_process, next_of_process);
        process_drop(member->process);
        for (size_t counter = 0; counter < COUNTER_COUNT; counter++)
            free(member->details[counter]);
        free(member->reason);
        free(member);
    }
    tags_release(&capture->tags);
    free(capture->token);
    free(capture->name);
    free(capture);
}

int64_t capture_duration(const struct capture *capture)
{
    bool fixed = capture->replayed || capture->state == CAPTURE_STOPPED;
    int64_t so_far = clock_monotonic() - capture->start;

    return fixed ? capture->duration : so_far > 0 ? so_far : 0;
}

int64_t capture_next_change(const struct capture *capture)
{
    if (capture->state == CAPTURE_WAITING)
        return capture->start;
    return capture->state == CAPTURE_RUNNING && capture->limit ? capture->start + capture->limit
                                                               : INT64_MAX;
}

bool capture_is_open(const struct capture *capture)
{
    return capture->state == CAPTURE_WAITING || capture->state == CAPTURE_RUNNING;
}

bool capture_selects(const struct capture *capture, const struct process *process)
{
    const struct identity *identity = &process->identity;

    if (capture->token[0])
        return !strcmp(capture->token, process->token);
    return selector_matches(&capture->selector, identity->pid, identity->uid, identity->comm,
                            identity->cgroups);
}

struct member *capture_add(struct capture *capture, struct process *process)
{
    if (capture->member_count == MEMBERS_MOST) {
        capture->turned_away++;
        return NULL;
    }
    struct member *member = must_calloc(1, sizeof(*member));

    member->process = process_hold(process);
    member->refusal = COUNTER_COUNT;
    member->capture = capture;
    DL_APPEND2(process->members, member, prev_of_process, next_of_process);
    DL_APPEND(capture->members, member);
    capture->member_count++;
    return member;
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

    member->collected = true;
    member->settings = process->settings = *settings;
    member->first_epoch = history_next_epoch(&process->history, clock_monotonic());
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
    member->counters[COUNTER_ATTACH_PENDING] = process_is_attaching(member->process);
    return --member->process->wanted_by == 0;
}

static void member_end(struct member *member, bool launched)
{
    struct process *process = member->process;

    if (--process->kept_by == 0)
        join_settle(&process->join, &process->history, INT64_MAX);
    member->counters[COUNTER_EXECUTIONS_PENDING] = process->join.kernel_count;
    member->counters[COUNTER_SAMPLES_PENDING] = process->join.sample_count;
    member->counters[COUNTER_OUTLIVED_RUN] = launched && process->producer;
    member->end_epoch = history_next_epoch(&process->history, clock_monotonic());
    member->cubins_missed = process->progress.cubins_missed;
    for (size_t counter = 0; counter < COUNTER_COUNT; counter++)
        member->details[counter] =
            process->details[counter] ? must_strdup(process->details[counter]) : NULL;
}

void capture_finish(struct capture *capture)
{
    struct member *member;

    DL_FOREACH (capture->members, member) {
        if (member->collected)
            member_end(member, capture->token[0] && !capture->expired);
    }
    capture->duration = capture_duration(capture);
    capture->state = CAPTURE_STOPPED;
    capture->recorder = NULL;
}

static void add_pauses(struct member *member, const uint64_t *times)
{
    uint64_t *longest = &member->counters[COUNTER_LONGEST_PAUSE_NS];

    member->counters[COUNTER_PAUSES] += times[TIME_PAUSES];
    member->counters[COUNTER_PAUSE_NS] += times[TIME_PAUSE_NS];
    *longest = counter_combine(COUNTER_LONGEST_PAUSE_NS, *longest, times[TIME_LONGEST_PAUSE_NS]);
}

void members_add_times(struct process *process, const uint64_t times[static TIME_FIELDS])
{
    uint64_t *counters = process->history.counters;
    bool current = process->kept_by > 0 && process_is_in_step(process);
    struct member *latest = NULL;
    struct member *member;

    DL_FOREACH2 (process->members, member, next_of_process) {
        if (member->end_epoch == UINT64_MAX && current)
            add_pauses(member, times);
        else if (member->collected && member->end_epoch != UINT64_MAX &&
                 (!latest || member->end_epoch > latest->end_epoch))
            latest = member;
    }
    if (current) {
        counters[COUNTER_SELECTED_NS] += times[TIME_SELECTED_NS];
        counters[COUNTER_ATTACHED_NS] += times[TIME_ATTACHED_NS];
        counters[COUNTER_SAMPLED_NS] += times[TIME_SAMPLED_NS];
    } else if (latest) {
        add_pauses(latest, times);
    }
}
