/* The limit on distinct values of the gpu_pc label. */
#ifndef PCSAMP_PROTOCOL_PROFILE_CAP_H
#define PCSAMP_PROTOCOL_PROFILE_CAP_H

#include "protocol/profile/profile.h"

/*
 * The offsets that hold the most PC samples stay, wherever they occur; gpu_pc and nothing else is
 * taken off the other samples. Zero it, tally all of a profile's samples, choose, then apply it to
 * them. The samples may pass through the profile in batches, which should be coalesced.
 */
struct cap {
    uint64_t kept;          /* distinct values left in the profile */
    uint64_t distinct;      /* distinct values that it had */
    uint64_t suppressed;    /* labels taken off samples */
    struct offset *offsets; /* by string number */
    size_t room;
};

void cap_tally(struct cap *cap, struct profile *profile);
void cap_choose(struct cap *cap, uint64_t max);
/* Leaves the samples coalesced, if they were. */
void cap_apply(struct cap *cap, struct profile *profile);
/* Frees the table, and keeps the three counts. */
void cap_release(struct cap *cap);
/* All of that for a whole profile, which ends up coalesced. */
struct cap cap_pc_labels(struct profile *profile, uint64_t max);

#endif
