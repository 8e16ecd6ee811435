/* What kind of work a kernel or copy is. */
#ifndef PCSAMP_CLIENT_ANALYSIS_WORK_H
#define PCSAMP_CLIENT_ANALYSIS_WORK_H

#include "protocol/profile/profile.h"

enum work {
    WORK_COMPUTE,
    WORK_COLLECTIVE, /* told by the kernel's name; its time includes waiting for the other ranks */
    WORK_TRANSFER,
    WORK_COUNT
};

/* `memo` caches the answers: a byte for each of the profile's strings, zeroed at first. */
enum work work_of(const struct profile *profile, const struct profile_sample *sample,
                  uint8_t *memo);

#endif
