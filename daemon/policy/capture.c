#include "daemon/policy/capture.h"

#include "protocol/base/clock.h"
#include "protocol/base/memory.h"

#include <stdlib.h>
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
    capture->wall_start = capture->replayed ? request->replayed_start : clock_wall();
    capture->duration = request->replayed_duration;
    capture->start = clock_monotonic();
    return capture;
}

void capture_destroy(struct capture *capture)
{
    struct member *member;
    struct member *next;

    DL_FOREACH_SAFE (capture->members, member, next) {
        process_drop(member->process);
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

    return fixed ? capture->duration : clock_monotonic() - capture->start;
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
    member->counters[COUNTER_EXECUTIONS_RECEIVED] = process->join.execution_count;
    member->counters[COUNTER_SAMPLES_RECEIVED] = process->join.sample_count;
    member->counters[COUNTER_SAMPLES_TAKEN] = process->join.sample_count;
    member->counters[COUNTER_TAGS_REJECTED] = process->tags_rejected;
    for (size_t counter = 0; counter < COUNTER_COUNT; counter++)
        member->counters[counter] += process->troubles[counter];
}

bool member_unwant(struct member *member)
{
    return --member->process->wanted_by == 0;
}

static void member_end(struct member *member, bool launched)
{
    struct process *process = member->process;

    if (--process->kept_by == 0)
        join_settle(&process->join, &process->history, INT64_MAX);
    member->counters[COUNTER_EXECUTIONS_PENDING] = process->join.execution_count;
    member->counters[COUNTER_SAMPLES_PENDING] = process->join.sample_count;
    member->counters[COUNTER_OUTLIVED_RUN] = launched && process->producer;
    member->end_epoch = history_next_epoch(&process->history, clock_monotonic());
}

void capture_finish(struct capture *capture)
{
    struct member *member;

    DL_FOREACH (capture->members, member) {
        if (member->collected)
            member_end(member, capture->token[0] != '\0');
    }
    capture->duration = capture_duration(capture);
    capture->state = CAPTURE_STOPPED;
    capture->recorder = NULL;
}
