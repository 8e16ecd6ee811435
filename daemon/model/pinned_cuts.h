/*
 * Cuts (see history.h) that a client, such as the exporter, will dump from next. A dump takes
 * slices whole, so adding up the two beside such a cut would give the client some time twice.
 */
#ifndef PCSAMP_DAEMON_MODEL_PINNED_CUTS_H
#define PCSAMP_DAEMON_MODEL_PINNED_CUTS_H

#include "daemon/model/slice.h"
#include "daemon/model/tenant.h"

enum {
    PINS_OF_USER_MAX = 128
};

/* Both ends of a connection's last report: it may have to ask for that span again. */
struct pinned_cut {
    struct pinned_cut *prev, *next; /* NULL until it is in a list */
    struct caller caller;
    int64_t times[2];
};

/* Adds it to the list unless it is there. False if the user has too many. */
bool pinned_cuts_enlist(struct pinned_cut **pins, struct pinned_cut *pin, struct caller caller);
void pinned_cuts_remove(struct pinned_cut **pins, struct pinned_cut *pin);
/* Whether a pinned cut lies between two neighbouring slices of a process that `uid` owns. */
bool pinned_cuts_divide(const struct pinned_cut *pins, uint32_t uid, struct slice *const *pair);

#endif
