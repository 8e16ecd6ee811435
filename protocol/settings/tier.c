#include "protocol/settings/tier.h"

#include "protocol/protocol.h"

#include <errno.h>

#define REASON                                                                                  \
    "A process runs exactly one tier: CUPTI's COLLECTION_MODE is one attribute per CUDA "       \
    "context and the application picks each kernel's context, so a mix would vary the quality " \
    "of attribution in a way that you could neither see nor control. Name one of off, "         \
    "continuous and serialized"

const char *const tier_perturbations[TIER_PERTURBATIONS] = {
    "Kernel durations inside a burst are inflated, and marked gpu_serialized=\"true\". Kernels "
    "that wait for each other, as collectives may, can hang.",
    "CPU and off-CPU samples that any profiler takes during a burst are distorted and carry no "
    "mark: serializing inflates exactly the synchronization waits.",
    "The tier is unavailable where CUDA graphs are in use.",
};

const char *tier_name(enum tier tier)
{
    static const char *const names[] = {"off", "continuous", "serialized", "not given"};

    return names[tier];
}

enum tier tier_named(struct span name)
{
    enum tier tier = 0;

    while (tier < TIER_NOT_GIVEN && !span_equals(name, tier_name(tier)))
        tier++;
    return tier;
}

/* A bit for each tier that the word names. */
static unsigned tiers_of_word(struct span word)
{
    int choice = span_choice(word, "off, continuous, serialized, 0, 1, 2");

    if (span_choice(word, "both") == 0)
        return 1U << TIER_CONTINUOUS | 1U << TIER_SERIALIZED;
    return choice < 0 ? 0 : 1U << choice % TIER_NOT_GIVEN;
}

static int parse(struct span value, const char *source, enum tier *tier, struct error *error)
{
    char shown[64];
    unsigned named = 0;

    value = span_tidy(value);
    text_escape_into(shown, sizeof(shown), value);
    while (value.size > 0) {
        struct span word = span_split(&value, ",+; \t\r\n");
        if (span_tidy(word).size > 0 && !tiers_of_word(word))
            return error_set(error, -EINVAL, "%s: \"%s\" is no tier. " REASON, source, shown);
        named |= tiers_of_word(word);
    }
    if (named & (named - 1))
        return error_set(error, -EINVAL, "%s: \"%s\" names two tiers. " REASON, source, shown);
    *tier = named ? (enum tier)__builtin_ctz(named) : TIER_NOT_GIVEN;
    return 0;
}

int tier_agree(enum tier first, const char *first_source, enum tier second,
               const char *second_source, enum tier *tier, struct error *error)
{
    if (first != TIER_NOT_GIVEN && second != TIER_NOT_GIVEN && first != second) {
        *tier = TIER_OFF;
        return error_set(error, -EINVAL, "%s says %s, but %s says %s. " REASON, first_source,
                         tier_name(first), second_source, tier_name(second));
    }
    *tier = first != TIER_NOT_GIVEN ? first : second;
    return 0;
}

int tier_resolve(struct span flag, struct span variable, enum tier *tier, struct error *error)
{
    enum tier from_flag;
    enum tier from_variable;

    *tier = TIER_OFF;
    if (parse(flag, TIER_FLAG, &from_flag, error) < 0 ||
        parse(variable, ENV_TIER, &from_variable, error) < 0)
        return -EINVAL;
    return tier_agree(from_flag, TIER_FLAG, from_variable, ENV_TIER, tier, error);
}

int tier_check_acknowledged(enum tier tier, bool acknowledged, struct error *error)
{
    if (tier != TIER_SERIALIZED || acknowledged)
        return 0;
    return error_set(error, -EPERM,
                     "the serialized tier perturbs the job in three ways. (1) %s (2) %s (3) %s "
                     "To accept all three, give the capture " TIER_ACKNOWLEDGE_FLAG,
                     tier_perturbations[0], tier_perturbations[1], tier_perturbations[2]);
}
