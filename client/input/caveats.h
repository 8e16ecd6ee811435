/* The kernels whose figures the daemon has marked with gpu_caveat, in any process or on any GPU. */
#ifndef PCSAMP_CLIENT_INPUT_CAVEATS_H
#define PCSAMP_CLIENT_INPUT_CAVEATS_H

#include "protocol/profile/profile.h"

struct caveat_words {
    const char *mark;    /* to stand beside the kernel's name */
    const char *meaning; /* a sentence */
};

extern const struct caveat_words caveat_words[CAVEAT_COUNT];

/* A zeroed struct is empty. A set of caveats has the bit 1 << caveat for each. */
struct caveats {
    struct marked_kernel *kernels;
    unsigned all;
};

/* Adds a profile's marked kernels. The profile must outlive the caveats. */
void caveats_learn(struct caveats *caveats, const struct profile *profile);
unsigned caveats_of(const struct caveats *caveats, const char *frame_name);
void caveats_release(struct caveats *caveats);

#endif
