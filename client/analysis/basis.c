#include "client/analysis/basis.h"

#include <stdio.h>

enum {
    TIERS = TIER_NOT_GIVEN + 1
};

struct basis basis_of(const struct profile *profile, const struct profile_sample *sample)
{
    struct span serialized = span_of(profile_label(profile, sample, LABEL_SERIALIZED));
    struct basis basis = {
        .tier = tier_named(span_of(profile_label(profile, sample, LABEL_TIER))),
        .estimated =
            span_equals(span_of(profile_label(profile, sample, LABEL_TIME)), TIME_ESTIMATED),
    };

    if (span_equals(serialized, "true"))
        basis.perturbation = PERTURBATION_CERTAIN;
    else if (basis.tier == TIER_SERIALIZED && !span_equals(serialized, "false"))
        basis.perturbation = PERTURBATION_POSSIBLE;
    return basis;
}

unsigned basis_number(struct basis basis)
{
    return (basis.estimated * 3U + basis.perturbation) * TIERS + basis.tier;
}

struct basis basis_numbered(unsigned number)
{
    return (struct basis){number % TIERS, number / TIERS % 3, number / TIERS / 3};
}

const char *basis_describe(struct basis basis, char out[static BASIS_TEXT_SIZE])
{
    const char *kind = basis.estimated ? TIME_ESTIMATED
                           ", which is occupied SM time and not a duration"
                                       : "traced time";
    const char *when = basis.tier == TIER_SERIALIZED ? "between bursts" : "";

    if (basis.perturbation == PERTURBATION_CERTAIN)
        when = "in bursts: durations are inflated";
    else if (basis.perturbation == PERTURBATION_POSSIBLE)
        when = "perhaps in bursts: durations may be inflated";

    if (basis.tier != TIER_NOT_GIVEN)
        snprintf(out, BASIS_TEXT_SIZE, "%s (tier %s%s%s)", kind, tier_name(basis.tier),
                 when[0] ? ", " : "", when);
    else
        snprintf(out, BASIS_TEXT_SIZE, when[0] ? "%s (%s)" : "%s%s", kind, when);
    return out;
}
