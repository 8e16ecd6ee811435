/*
 * Finds work that two parts of a merge both hold. Samples bear no times, so a repeat cannot be
 * taken out again; it can only be told from what each part claims: a capture from one time to
 * another, and each of its processes likewise. A part that does not say which processes it holds
 * claims all of its hosts'.
 */
#ifndef PCSAMP_CLIENT_MERGE_OVERLAP_H
#define PCSAMP_CLIENT_MERGE_OVERLAP_H

#include "protocol/base/error.h"
#include "protocol/profile/facts/facts.h"
#include "protocol/profile/profile.h"

#include <jansson.h>

/* Zero it. */
struct claims {
    struct claim *items;
    size_t count, room;
};

struct overlap {
    bool found;
    size_t parts[2];   /* in rising order */
    struct error what; /* that both hold, and when */
    bool uncertain;    /* it may be of different processes, */
    size_t unlisted;   /* as this part does not name its own */
};

/* `health` is the part's report, or NULL. Where it tells no processes, labels and facts do. */
void claims_add(struct claims *claims, size_t part, const json_t *health, const struct facts *facts,
                const struct profile *profile);
void claims_find_overlap(struct claims *claims, struct overlap *overlap);
void claims_release(struct claims *claims);

#endif
