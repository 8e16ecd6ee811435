#include "daemon/policy/capture.h"

#include "protocol/base/clock.h"
#include "protocol/base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

enum {
    MEMBERS_MOST = 16384 /* of each tenant; retention bounds a standing capture instead */
};

struct capture *capture_create(const char *name, struct caller owner)
{
    struct capture *capture = must_calloc(1, sizeof(*capture));

    capture->name = must_strdup(name);
    capture->owner = owner;
    capture->terms.tier = TIER_NOT_GIVEN;
    capture->wall_start = clock_wall();
    capture->start = clock_monotonic();
    return capture;
}

void capture_configure(struct capture *capture, const struct request *request,
                       const struct terms *terms, const struct tags *tags)
{
    capture->named = request_name_is_chosen(request->name);
    capture->launched = request->token.size > 0;
    capture->token = must_asprintf("%.*s", (int)request->token.size, request->token.data);
    capture->terms = *terms;
    capture->tags = *tags;
    capture->replayed = request->replayed_start != 0;
    capture->selector = request->selector;
    capture->limit = (int64_t)request->duration_ms * MILLISECOND;
    if (capture->replayed)
        capture->wall_start = request->replayed_start;
    capture->duration = request->replayed_duration;
    capture->start += (int64_t)request->delay_ms * MILLISECOND;
}

void capture_destroy(struct capture *capture)
{
    struct member *member;
    struct member *next;

    DL_FOREACH_SAFE (capture->members, member, next)
        member_destroy(member);
    state_dir_discard(capture->dir, (struct file_name){FILE_CAPTURE, capture->id}, false);
    ledger_release(&capture->member_counts);
    gaps_release(&capture->gaps);
    free(capture->exclusions.selectors);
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

bool capture_is_visible(const struct capture *capture, struct caller caller)
{
    return capture->standing || caller_reaches(caller, capture->owner.uid);
}

bool capture_shows(const struct capture *capture, struct caller caller, int64_t uid)
{
    return capture_is_visible(capture, caller) &&
           (uid == EVERY_UID || caller_reaches(caller, (uint32_t)uid));
}

static bool fits(const struct selector *selector, const struct identity *identity)
{
    return selector_matches(selector, identity->pid, identity->tenant.uid, identity->comm,
                            identity->cgroups);
}

/* A pid that is only claimed counts only under the claimant's uid. */
static bool trusts_pid(const struct capture *capture, const struct identity *identity)
{
    return identity->local || capture->selector.by_uid ||
           (identity->tenant.realm == 0 && caller_is(capture->owner, identity->tenant.uid));
}

static bool excludes(const struct exclusions *exclusions, const struct identity *identity)
{
    for (size_t i = 0; i < exclusions->count; i++) {
        if (fits(&exclusions->selectors[i], identity))
            return true;
    }
    return clock_read(CLOCK_BOOTTIME) - identity->born <
           (int64_t)exclusions->age_least_ms * MILLISECOND;
}

bool capture_selects(const struct capture *capture, const struct process *process)
{
    const struct identity *identity = &process->identity;

    if (!caller_reaches(capture->owner, identity->tenant.uid))
        return false;
    if (capture->launched)
        return capture->token && process->token && !strcmp(capture->token, process->token);
    return !process->replayed && fits(&capture->selector, identity) &&
           (capture->selector.pid_count == 0 || trusts_pid(capture, identity)) &&
           !(capture->standing && excludes(&capture->exclusions, identity));
}

struct member *capture_add(struct capture *capture, struct process *process)
{
    if (!capture->standing &&
        ledger_get(&capture->member_counts, process->identity.tenant) >= MEMBERS_MOST) {
        capture->turned_away++;
        return NULL;
    }
    return member_create(capture, process, tags_copy(&capture->tags));
}

void capture_finish(struct capture *capture)
{
    struct member *member;

    DL_FOREACH (capture->members, member) {
        if (member->collected && member_is_open(member))
            member->counters[COUNTER_OUTLIVED_RUN] = capture->launched && !capture->expired;
        member_end(member);
    }
    capture->duration = capture_duration(capture);
    capture->wall_stop = clock_wall();
    capture->state = CAPTURE_STOPPED;
    capture->recorder = NULL;
}
