/* One process's data: an open slice that takes additions, and the sealed ones before it. */
#ifndef PCSAMP_HISTORY_H
#define PCSAMP_HISTORY_H

#include "daemon/store/rows.h"
#include "protocol/health/counter.h"

/* Never changes, so any thread may read one that it holds. Only the loop's thread counts holds. */
struct slice {
    unsigned holds;
    uint64_t epoch;
    int64_t sealed; /* monotonic */
    struct row_list rows;
    uint64_t counters[COUNTER_COUNT];
};

/* A zeroed struct is empty. */
struct history {
    uint64_t epoch; /* moves on whenever a capture takes or leaves the process */
    struct open_row *open_rows;
    uint64_t counters[COUNTER_COUNT]; /* the open slice's; add to them freely */
    struct slice **slices;            /* oldest first */
    size_t count;
    size_t room;
};

struct slice *slice_hold(struct slice *slice);
void slice_drop(struct slice *slice);

void history_add(struct history *history, const struct row *row);
/* Seals the open slice. Old slices of one epoch are added up, so that their number stays small. */
void history_cut(struct history *history, int64_t now);
/* Cuts, and returns the epoch that begins. */
uint64_t history_next_epoch(struct history *history, int64_t now);

/* Drops the slices before `epoch`, which no capture has any more. */
void history_forget_before(struct history *history, uint64_t epoch);
size_t history_bytes(const struct history *history);
/* When the oldest slice that still has rows was sealed, or INT64_MAX. */
int64_t history_oldest(const struct history *history);
/* Drops that slice's rows and counts them as dropped. Returns the bytes freed. */
size_t history_evict(struct history *history);
void history_release(struct history *history);

#endif
