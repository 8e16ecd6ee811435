/* Sets two profiles' rows side by side, and tells change from sampling noise. */
#ifndef PCSAMP_CHANGES_H
#define PCSAMP_CHANGES_H

#include "client/options.h"
#include "client/views/table.h"

enum side {
    OLD,
    NEW,
    SIDES
};

/* A list is a pointer to its first entry, NULL while it is empty; hh.next leads on. */
struct change {
    UT_hash_handle hh;
    uint64_t values[SIDES][VALUE_COUNT];
    bool present[SIDES];
    double variance; /* of the difference in time, as far as sampling causes it */
    /* An operation's frame name; a stall reason; or a place, a newline and a frame name. */
    char key[];
};

struct changes {
    struct change *list; /* the largest difference first */
    size_t unsampled;    /* kernels left out, as one side has their time but no PC samples */
};

/* Fills tables with operations, whose parts are lines or stall reasons if `by` says so. */
void changes_tabulate(struct tables *tables, const struct profile *profile, enum grouping by,
                      bool keep_tiers);
/* Compares two such tables, either of which may be NULL. `estimated`: their time is from samples.
 */
struct changes changes_find(const struct rank *const tables[SIDES], enum grouping by,
                            bool estimated);
void changes_release(struct changes *changes);

int64_t change_in_time(const struct change *change);
/* Whether it lies within three standard errors. Never true of traced time, which is not sampled. */
bool change_is_noise(const struct change *change);

#endif
