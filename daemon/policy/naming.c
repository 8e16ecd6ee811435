#include "daemon/policy/naming.h"

#include "protocol/base/memory.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <utlist.h>

/* The prefixes of generated names. A number follows. */
static const char RUN_STEM[] = "run-", CAPTURE_STEM[] = "capture-", REPLAY_STEM[] = "replay-";

static bool is_own(const struct capture *capture, struct caller caller)
{
    return !capture->standing && caller_is(caller, capture->owner.uid);
}

/* An empty name fits all. */
static struct capture *latest(const struct registry *registry, const struct caller *owner,
                              struct span name, bool prefer_running)
{
    struct capture *found = NULL;
    struct capture *capture;

    DL_FOREACH (registry->captures, capture) {
        if ((owner ? is_own(capture, *owner) : capture->standing) &&
            (name.size == 0 || span_equals(name, capture->name)) &&
            (!prefer_running || !found || !capture_is_open(found) || capture_is_open(capture)))
            found = capture;
    }
    return found;
}

struct capture *naming_find_standing(const struct registry *registry, struct span name)
{
    return latest(registry, NULL, name, true);
}

static struct capture *within_sight(const struct registry *registry, struct caller caller,
                                    struct span name, bool prefer_running)
{
    struct capture *own = latest(registry, &caller, name, prefer_running);

    return own ? own : naming_find_standing(registry, name);
}

/* Renames a capture to NAME.N, so that it can still be dumped after its name is reused. */
static void step_aside(const struct registry *registry, struct caller caller,
                       struct capture *capture)
{
    char name[CAPTURE_NAME_SIZE];
    unsigned number = 0;

    do
        snprintf(name, sizeof(name), "%.56s.%u", capture->name, ++number);
    while (within_sight(registry, caller, span_of(name), false));
    free(capture->name);
    capture->name = must_strdup(name);
}

int naming_choose(struct registry *registry, struct caller caller, const struct request *request,
                  char name[static CAPTURE_NAME_SIZE], struct error *error)
{
    const char *stem = request->replayed_start ? REPLAY_STEM
                       : request->token.size   ? RUN_STEM
                                               : CAPTURE_STEM;
    struct capture *namesake = within_sight(registry, caller, request->name, false);

    span_copy(request->name, name, CAPTURE_NAME_SIZE);
    if (name[0] && namesake && namesake->state != CAPTURE_STOPPED)
        return error_set(error, -EEXIST, "capture %s is running; %schoose another name", name,
                         namesake->standing ? "" : "stop it, or ");
    if (name[0] && namesake && !namesake->standing)
        step_aside(registry, caller, namesake);
    while (request->name.size == 0 &&
           (!name[0] || within_sight(registry, caller, span_of(name), false)))
        snprintf(name, CAPTURE_NAME_SIZE, "%s%" PRIu64, stem, ++registry->captures_started);
    return 0;
}

bool naming_looks_chosen(const char *name)
{
    static const char *const stems[] = {RUN_STEM, CAPTURE_STEM, REPLAY_STEM};

    for (size_t i = 0; i < COUNT_OF(stems); i++) {
        const char *number = text_begins(name, stems[i]) ? name + strlen(stems[i]) : "";

        if (number[0] && !number[strspn(number, "0123456789")])
            return false;
    }
    return request_name_is_chosen(span_of(name));
}

static int64_t overlap(const struct capture *capture, int64_t since, int64_t until)
{
    int64_t end = capture->state == CAPTURE_STOPPED ? capture->wall_stop : INT64_MAX;

    return capture->replayed ? 0 : MAX(0, MIN(end, until) - MAX(capture->wall_start, since));
}

struct capture *naming_for_span(const struct registry *registry, struct capture *own, int64_t since,
                                int64_t until)
{
    struct capture *standing = naming_find_standing(registry, span_of(NULL));

    return standing && overlap(own, since, until) < overlap(standing, since, until) / 2 ? standing
                                                                                        : own;
}

/* Another user's, if only one of them has the name. */
static struct capture *find_foreign(const struct registry *registry, struct span name,
                                    struct error *error)
{
    struct capture *found = NULL;
    struct capture *capture;

    DL_FOREACH (registry->captures, capture) {
        if (!span_equals(name, capture->name))
            continue;
        if (found && found->owner.uid != capture->owner.uid) {
            error_format(error, "several users have a capture of that name; write %u/%s or %u/%s",
                         found->owner.uid, found->name, capture->owner.uid, capture->name);
            return NULL;
        }
        found = capture;
    }
    return found;
}

/* Replaces the error, if the name was that of a capture that has gone. */
static void tell_if_forgotten(const struct registry *registry, struct caller caller,
                              struct span name, struct error *error)
{
    const struct forgotten *forgotten = forgotten_find(registry->forgotten, caller, name);

    if (forgotten)
        forgotten_explain(forgotten, error);
}

struct capture *naming_find(const struct registry *registry, struct caller caller, struct span name,
                            bool prefer_running, struct error *error)
{
    char shown[80];
    uint64_t uid;

    if (name.size == 0) {
        error_format(error, "there is no capture yet%s; begin one with pcsampctl start or run",
                     caller.reaches_all && registry->captures ? " of your own" : "");
        tell_if_forgotten(registry, (struct caller){.uid = caller.uid}, name, error);
        return within_sight(registry, caller, name, prefer_running);
    }
    error_format(error, "there is no capture named \"%s\"; pcsampctl status lists them",
                 text_escape_into(shown, sizeof(shown), name));
    if (memchr(name.data, '/', name.size)) {
        if (!span_number(span_split(&name, "/"), 0, UINT32_MAX, &uid) || name.size == 0 ||
            !caller_reaches(caller, (uint32_t)uid))
            return NULL;

        struct caller owner = {.uid = (uint32_t)uid};
        tell_if_forgotten(registry, owner, name, error);
        return latest(registry, &owner, name, false);
    }
    tell_if_forgotten(registry, caller, name, error);

    struct capture *found = within_sight(registry, caller, name, false);
    return found || !caller.reaches_all ? found : find_foreign(registry, name, error);
}
