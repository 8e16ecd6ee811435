#include "daemon/policy/capture.h"

#include "protocol/base/clock.h"
#include "protocol/base/map.h"
#include "protocol/base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <utlist.h>

enum {
    MEMBERSHIPS_MAX = 16384 /* of each tenant; retention bounds a standing capture instead */
};

static uint64_t digest_of(struct span token)
{
    return token.size > 0 ? XXH3_64bits(token.data, token.size) | 1 : 0;
}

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
    capture->token_digest = digest_of(request->token);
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
    struct membership *membership;
    struct membership *next;

    DL_FOREACH_SAFE (capture->memberships, membership, next)
        capture_remove(membership);
    state_dir_discard(capture->dir, (struct file_name){FILE_CAPTURE, capture->id}, false);
    ledger_release(&capture->membership_counts);
    gaps_release(&capture->gaps);
    free(capture->exclusions.selectors);
    tags_release(&capture->tags);
    free(capture->notice);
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
    if (capture->state != CAPTURE_RUNNING)
        return INT64_MAX;

    int64_t end = capture->limit ? capture->start + capture->limit : INT64_MAX;
    return capture->orphaned ? MIN(end, capture->client_due) : end;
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

/* A pid that the kernel has not confirmed could be forged, so it counts only for that user. */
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
           (int64_t)exclusions->age_min_ms * MILLISECOND;
}

bool capture_has_token(const struct capture *capture, struct span token)
{
    return token.size > 0 && capture->token_digest == digest_of(token);
}

bool capture_selects(const struct capture *capture, const struct process *process)
{
    const struct identity *identity = &process->identity;

    if (!caller_reaches(capture->owner, identity->tenant.uid))
        return false;
    if (capture->launched)
        return capture_has_token(capture, span_of(process->token));
    return !process->replayed && fits(&capture->selector, identity) &&
           (capture->selector.pid_count == 0 || trusts_pid(capture, identity)) &&
           !(capture->standing && excludes(&capture->exclusions, identity));
}

struct membership *capture_insert(struct capture *capture, struct process *process,
                                  struct tags tags)
{
    struct membership *membership = membership_create(capture, process, tags);

    DL_APPEND(capture->memberships, membership);
    ledger_add(&capture->membership_counts, process->identity.tenant, 1);
    return membership;
}

void capture_remove(struct membership *membership)
{
    ledger_subtract(&membership->capture->membership_counts, membership->process->identity.tenant,
                    1);
    DL_DELETE(membership->capture->memberships, membership);
    membership_destroy(membership);
}

struct membership *capture_add(struct capture *capture, struct process *process)
{
    if (!capture->standing &&
        ledger_get(&capture->membership_counts, process->identity.tenant) >= MEMBERSHIPS_MAX) {
        capture->turned_away++;
        return NULL;
    }
    return capture_insert(capture, process, tags_copy(&capture->tags));
}

void capture_reopen(struct capture *capture, int64_t now)
{
    int64_t end = capture->limit ? capture->wall_start + capture->limit : INT64_MAX;
    int64_t until = MAX(capture->wall_stop, MIN(end, now));

    gaps_add(&capture->gaps,
             (struct gap){GAP_PAUSED, EVERY_UID, capture->wall_stop, until, .count = 1});
    capture->wall_stop = until;
    capture->duration = until - capture->wall_start;
    if (end <= now)
        return;
    capture->state = CAPTURE_RUNNING;
    capture->saved_as_stopped = capture->expired = false;
    capture->start = clock_monotonic() - capture->duration;
}

void capture_finish(struct capture *capture)
{
    struct membership *membership;

    DL_FOREACH (capture->memberships, membership) {
        if (membership->collected && membership_is_open(membership))
            membership->counters[COUNTER_OUTLIVED_RUN] = capture->launched && !capture->expired;
        membership_end(membership);
    }
    capture->duration = capture_duration(capture);
    capture->wall_stop = clock_wall();
    capture->stop = clock_monotonic();
    capture->state = CAPTURE_STOPPED;
    capture->recorder = NULL;
}
