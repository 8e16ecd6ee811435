/* Tells the daemon what the library is doing, and how the time went. For the collector's thread. */
#ifndef PCSAMP_INJECT_PROGRESS_H
#define PCSAMP_INJECT_PROGRESS_H

#include "inject/control/order.h"
#include "inject/inbox.h"
#include "inject/pauses.h"

/* Fill in the first two fields, and zero the rest. */
struct progress {
    struct inbox *inbox;
    struct pauses *pauses;
    /* What the daemon has been told. */
    uint64_t order;
    enum phase phase;
    const char *note;
    /* The time that it has not, and what share of the time that passes counts in each field. */
    int64_t accounted;
    int64_t posted;
    uint64_t times[TIME_FIELDS];
    bool selected, attached;
    double sampled;
};

/* Books the time so far, and says how to count what follows. `sampled` is a share of the GPUs. */
void progress_account(struct progress *progress, bool selected, bool attached, double sampled);
void progress_post_times(struct progress *progress);
/* The same, about once a second. */
void progress_tick(struct progress *progress);
/* If it has changed. Data that is posted later belongs to the order that it names. */
void progress_post_state(struct progress *progress, const struct order *order, enum phase phase,
                         const char *note);
/* Any thread may call this. `note` must last. Returns false if memory is short. */
bool progress_post(struct inbox *inbox, const struct order *order, enum phase phase,
                   const char *note);

#endif
