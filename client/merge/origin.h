/* Sums what the parts of a merge hold beside samples: health reports, facts and times. */
#ifndef PCSAMP_CLIENT_MERGE_ORIGIN_H
#define PCSAMP_CLIENT_MERGE_ORIGIN_H

#include "client/merge/overlap.h"
#include "client/merge/part.h"
#include "client/merge/repeats.h"

/* Zero it. */
struct origins {
    struct health health;
    struct claims claims;
    struct facts facts;
    struct repeats repeats;
};

/* Takes the part's report, times and facts into the merged profile's. `place` is its index. */
void origins_add(struct origins *origins, struct profile *merged, const struct merge_part *part,
                 size_t place, const struct profile *profile, const struct facts *facts);
void origins_release(struct origins *origins);
/* Gives the part's samples and busy times the host name that the caller has chosen, if any. */
void origin_rename(const struct merge_part *part, struct profile *profile, struct facts *facts);

#endif
