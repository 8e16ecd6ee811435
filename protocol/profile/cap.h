/* The limit on distinct values of the gpu_pc label. */
#ifndef PCSAMP_CAP_H
#define PCSAMP_CAP_H

#include "protocol/profile/profile.h"

struct cap_result {
    uint64_t kept;       /* distinct values left in the profile */
    uint64_t distinct;   /* distinct values that it had */
    uint64_t suppressed; /* labels taken off samples */
};

/*
 * Keeps the `most` offsets that hold the most PC samples, wherever they occur, and takes gpu_pc
 * and nothing else off the other samples. Leaves the profile coalesced.
 */
struct cap_result cap_pc_labels(struct profile *profile, uint64_t most);

#endif
