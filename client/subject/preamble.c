#include "client/subject/preamble.h"

#include "protocol/base/memory.h"
#include "protocol/profile/stack.h"
#include "protocol/settings/tier.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    COVERAGES_SHOWN = 3
};

/* What the samples say of themselves; comments can be lost when other tools rewrite a file. */
struct traits {
    bool split_time, estimated_time, split_samples, folded;
};

void preamble_add(struct preamble *preamble, enum remark_kind kind, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = must_vasprintf_escaped(format, arguments);
    va_end(arguments);

    preamble->remarks =
        must_grow(preamble->remarks, &preamble->room, preamble->count + 1, sizeof(struct remark));
    preamble->remarks[preamble->count++] = (struct remark){kind, text};
}

static struct traits traits_of(const struct profile *profile)
{
    struct traits traits = {0};

    for (size_t i = 0; i < profile->sample_count; i++) {
        const struct profile_sample *sample = &profile->samples[i];
        bool estimated =
            span_equals(span_of(profile_label(profile, sample, LABEL_TIME)), TIME_ESTIMATED);

        traits.estimated_time |= estimated;
        traits.folded = traits.folded || stack_is_folded(profile, sample) ||
                        profile_label(profile, sample, LABEL_FOLDED);
        if (sample->values[VALUE_SAMPLES] == 0)
            continue;
        traits.split_time |= !estimated;
        traits.split_samples = traits.split_samples || stack_split(profile, sample).host_depth > 0;
    }
    return traits;
}

/* Passes on, once each, the lines that are only for people. */
static void copy_comments(struct preamble *preamble, const struct profile *profile,
                          enum remark_kind kind, const char *prefix)
{
    bool *seen = must_calloc(profile->string_count, sizeof(*seen));

    for (size_t i = 0; i < profile->comment_count; i++) {
        const char *text = profile->strings[profile->comments[i]];

        if (text_begins(text, prefix) && !seen[profile->comments[i]])
            preamble_add(preamble, kind, "%s", text);
        seen[profile->comments[i]] = true;
    }
    free(seen);
}

static void add_settings(struct preamble *preamble, const struct facts *facts)
{
    bool stated[TIER_NOT_GIVEN + 1] = {false};
    size_t first = preamble->count;

    for (size_t i = 0; i < facts->settings_count; i++) {
        preamble_add(preamble, REMARK_SETTING, "%s", facts->settings[i].text);
        stated[facts->settings[i].tier] = true;
    }
    for (enum tier tier = 0; tier < TIER_NOT_GIVEN; tier++) {
        if (facts->tiers[tier] && !stated[tier])
            preamble_add(preamble, REMARK_SETTING, "tier: %s", tier_name(tier));
    }
    if (preamble->count == first)
        preamble_add(preamble, REMARK_SETTING, "tier: not stated");
    for (size_t i = 0; i < facts->gpu_count; i++)
        preamble_add(preamble, REMARK_SETTING, "%s", facts->gpus[i].text);
}

static int least_covered_first(const void *left, const void *right)
{
    const struct coverage_fact *a = left;
    const struct coverage_fact *b = right;

    if (a->attached != b->attached)
        return a->attached < b->attached ? -1 : 1;
    if (a->sampled != b->sampled)
        return a->sampled < b->sampled ? -1 : 1;
    return strcmp(a->text, b->text);
}

/* There is a line for each process, and there may be hundreds. */
static void add_coverage(struct preamble *preamble, const struct facts *facts)
{
    size_t count = facts->coverage_count;
    size_t shown = count <= COVERAGES_SHOWN + 1 ? count : COVERAGES_SHOWN;

    if (count == 0)
        return;

    struct coverage_fact *coverages = must_memdup(facts->coverages, count, sizeof(*coverages));
    if (shown < count)
        qsort(coverages, count, sizeof(*coverages), least_covered_first);
    for (size_t i = 0; i < shown; i++)
        preamble_add(preamble, REMARK_COVERAGE, "%s", coverages[i].text);
    if (shown < count)
        preamble_add(preamble, REMARK_COVERAGE,
                     "coverage: %zu more processes were attached at least as much", count - shown);
    free(coverages);
}

static void add_estimates(struct preamble *preamble, const struct traits *traits)
{
    if (traits->split_time)
        preamble_add(preamble, REMARK_ESTIMATE,
                     "estimated: the time of a line or stall reason, as its share by PC samples of "
                     "its kernel's measured time");
    if (traits->split_samples)
        preamble_add(preamble, REMARK_ESTIMATE,
                     "estimated: the lines and stall reasons under a host frame, as a kernel's "
                     "samples are divided among its callers by their measured time");
    if (traits->estimated_time)
        preamble_add(preamble, REMARK_ESTIMATE,
                     "estimated: " TIME_ESTIMATED
                     " is occupied SM time from sample counts; it is no "
                     "duration, and is never added to traced time");
}

static void add_standing_warning(struct preamble *preamble)
{
    preamble_add(preamble, REMARK_WARNING,
                 "warning: the serialized tier perturbs the job, in three ways:");
    for (int i = 0; i < TIER_PERTURBATIONS; i++)
        preamble_add(preamble, REMARK_WARNING, "warning: (%d) %s", i + 1, tier_perturbations[i]);
}

void preamble_build(struct preamble *preamble, const struct profile *profile,
                    const struct facts *facts)
{
    struct traits traits = traits_of(profile);

    add_settings(preamble, facts);
    copy_comments(preamble, profile, REMARK_COVERAGE, "span: ");
    add_coverage(preamble, facts);
    add_estimates(preamble, &traits);
    copy_comments(preamble, profile, REMARK_ESTIMATE, "note: ");
    if (traits.folded)
        preamble_add(preamble, REMARK_ESTIMATE,
                     "note: the fleet layout has folded the smallest entries, so rows may lack "
                     "what " FRAME_FOLDED " and " LABEL_FOLDED " hold; totals are whole");
    if (facts->tiers[TIER_SERIALIZED])
        add_standing_warning(preamble);
    copy_comments(preamble, profile, REMARK_ANOMALY, "anomaly: ");
}

void preamble_print(FILE *out, const struct preamble *preamble)
{
    for (size_t i = 0; i < preamble->count; i++)
        fprintf(out, "%s\n", preamble->remarks[i].text);
}

void preamble_release(struct preamble *preamble)
{
    for (size_t i = 0; i < preamble->count; i++)
        free(preamble->remarks[i].text);
    free(preamble->remarks);
    *preamble = (struct preamble){0};
}
