#include "daemon/policy/registry.h"

#include "daemon/ingest/reconnect.h"
#include "daemon/policy/naming.h"
#include "protocol/base/clock.h"

#include <utlist.h>

enum {
    RUNNING_MOST = 1024 /* of each user */
};

/* Of the captures that want the process: an explicit one if there is any; or NULL. */
static const struct capture *holder_of(const struct process *process)
{
    const struct capture *holder = NULL;

    EACH_PLACE (process, member) {
        if (member->wanted && (!holder || holder->standing))
            holder = member->capture;
    }
    return holder;
}

static struct member *open_member(const struct capture *capture, const struct process *process)
{
    EACH_PLACE (process, member) {
        if (member->capture == capture && member_is_open(member))
            return member;
    }
    return NULL;
}

static int decide(const struct registry *registry, const struct capture *capture,
                  const struct process *process, struct settings *settings, struct error *error)
{
    return policy_decide(&registry->policy, &capture->terms, process->tier_variable, settings,
                         error);
}

static bool would_differ(const struct registry *registry, const struct capture *capture,
                         const struct process *process)
{
    struct settings settings;
    struct error unused;

    decide(registry, capture, process, &settings, &unused);
    return !settings_equal(&settings, &process->settings);
}

static void leave_out(struct member *member, const struct capture *holder)
{
    bool named = capture_is_visible(holder, member->capture->owner) &&
                 (!member->capture->standing || holder->standing);
    char text[SETTINGS_TEXT_SIZE];
    struct error reason;

    member->gave_way = member->capture->standing && !holder->standing;
    error_format(&reason, "%s%s holds it with other settings (%s)",
                 named ? "capture " : "an administrator's capture", named ? holder->name : "",
                 settings_describe(&member->process->settings, text));
    if (!member->gave_way)
        member_refuse(member, COUNTER_LEFT_OUT, reason.text);
}

static void admit(struct registry *registry, struct member *member)
{
    struct process *process = member->process;
    const struct capture *holder = holder_of(process);
    struct settings settings;
    struct error error;
    int result = decide(registry, member->capture, process, &settings, &error);

    if (holder && !settings_equal(&settings, &process->settings)) {
        leave_out(member, holder);
        return;
    }
    if ((!holder && process->greeted && !process->attaches_late) ||
        (settings.duty.cycle_ms && process->minor == 0)) {
        member_refuse(member, COUNTER_ALREADY_RUNNING, NULL);
        return;
    }
    if (result < 0)
        member_refuse(member, COUNTER_TIER_REFUSED, error.text);
    if (!holder)
        process_begin_anew(process);
    member_begin(member, &settings);
    if (!holder)
        registry->instruct(process, &settings);
}

/* Once no capture wants the process, its members end with its last data. */
static void let_go(struct registry *registry, struct member *member)
{
    if (!member_unwant(member))
        return;
    member->process->owed_offers = true;
    registry->instruct(member->process, NULL);
    registry->recall(member->process);
}

static void offer(struct registry *registry, struct capture *capture, struct process *process)
{
    if (capture->state != CAPTURE_RUNNING || !process->producer || open_member(capture, process) ||
        !capture_selects(capture, process))
        return;

    const struct capture *holder = holder_of(process);
    if (holder && holder->standing && !capture->standing && process->attaches_late &&
        would_differ(registry, capture, process)) {
        EACH_PLACE (process, member)
            let_go(registry, member);
    }
    /* Its last data for a capture that has let go of it is still on its way. */
    if (process->wanted_by == 0 && process->kept_by > 0) {
        process->owed_offers = true;
        return;
    }

    struct member *member = capture_add(capture, process);
    if (!member)
        return;
    admit(registry, member);
    registry->charge(process);
}

static struct capture *launcher_of(const struct registry *registry, const struct process *process)
{
    struct capture *launcher = NULL;
    struct capture *capture;

    DL_FOREACH (registry->captures, capture) {
        if (capture_is_open(capture) && capture->launched && capture_selects(capture, process))
            launcher = capture;
    }
    return launcher;
}

static void offer_to_some(struct registry *registry, struct process *process, bool standing)
{
    struct capture *capture;

    DL_FOREACH (registry->captures, capture) {
        if (capture->standing == standing)
            offer(registry, capture, process);
    }
}

