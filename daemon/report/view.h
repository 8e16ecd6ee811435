/* The part of a capture that one request is about: the caller's processes, in a span of time. */
#ifndef PCSAMP_DAEMON_REPORT_VIEW_H
#define PCSAMP_DAEMON_REPORT_VIEW_H

#include "daemon/policy/capture.h"
#include "protocol/settings/query.h"

struct view {
    struct capture *capture;
    struct caller caller;
    bool chosen; /* limited to the span; otherwise all slices count */
    bool since_given;
    int64_t since, until; /* on the wall clock; `until` may be INT64_MAX */
};

/* Fills in the span. Refuses with -EINVAL. */
int view_choose(struct view *view, const struct query *query, int64_t horizon, struct error *error);
/* Without --since, begins a standing capture's view at `horizon`, where data expires. */
void view_follow_horizon(struct view *view, int64_t horizon);
/* The start of the span, as reported to the user. */
int64_t view_start(const struct view *view);
bool view_overlaps(const struct view *view, int64_t start, int64_t end);
bool view_includes(const struct view *view, const struct membership *membership);

#endif
