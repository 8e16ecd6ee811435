/* Adds samples up by a key, and ranks the sums. Rankings nest: kernel, then line, then stall. */
#ifndef PCSAMP_RANKING_H
#define PCSAMP_RANKING_H

#include "protocol/base/map.h"
#include "protocol/profile/profile.h"

/* A ranking is a pointer to its first entry, NULL while it is empty; hh.next leads on. */
struct rank {
    UT_hash_handle hh;
    uint64_t values[VALUE_COUNT];
    struct rank *parts;
    char key[];
};

/* Returns the entry, so that the sample can be added to its parts too. */
struct rank *ranking_add(struct rank **ranking, const char *key,
                         const struct profile_sample *sample);
/* Largest first, with ties settled by PC samples and then by key; the parts too. */
void ranking_sort(struct rank **ranking, enum value by);
void ranking_release(struct rank **ranking);

#endif
