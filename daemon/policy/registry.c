#include "daemon/policy/registry.h"

#include "protocol/base/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <utlist.h>

enum {
    RUNNING_MOST = 1024,
    STOPPED_KEPT = 32,
};

static const char *holder_of(const struct process *process)
{
    const struct member *member;

    DL_FOREACH2 (process->members, member, next_of_process) {
        if (member->capture->state == CAPTURE_RUNNING && member->collected)
            return member->capture->name;
    }
    return "";
}

static struct member *member_in(const struct capture *capture, const struct process *process)
{
    struct member *member;

    LL_SEARCH_SCALAR2(process->members, member, capture, capture, next_of_process);
    return member;
}

static void admit(struct registry *registry, struct member *member)
{
    struct process *process = member->process;
    struct settings settings;
    struct error error;
    char text[SETTINGS_TEXT_SIZE];
    int result = policy_decide(&registry->policy, &member->capture->terms, process->tier_variable,
                               &settings, &error);
    bool idle = process->wanted_by == 0;

    if (!idle && !settings_equal(&settings, &process->settings)) {
        error_format(&error, "capture %s holds it with other settings (%s)", holder_of(process),
                     settings_describe(&process->settings, text));
        member_refuse(member, COUNTER_LEFT_OUT, error.text);
        return;
    }
    if ((idle && process->greeted && !process->attaches_late) ||
        (settings.duty.cycle_ms && process->minor == 0)) {
        member_refuse(member, COUNTER_ALREADY_RUNNING, NULL);
        return;
    }
    if (result < 0)
        member_refuse(member, COUNTER_TIER_REFUSED, error.text);
    if (idle)
        process_begin_anew(process);
    member_begin(member, &settings);
    if (idle)
        registry->instruct(process, &settings);
}

static void offer(struct registry *registry, struct capture *capture, struct process *process)
{
    if (capture->state != CAPTURE_RUNNING || !process->producer ||
        !capture_selects(capture, process) || member_in(capture, process))
        return;
    /* Its last data for a capture that is stopping is still on its way. */
    if (process->wanted_by == 0 && process->kept_by > 0) {
        process->owed_offers = true;
        return;
    }
    struct member *member = capture_add(capture, process);
    if (member)
        admit(registry, member);
}

/* The capture that launched the process comes first, and so sets its tier. Returns that one, if
 * any. */
static struct capture *offer_to_all(struct registry *registry, struct process *process)
{
    struct capture *launcher = NULL;
    struct capture *capture;

    DL_FOREACH (registry->captures, capture) {
        if (capture_is_open(capture) && capture->token[0] && capture_selects(capture, process))
            launcher = capture;
    }
    if (launcher)
        offer(registry, launcher, process);
    DL_FOREACH (registry->captures, capture) {
        if (capture != launcher)
            offer(registry, capture, process);
    }
    return launcher;
}

static struct capture *latest_named(const struct registry *registry, struct span name)
{
    struct capture *found = NULL;
    struct capture *capture;

    DL_FOREACH (registry->captures, capture) {
        if (span_equals(name, capture->name))
            found = capture;
    }
    return found;
}

static size_t count_captures(const struct registry *registry, bool stopped)
{
    const struct capture *capture;
    size_t count = 0;

    DL_FOREACH (registry->captures, capture)
        count += (capture->state == CAPTURE_STOPPED) == stopped;
    return count;
}

static void choose_name(struct registry *registry, const struct request *request, char *name,
                        size_t capacity)
{
    const char *stem = request->replayed_start ? "replay" : request->token.size ? "run" : "capture";

    span_copy(request->name, name, capacity);
    while (request->name.size == 0 && (!name[0] || latest_named(registry, span_of(name))))
        snprintf(name, capacity, "%s-%" PRIu64, stem, ++registry->captures_started);
}

struct capture *registry_start(struct registry *registry, const struct request *request,
                               struct error *error)
{
    const struct capture *namesake = latest_named(registry, request->name);
    struct terms terms;
    struct tags tags;
    char name[128];

    if (namesake && namesake->state != CAPTURE_STOPPED) {
        error_format(error, "capture %s is running; stop it, or choose another name",
                     namesake->name);
        return NULL;
    }
    if (count_captures(registry, false) == RUNNING_MOST) {
        error_format(error, "%d captures are running, which is the limit; stop one", RUNNING_MOST);
        return NULL;
    }
    if (policy_admit(&registry->policy, request, &terms, &tags, error) < 0)
        return NULL;

