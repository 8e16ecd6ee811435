/* Spans of a capture whose data is missing, where no slice is left to record that. */
#ifndef PCSAMP_DAEMON_POLICY_GAPS_H
#define PCSAMP_DAEMON_POLICY_GAPS_H

#include "daemon/model/slice.h"

#define EVERY_UID (-1)

/* These numbers are in the state directory. */
enum gap_kind {
    GAP_PAUSED = 0,  /* no daemon ran the capture */
    GAP_KILLED = 1,  /* likewise, and the last daemon lost its open slices */
    GAP_EXPIRED = 2, /* a standing capture's data passed max-age */
    GAP_EVICTED = 3, /* whole processes were deleted to meet a limit */
    GAP_DAMAGED = 4, /* files were damaged, and whose they were is unknown */
    GAP_REFUSED = 5, /* connections were turned away */
    GAP_KINDS
};

struct gap {
    enum gap_kind kind;
    int64_t uid;        /* whose data, or EVERY_UID */
    int64_t start, end; /* on the wall clock */
    uint64_t count;     /* of slices, files or connections */
    struct amounts lost;
};

/* A zeroed struct is empty. */
struct gaps {
    struct gap *items;
    size_t count, room;
};

/* Adds a gap. Those of one kind and user are merged if they are close, or too many. */
void gaps_add(struct gaps *gaps, struct gap gap);
/* Of those that ended by `horizon`, leaves one of the kind GAP_EXPIRED for each user. */
void gaps_expire(struct gaps *gaps, int64_t horizon);
/* The time from `since` to `until` that lies in no gap. Sorts the gaps. */
int64_t gaps_leave(struct gaps *gaps, int64_t since, int64_t until);
/* Adds a gap without merging. */
void gaps_append(struct gaps *gaps, struct gap gap);
void gaps_release(struct gaps *gaps);

#endif