/* The first to get it sets its tier. */
static void offer_to_all(struct registry *registry, struct process *process)
{
    struct capture *launcher = launcher_of(registry, process);

    if (launcher)
        offer(registry, launcher, process);
    offer_to_some(registry, process, false);
    offer_to_some(registry, process, true);
}

/* Standing captures that had to wait get the process as soon as it is free. */
static void offer_if_free(struct registry *registry, struct process *process)
{
    if (!process->producer || process->kept_by > 0)
        return;
    EACH_PLACE (process, member) {
        if (member->capture->standing && member_is_open(member) &&
            member->refusal != COUNTER_ALREADY_RUNNING) {
            member_end(member);
            process->owed_offers = true;
        }
    }
    if (process->owed_offers) {
        process->owed_offers = false;
        offer_to_all(registry, process);
    }
}

static size_t count_open(const struct registry *registry, uint32_t uid)
{
    const struct capture *capture;
    size_t count = 0;

    DL_FOREACH (registry->captures, capture)
        count += capture->state != CAPTURE_STOPPED && capture->owner.uid == uid;
    return count;
}

static void offer_every_process(struct registry *registry, struct capture *capture)
{
    struct process *process;

    DL_FOREACH (registry->processes, process)
        offer(registry, capture, process);
}

/* NULL if this daemon has not inherited the capture. */
static struct capture *resume(struct registry *registry, struct caller caller, struct span token)
{
    struct capture *capture;

    DL_FOREACH (registry->captures, capture) {
        if (capture->owner.uid == caller.uid && capture_has_token(capture, token))
            break;
    }
    if (!capture || !capture->orphaned)
        return capture;
    capture->orphaned = false;
    if (capture->state == CAPTURE_STOPPING)
        registry_finish(registry, capture);
    if (capture->state == CAPTURE_STOPPED)
        capture_reopen(capture, clock_wall());
    offer_every_process(registry, capture);
    return capture;
}

/* In place of one that went with an earlier daemon: all of its time so far is a gap. */
static void begin_late(struct registry *registry, struct capture *capture, uint64_t late_ms)
{
    int64_t now = clock_wall();

    capture->state = CAPTURE_STOPPED;
    capture->wall_start = capture->wall_stop = now - (int64_t)late_ms * MILLISECOND;
    capture_reopen(capture, now);
    offer_every_process(registry, capture);
}

struct capture *registry_start(struct registry *registry, struct caller caller,
                               const struct request *request, struct error *error)
{
    char name[CAPTURE_NAME_SIZE];
    struct terms terms;
    struct tags tags;
    struct capture *capture =
        request->resumed_after_ms ? resume(registry, caller, request->token) : NULL;

    if (capture)
        return capture;
    if (count_open(registry, caller.uid) >= RUNNING_MOST) {
        error_format(error, "%d captures are running, which is the limit; stop one", RUNNING_MOST);
        return NULL;
    }
    if (request->selector.by_uid && !caller_reaches(caller, request->selector.uid)) {
        error_format(error, "only root and the daemon's admin group can capture another user's "
                            "processes; leave out --uid");
        return NULL;
    }
    if (policy_admit(&registry->policy, request, &terms, &tags, error) < 0)
        return NULL;
    if (naming_choose(registry, caller, request, name, error) < 0) {
        tags_release(&tags);
        return NULL;
    }

    capture = capture_create(name, caller);
    capture_configure(capture, request, &terms, &tags);
    DL_APPEND(registry->captures, capture);
    if (request->resumed_after_ms && !capture->replayed)
        begin_late(registry, capture, request->resumed_after_ms);
    else if (request->delay_ms == 0)
        registry_begin(registry, capture);
    return capture;
}

void registry_begin(struct registry *registry, struct capture *capture)
{
    capture->state = CAPTURE_RUNNING;
    if (!capture->replayed)
        capture->wall_start = clock_wall();
    offer_every_process(registry, capture);
}

bool registry_is_attaching(const struct registry *registry, const struct capture *capture)
{
    const struct process *process;

    DL_FOREACH (registry->processes, process) {
        const struct member *member = open_member(capture, process);

        if (member ? member->collected && process_is_attaching(process)
                   : process->owed_offers && capture_selects(capture, process))
            return true;
    }
    return false;
}

