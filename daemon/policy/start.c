#include "daemon/policy/start.h"

#include "daemon/policy/naming.h"
#include "protocol/base/clock.h"

#include <utlist.h>

enum {
    RUNNING_MAX = 1024 /* of each user */
};

static size_t count_open(const struct registry *registry, uint32_t uid)
{
    const struct capture *capture;
    size_t count = 0;

    DL_FOREACH (registry->captures, capture)
        count += capture->state != CAPTURE_STOPPED && capture->owner.uid == uid;
    return count;
}

/* Resumes the capture with this token, after its client lost the connection. NULL if unknown. */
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
    registry_offer_all(registry, capture);
    return capture;
}

/* Replaces a capture that an earlier daemon did not save. Its time so far is a gap. */
static void begin_late(struct registry *registry, struct capture *capture, uint64_t late_ms)
{
    int64_t now = clock_wall();

    capture->state = CAPTURE_STOPPED;
    capture->wall_start = capture->wall_stop = now - (int64_t)late_ms * MILLISECOND;
    capture_reopen(capture, now);
    registry_offer_all(registry, capture);
}

struct capture *start_capture(struct registry *registry, struct caller caller,
                              const struct request *request, struct error *error)
{
    char name[CAPTURE_NAME_SIZE];
    struct terms terms;
    struct tags tags;
    struct capture *capture =
        request->resumed_after_ms ? resume(registry, caller, request->token) : NULL;

    if (capture)
        return capture;
    if (count_open(registry, caller.uid) >= RUNNING_MAX) {
        error_format(error, "%d captures are running, which is the limit; stop one", RUNNING_MAX);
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
