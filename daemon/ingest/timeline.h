/* The recent windows of one serialized process, and what they prove about an execution. */
#ifndef PCSAMP_DAEMON_INGEST_TIMELINE_H
#define PCSAMP_DAEMON_INGEST_TIMELINE_H

#include "daemon/model/rows.h"
#include "protocol/health/counter.h"
#include "protocol/protocol.h"

struct spans {
    struct time_span *items; /* by start */
    size_t count;
    size_t room;
};

/* A zeroed struct is empty. */
struct timeline {
    struct spans quiet;
    struct spans bursts;
    bool any;
    bool burst_open;
    int64_t burst_start;
    int64_t horizon; /* the latest end of a window */
    uint64_t gaps;   /* how often messages have gone missing; add to it freely */
};

void timeline_add(struct timeline *timeline, enum window_kind kind, int64_t start, int64_t end);
/* With SERIALIZED_UNKNOWN, `cause` is the counter that says why. */
enum serialized timeline_judge(const struct timeline *timeline, int64_t start, int64_t end,
                               enum counter *cause);
void timeline_release(struct timeline *timeline);

#endif
