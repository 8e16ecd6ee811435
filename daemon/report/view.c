#include "daemon/report/view.h"

#include "protocol/base/clock.h"
#include "protocol/base/timestamp.h"

#include <errno.h>
#include <sys/param.h>

void view_follow_horizon(struct view *view, int64_t horizon)
{
    if (!view->since_given && view->capture->standing)
        view->since = horizon;
}

int64_t view_start(const struct view *view)
{
    return view->since_given ? view->since : MAX(view->since, view->capture->wall_start);
}

int view_choose(struct view *view, const struct query *query, int64_t horizon, struct error *error)
{
    const struct capture *capture = view->capture;
    bool asked = query->since || query->until;
    char since[TIMESTAMP_TEXT_SIZE];
    char until[TIMESTAMP_TEXT_SIZE];

    view->chosen = asked || capture->standing;
    view->since_given = query->since != 0;
    view->since = query->since;
    view_follow_horizon(view, horizon);
    view->until = query->until ? query->until : INT64_MAX;
    if (asked && capture->replayed)
        return error_set(error, -EINVAL,
                         "a replay has no times of its own; leave out --since and --until");

    int64_t end = MIN(view->until, clock_wall());
    if (asked && view_start(view) >= end)
        return error_set(error, -EINVAL,
                         "the span would begin at %s and end at %s; give a --since that is earlier "
                         "than --until and than now, as in --since 9h --until 7h",
                         timestamp_format(since, view_start(view)), timestamp_format(until, end));
    return 0;
}

bool view_overlaps(const struct view *view, int64_t start, int64_t end)
{
    return !view->chosen || (start < view->until && (end > view->since || start >= view->since));
}

/* After the clock was set back, a membership's data may lie outside its own times. */
static bool strays_into(const struct view *view, const struct membership *membership)
{
    const struct history *history = &membership->process->history;

    if (!history->disordered)
        return false;
    for (size_t i = 0; i < history->count; i++) {
        const struct slice *slice = history->slices[i];

        if (membership_owns(membership, slice) && view_overlaps(view, slice->start, slice->end))
            return true;
    }
    return membership_is_open(membership);
}

bool view_includes(const struct view *view, const struct membership *membership)
{
    return capture_shows(view->capture, view->caller, membership->process->identity.tenant.uid) &&
           (view_overlaps(view, membership->began, membership->ended) ||
            strays_into(view, membership));
}