void registry_finish(struct registry *registry, struct capture *capture)
{
    struct member *member;

    capture_finish(capture);
    DL_FOREACH (capture->members, member)
        offer_if_free(registry, member->process);
}

void registry_stop(struct registry *registry, struct capture *capture)
{
    struct member *member;

    capture->state = CAPTURE_STOPPING;
    DL_FOREACH (capture->members, member) {
        if (member_unwant(member))
            registry->instruct(member->process, NULL);
    }
}

struct capture *registry_greet(struct registry *registry, struct process *process)
{
    struct capture *launcher = launcher_of(registry, process);

    reconnect_detect(process);
    process->replayed = launcher && launcher->replayed;
    offer_to_all(registry, process);
    if (process->wanted_by == 0)
        registry->instruct(process, NULL);
    process->greeted = true;
    return launcher;
}

/* A flush that was overdue has come since, or the last slice says that it has not. */
static void end_settled(struct member *member)
{
    if (member_is_open(member))
        member->counters[COUNTER_NOT_FLUSHED] = 0;
    member_end(member);
}

static void end_unwanted(struct process *process)
{
    EACH_PLACE (process, member) {
        if (member->collected && !member->wanted && member->capture->state == CAPTURE_RUNNING)
            end_settled(member);
    }
}

void registry_recalled(struct registry *registry, struct process *process)
{
    end_unwanted(process);
    offer_if_free(registry, process);
}

void registry_part(struct process *process)
{
    process->producer = NULL;
    process->owed_offers = false;
    EACH_PLACE (process, member)
        end_settled(member);
    process->ended = clock_wall();
}

void registry_note_refusal(struct registry *registry, uint32_t uid)
{
    int64_t now = clock_wall();
    struct capture *capture;

    DL_FOREACH (registry->captures, capture) {
        /* Which capture a token was meant for is not known. */
        bool concerned = capture->launched
                             ? capture->owner.uid == uid
                             : caller_reaches(capture->owner, uid) &&
                                   (!capture->selector.by_uid || capture->selector.uid == uid);

        if (capture->state == CAPTURE_RUNNING && concerned)
            gaps_add(&capture->gaps, (struct gap){GAP_REFUSED, uid, now, now, .count = 1});
    }
}

static bool is_outdated(const struct registry *registry, const struct member *member)
{
    const struct capture *capture = member->capture;

    if (!member_is_open(member) || capture->state != CAPTURE_RUNNING)
        return false;
    if (!capture_selects(capture, member->process) || !tags_equal(&member->tags, &capture->tags))
        return true;
    if (member->collected)
        return would_differ(registry, capture, member->process);
    return capture->standing && member->refusal != COUNTER_ALREADY_RUNNING &&
           !would_differ(registry, capture, member->process);
}

void registry_review(struct registry *registry)
{
    struct process *process;

    DL_FOREACH (registry->processes, process) {
        EACH_PLACE (process, member) {
            if (!is_outdated(registry, member))
                continue;
            if (member->collected)
                let_go(registry, member);
            else
                member_end(member);
        }
        if (process->wanted_by > 0)
            end_unwanted(process);
        offer_to_all(registry, process);
    }
}

void registry_cut(struct registry *registry)
{
    struct process *process;
    struct capture *capture;

    registry->cut_at = clock_wall();
    DL_FOREACH (registry->captures, capture) {
        /* The clock has been set back. */
        if (capture->state == CAPTURE_RUNNING && !capture->replayed &&
            capture->wall_start > registry->cut_at)
            capture->wall_start = registry->cut_at;
    }
    DL_FOREACH (registry->processes, process) {
        if (!process->producer)
            continue;
        history_cut(&process->history, registry->cut_at);
        offer_to_some(registry, process, true);
    }
}

void registry_release(struct registry *registry)
{
    struct capture *capture;
    struct capture *next;

    DL_FOREACH_SAFE (registry->captures, capture, next)
        capture_destroy(capture);
    registry->captures = NULL;
    forgotten_release(&registry->forgotten);
}
