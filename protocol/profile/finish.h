/* The last steps of every profile, whether a daemon made it or a merge. */
#ifndef PCSAMP_PROFILE_FINISH_H
#define PCSAMP_PROFILE_FINISH_H

#include "protocol/health/health.h"
#include "protocol/profile/cap.h"

struct finish_options {
    uint64_t pc_label_cap;
    enum layout layout;
};

/*
 * Caps or folds the samples, counts that in `health`, and writes the file with the report in its
 * comments, unless `pprof` is NULL. Returns the report, for the caller to release.
 */
json_t *finish_profile(struct profile *profile, struct health *health,
                       struct finish_options options, struct buffer *pprof);
/* Two of its parts, for a profile that is written in steps. */
void finish_count_cap(struct health *health, const struct cap *cap, uint64_t most);
json_t *finish_comments(struct profile *profile, const struct health *health);

#endif
