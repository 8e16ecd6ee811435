/* Tells the daemon what the library is doing, and how the time went. For the collector's thread. */
#ifndef PCSAMP_INJECT_CONTROL_PROGRESS_H
#define PCSAMP_INJECT_CONTROL_PROGRESS_H

#include "inject/control/command.h"
#include "inject/util/pauses.h"
#include "inject/util/queue.h"

/* Fill in the first two fields, and zero the rest. */
struct progress {
    struct queue *queue;
    struct pauses *pauses;
    /* What the daemon has been told. */
    uint64_t command;
    enum phase phase;
    const char *note;
    /* The time that it has not, and what share of the time that passes counts in each field. */
    int64_t accounted;
    int64_t posted;
    uint64_t times[TIME_FIELDS];
    bool selected, attached, untraced;
    double sampled;
    int64_t paused; /* what has been told of pauses; the schedule takes it away */
};

/* Books the time so far, and says how to count what follows. `sampled` is a share of the GPUs. */
void progress_account(struct progress *progress, bool selected, bool attached, bool untraced,
                      double sampled);
void progress_post_times(struct progress *progress);
/* The same, about once a second. */
void progress_tick(struct progress *progress);
/* If it has changed. Data that is posted later belongs to the command that it names. */
void progress_post_state(struct progress *progress, const struct command *command, enum phase phase,
                         const char *note);
/* Any thread may call this. `note` must last. Returns false if memory is short. */
bool progress_post(struct queue *queue, const struct command *command, enum phase phase,
                   const char *note);

#endif
