/* The one parser of the tier, for the library, the daemon and the client. */
#ifndef PCSAMP_PROTOCOL_SETTINGS_TIER_H
#define PCSAMP_PROTOCOL_SETTINGS_TIER_H

#include "protocol/base/error.h"
#include "protocol/base/text.h"

/* The first three are wire values. */
enum tier {
    TIER_OFF = 0,
    TIER_CONTINUOUS = 1,
    TIER_SERIALIZED = 2,
    TIER_NOT_GIVEN = 3,
};

#define TIER_FLAG "--gpu-pc-sampling"
#define TIER_ACKNOWLEDGE_FLAG "--gpu-pc-sampling-acknowledge-perturbation"

enum {
    TIER_PERTURBATIONS = 3
};

/* What the serialized tier does to a job; refusals and the standing warning name all of them. */
extern const char *const tier_perturbations[TIER_PERTURBATIONS];

const char *tier_name(enum tier tier);
/* The reverse, for stored data. TIER_NOT_GIVEN for anything but an exact name. */
enum tier tier_named(struct span name);

/*
 * Settles the tier from the flag's value and the variable's; either may be empty. A refusal
 * returns -EINVAL and leaves the tier off.
 */
int tier_resolve(struct span flag, struct span variable, enum tier *tier, struct error *error);
/* Refuses, with -EINVAL, two different tiers. `first_source` and `second_source` name them. */
int tier_agree(enum tier first, const char *first_source, enum tier second,
               const char *second_source, enum tier *tier, struct error *error);
/* Refuses, with -EPERM, the serialized tier without its acknowledgement. */
int tier_check_acknowledged(enum tier tier, bool acknowledged, struct error *error);

#endif
