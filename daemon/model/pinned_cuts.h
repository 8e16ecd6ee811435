/*
 * Cuts that a client is going to read on from. Slices are taken whole, so those on the two sides
 * of one must not be added up, or the client would get some time twice.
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

/* False if the caller has too many others. */
bool pinned_cuts_enlist(struct pinned_cut **pins, struct pinned_cut *pin, struct caller caller);
void pinned_cuts_remove(struct pinned_cut **pins, struct pinned_cut *pin);
/* Whether one lies between these two neighbours, which are of a process of that uid. */
bool pinned_cuts_divide(const struct pinned_cut *pins, uint32_t uid, struct slice *const *pair);

#endif
