/* What a part of a merge says of itself: its health report, its comments and its host. */
#ifndef PCSAMP_PROFILE_MERGE_ORIGIN_H
#define PCSAMP_PROFILE_MERGE_ORIGIN_H

#include "protocol/profile/merge/merge.h"

/* Zero it. */
struct origins {
    struct health health;
    struct claims claims;
    struct repeat *repeats; /* of comments, by the merged profile's string numbers */
    size_t room, parts;
};

/* Takes the part's report, times and comments into the merged profile's. `place` is its index. */
void origins_add(struct origins *origins, struct profile *merged, const struct merge_part *part,
                 size_t place, const struct profile *profile);
void origins_release(struct origins *origins);
/* Gives the part's samples and busy times the host name that the caller has chosen, if any. */
void origin_rename(const struct merge_part *part, struct profile *profile);

#endif
