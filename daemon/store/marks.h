/*
 * Cuts that a client is going to read on from. Slices are taken whole, so those on the two sides
 * of one must not be added up, or the client would get some time twice.
 */
#ifndef PCSAMP_DAEMON_STORE_MARKS_H
#define PCSAMP_DAEMON_STORE_MARKS_H

#include "daemon/policy/tenant.h"
#include "daemon/store/slice.h"

enum {
    MARKS_OF_USER_MOST = 128
};

/* Both ends of a connection's last report: it may have to ask for that span again. */
struct mark {
    struct mark *prev, *next; /* NULL until it is in a list */
    struct caller caller;
    int64_t times[2];
};

/* False if the caller has too many others. */
bool marks_enlist(struct mark **marks, struct mark *mark, struct caller caller);
void marks_remove(struct mark **marks, struct mark *mark);
/* Whether one lies between these two neighbours, which are of a process of that uid. */
bool marks_divide(const struct mark *marks, uint32_t uid, struct slice *const *pair);

#endif
