/* One process's data: an open slice that takes additions, and the sealed ones before it. */
#ifndef PCSAMP_DAEMON_MODEL_HISTORY_H
#define PCSAMP_DAEMON_MODEL_HISTORY_H

#include "daemon/model/pinned_cuts.h"
#include "daemon/model/row_table.h"

/* A zeroed struct is empty. */
struct history {
    uint64_t epoch;  /* moves on whenever a capture takes or leaves the process */
    bool changed;    /* the process has something new for the state directory */
    bool disordered; /* the wall clock was set back, so its times do not rise */

    /* The open slice. */
    int64_t opened;
    struct row_table open_rows;
    uint64_t counters[COUNTER_COUNT]; /* add to them freely */
    struct amounts pending;           /* the join keeps it up to date */

    struct slice **slices; /* in the order in which they were sealed */
    size_t count;
    size_t room;
};

void history_add(struct history *history, const struct row *row);
/* Seals the open slice. `now` is on the wall clock. */
void history_cut(struct history *history, int64_t now);
/* Cuts, and returns the epoch that begins. */
uint64_t history_next_epoch(struct history *history, int64_t now);

/* These two take a hold over. `slice` may be NULL in the second. */
void history_append(struct history *history, struct slice *slice);
void history_replace(struct history *history, size_t first, size_t count, struct slice *slice);
/* Whether the slice at `index` may be added up with the next. `uid` is the process's. */
bool history_continues(const struct history *history, size_t index, const struct pinned_cut *pins,
                       uint32_t uid);
/* For slices that are all in memory: adds up old ones, so that their number stays small. */
void history_compact(struct history *history, const struct pinned_cut *pins, uint32_t uid);

/* The memory of the open slice and of the list of the others, without their rows. */
size_t history_footprint(const struct history *history);
void history_release(struct history *history);

#endif