    choose_name(registry, request, name, sizeof(name));
    struct capture *capture = capture_create(name, request, &terms, &tags);
    DL_APPEND(registry->captures, capture);
    if (request->delay_ms == 0)
        registry_begin(registry, capture);
    return capture;
}

void registry_begin(struct registry *registry, struct capture *capture)
{
    struct process *process;

    capture->state = CAPTURE_RUNNING;
    if (!capture->replayed)
        capture->wall_start = clock_wall();
    DL_FOREACH (registry->processes, process)
        offer(registry, capture, process);
}

bool registry_is_attaching(const struct registry *registry, const struct capture *capture)
{
    const struct process *process;

    DL_FOREACH (registry->processes, process) {
        const struct member *member = member_in(capture, process);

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
    DL_FOREACH (capture->members, member) {
        if (member->process->owed_offers && member->process->kept_by == 0) {
            member->process->owed_offers = false;
            offer_to_all(registry, member->process);
        }
    }
}

void registry_stop(struct registry *registry, struct capture *capture)
{
    struct member *member;

    capture->state = CAPTURE_STOPPING;
    DL_FOREACH (capture->members, member) {
        if (member->collected && member_unwant(member) && member->process->producer)
            registry->instruct(member->process, NULL);
    }
}

struct capture *registry_find(const struct registry *registry, struct span name,
                              bool prefer_running, struct error *error)
{
    struct capture *found = name.size ? latest_named(registry, name) : NULL;
    struct capture *capture;
    char shown[80];

    if (name.size > 0 && !found)
        error_format(error, "there is no capture named \"%s\"; pcsampctl status lists them",
                     text_escape_into(shown, sizeof(shown), name));
    if (name.size > 0)
        return found;

    DL_FOREACH (registry->captures, capture) {
        if (!prefer_running || !found || !capture_is_open(found) || capture_is_open(capture))
            found = capture;
    }
    if (!found)
        error_format(error, "there is no capture yet; begin one with pcsampctl start or run");
    return found;
}

struct capture *registry_greet(struct registry *registry, struct process *process)
{
    struct capture *launcher = offer_to_all(registry, process);

    if (process->wanted_by == 0)
        registry->instruct(process, NULL);
    process->greeted = true;
    return launcher;
}

size_t registry_history_bytes(const struct registry *registry)
{
    const struct process *process;
    size_t bytes = 0;

    DL_FOREACH (registry->processes, process)
        bytes += history_bytes(&process->history);
    return bytes;
}

static void evict_slices(struct registry *registry)
{
    size_t bytes = registry_history_bytes(registry);

    while (bytes > registry->history_bytes_most && registry->processes) {
        struct process *oldest = registry->processes;
        struct process *process;

        DL_FOREACH (registry->processes, process) {
            if (history_oldest(&process->history) < history_oldest(&oldest->history))
                oldest = process;
        }
        bytes -= history_evict(&oldest->history);
    }
}

static void forget_captures(struct registry *registry)
{
    size_t stopped = count_captures(registry, true);
    struct capture *capture;
    struct capture *next;

    DL_FOREACH_SAFE (registry->captures, capture, next) {
        if (stopped > STOPPED_KEPT && capture->state == CAPTURE_STOPPED && capture->holds == 0) {
            DL_DELETE(registry->captures, capture);
            capture_destroy(capture);
            stopped--;
        }
    }
}

static uint64_t first_epoch_in_use(const struct process *process)
{
    const struct member *member;

    DL_FOREACH2 (process->members, member, next_of_process) {
        if (member->collected)
            return member->first_epoch;
    }
    return UINT64_MAX;
}

void registry_cut(struct registry *registry)
{
    int64_t now = clock_monotonic();
    struct process *process;

    forget_captures(registry);
    DL_FOREACH (registry->processes, process) {
        history_cut(&process->history, now);
        history_forget_before(&process->history, first_epoch_in_use(process));
    }
    evict_slices(registry);
}

void registry_release(struct registry *registry)
{
    struct capture *capture;
    struct capture *next;

    DL_FOREACH_SAFE (registry->captures, capture, next)
        capture_destroy(capture);
    registry->captures = NULL;
}
