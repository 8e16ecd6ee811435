/* A basis is how a sample's time was measured. Time on different bases is never added up. */
#ifndef PCSAMP_CLIENT_ANALYSIS_BASIS_H
#define PCSAMP_CLIENT_ANALYSIS_BASIS_H

#include "protocol/profile/profile.h"
#include "protocol/settings/tier.h"

/* Whether a burst of the serialized tier has inflated the time. */
enum perturbation {
    PERTURBATION_NONE,
    PERTURBATION_POSSIBLE,
    PERTURBATION_CERTAIN
};

struct basis {
    enum tier tier;
    enum perturbation perturbation;
    bool estimated; /* from sample counts, under --no-trace */
};

enum {
    BASIS_COUNT = (TIER_NOT_GIVEN + 1) * 3 * 2,
    BASIS_TEXT_SIZE = 160
};

struct basis basis_of(const struct profile *profile, const struct profile_sample *sample);
/* Numbers a basis below BASIS_COUNT, the more trustworthy first. */
unsigned basis_number(struct basis basis);
struct basis basis_numbered(unsigned number);
/* Such as "traced time (tier continuous)". Returns `out`. */
const char *basis_describe(struct basis basis, char out[static BASIS_TEXT_SIZE]);

#endif
