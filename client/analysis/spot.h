/* Where in the device's code a sample lies, read from its labels. */
#ifndef PCSAMP_CLIENT_ANALYSIS_SPOT_H
#define PCSAMP_CLIENT_ANALYSIS_SPOT_H

#include "protocol/profile/profile.h"

struct spot_line {
    const char *file; /* NULL if there is none */
    uint32_t number;
};

/* Equal strings have one address, which stays valid as long as the profile. */
struct spot {
    const char *status; /* NULL, with all that follows, for time without PC samples */
    const char *module;
    const char *stall;
    const char *offset;    /* NULL past the cap on gpu_pc labels */
    struct spot_line line; /* the innermost source line */
    struct spot_line site; /* the outermost call site, if that is another line */
};

/* Without `placed`, only the status and the stall reason are looked up. */
struct spot spot_of(const struct profile *profile, const struct profile_sample *sample,
                    bool placed);
/* "file:line", with where it is inlined, or else why it has none. For the caller to free. */
char *spot_describe(const struct spot *spot);

#endif
