/*
 * Keeps the state directory in step with the registry and the cubin store. All writing, and the
 * adding up of old slices, happens on the thread pool. For the loop's thread.
 */
#ifndef PCSAMP_DAEMON_STATE_ARCHIVE_H
#define PCSAMP_DAEMON_STATE_ARCHIVE_H

#include "daemon/policy/retention.h"

/* Zero it, and fill in the first fields. Until it is opened it keeps nothing, and is never behind.
 */
struct archive {
    uv_loop_t *loop;
    struct registry *registry;
    struct cubin_store *cubins;
    const struct retention *retention;
    void (*on_saved)(void *argument); /* also after a failure */
    void *argument;

    struct state_dir dir;
    char boot[40];        /* the kernel's id of this boot */
    int64_t saved_until;  /* on the wall clock; all that was sealed by then is on the disk */
    uint64_t asked, done; /* saves */
    bool opened, saving, compacting;
    bool closed;      /* set it when the loop is to end */
    int failure;      /* of the last save */
    uint64_t damaged; /* files found so when it was opened */
};

/* Restores what the directory holds. Release it whatever the result. */
int archive_open(struct archive *archive, const char *path, struct error *error);
/* Saves what has changed. `done` reaches the number that it returns when that has been tried. */
uint64_t archive_save(struct archive *archive);
/* Saves before it returns, with no other save under way. `last` says that the daemon ends in order.
 */
void archive_save_now(struct archive *archive, bool last);
/* Begins to add up slices that are old enough. */
void archive_compact(struct archive *archive);
/* Why it cannot write, in `error`; or NULL. */
const char *archive_problem(const struct archive *archive, struct error *error);
void archive_release(struct archive *archive);

#endif
