/*
 * Finds work that two parts of a merge both hold.
 *
 * Samples have no timestamps, so a repeat can be neither seen in them nor taken out. Instead, each
 * part's report gives claims: that it holds a capture, or a process, from one time to another. Two
 * claims of different parts on one thing overlap if their times do. A part that does not list its
 * processes claims any process of its hosts, and an overlap with that is only possible.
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
    struct error what; /* the capture or process, and when */
    bool uncertain;    /* the parts may hold different processes */
    size_t unlisted;   /* if uncertain, the part that does not list its own */
};

/* `health` is the part's report, or NULL. If it lists no processes, labels and facts stand in. */
void claims_add(struct claims *claims, size_t part, const json_t *health, const struct facts *facts,
                const struct profile *profile);
void claims_find_overlap(struct claims *claims, struct overlap *overlap);
void claims_release(struct claims *claims);

#endif
