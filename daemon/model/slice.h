/*
 * One process's sums between two cuts; see history.h. Only the loop's thread counts references
 * ("holds") and moves the rows to a file. Another thread may read a slice that is held for it.
 */
#ifndef PCSAMP_DAEMON_MODEL_SLICE_H
#define PCSAMP_DAEMON_MODEL_SLICE_H

#include "daemon/disk/directory.h"
#include "daemon/model/rows.h"
#include "protocol/health/counter.h"

struct amounts {
    uint64_t executions, samples;
};

struct slice {
    unsigned holds;
    uint64_t epoch;
    int64_t start, end;     /* on the wall clock */
    bool lost;              /* only its counters are left */
    struct amounts totals;  /* in its rows */
    struct amounts pending; /* in the join when it was sealed */
    uint64_t counters[COUNTER_COUNT];

    struct row_list rows; /* empty if it has none, or if they are only in the file */
    struct state_dir *dir;
    uint64_t file;     /* or 0 */
    size_t file_bytes; /* 0 until it is written */
    bool superseded;
};

/* Takes the rows over, adds up equal ones and works out the totals. Returns one hold. */
struct slice *slice_seal(const struct slice *contents);
struct slice *slice_hold(struct slice *slice);
void slice_drop(struct slice *slice);

bool slice_has_rows(const struct slice *slice);
bool slice_is_unsaved(const struct slice *slice);
struct file_name slice_file(const struct slice *slice);
/* Appends its rows, wherever they are. Fails as state_dir_read() does. */
int slice_read(const struct slice *slice, struct row_list *rows);

/* A replacement without the rows, which counts them as dropped and the loss under `cause`. */
struct slice *slice_remains(const struct slice *slice, enum counter cause);
/* Adds up neighbours of one epoch. On failure, `failed` is the one that could not be read. */
int slices_add_up(struct slice *const *parts, size_t count, struct slice **sum, size_t *failed);

#endif
