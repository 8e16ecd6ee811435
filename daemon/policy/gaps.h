/* Stretches of a capture in which data is missing, beyond what its slices tell. */
#ifndef PCSAMP_DAEMON_POLICY_GAPS_H
#define PCSAMP_DAEMON_POLICY_GAPS_H

#include "daemon/model/slice.h"

#define EVERY_UID (-1)

/* These numbers are in the state directory. */
enum gap_kind {
    GAP_PAUSED = 0,  /* no daemon ran the capture */
    GAP_KILLED = 1,  /* likewise, and the daemon before had not sealed */
    GAP_EXPIRED = 2, /* all that a standing capture has forgotten for its age */
    GAP_EVICTED = 3, /* whole processes were forgotten */
    GAP_DAMAGED = 4, /* files of unknown owners were */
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

/* Alike gaps are joined where that loses little, or once there are many. */
void gaps_add(struct gaps *gaps, struct gap gap);
/* Of those that ended by `horizon`, leaves one of the kind GAP_EXPIRED for each user. */
void gaps_expire(struct gaps *gaps, int64_t horizon);
/* How much of the time from `since` to `until` lies in none of them. It reorders them. */
int64_t gaps_leave(struct gaps *gaps, int64_t since, int64_t until);
/* Adds one as it is. */
void gaps_append(struct gaps *gaps, struct gap gap);
void gaps_release(struct gaps *gaps);

#endif
