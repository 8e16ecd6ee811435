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
    bool tiers[TIER_NOT_GIVEN];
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
        struct span tier = span_of(profile_label(profile, sample, LABEL_TIER));
        bool estimated =
            span_equals(span_of(profile_label(profile, sample, LABEL_TIME)), TIME_ESTIMATED);

        for (enum tier known = 0; known < TIER_NOT_GIVEN; known++)
            traits.tiers[known] |= span_equals(tier, tier_name(known));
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

static const char *comment_with(const struct profile *profile, size_t index, const char *prefix)
{
    const char *text = profile->strings[profile->comments[index]];

    return text_begins(text, prefix) ? text : NULL;
}

static size_t copy_comments(struct preamble *preamble, const struct profile *profile,
                            enum remark_kind kind, const char *prefix)
{
    bool *seen = must_calloc(profile->string_count, sizeof(*seen));
    size_t before = preamble->count;

    for (size_t i = 0; i < profile->comment_count; i++) {
        const char *text = comment_with(profile, i, prefix);

        if (text && !seen[profile->comments[i]])
            preamble_add(preamble, kind, "%s", text);
        seen[profile->comments[i]] = true;
    }
    free(seen);
    return preamble->count - before;
}

static void add_tiers(struct preamble *preamble, const struct profile *profile,
                      struct traits *traits)
{
    size_t first = preamble->count;
    size_t end = first + copy_comments(preamble, profile, REMARK_SETTING, "tier: ");

    for (enum tier tier = 0; tier < TIER_NOT_GIVEN; tier++) {
        const char *name = tier_name(tier);
        bool stated = false;

        for (size_t i = first; i < end; i++)
            stated |= text_begins(preamble->remarks[i].text + strlen("tier: "), name);
        if (traits->tiers[tier] && !stated)
            preamble_add(preamble, REMARK_SETTING, "tier: %s", name);
        traits->tiers[tier] |= stated;
    }
    if (preamble->count == first)
        preamble_add(preamble, REMARK_SETTING, "tier: not stated");
}

static double percent_after(const char *text, const char *words)
{
    const char *found = strstr(text, words);

    return found ? strtod(found + strlen(words), NULL) : 0;
}

static int least_covered_first(const void *left, const void *right)
{
    static const char *const measures[] = {" was attached for ", " and sampled for "};
    const struct remark *a = left;
    const struct remark *b = right;

    for (size_t i = 0; i < COUNT_OF(measures); i++) {
        double gap = percent_after(a->text, measures[i]) - percent_after(b->text, measures[i]);

        if (gap != 0)
            return gap < 0 ? -1 : 1;
    }
    return strcmp(a->text, b->text);
}

/* There is a line for each process, and there may be hundreds. */
static void add_coverage(struct preamble *preamble, const struct profile *profile)
{
    copy_comments(preamble, profile, REMARK_COVERAGE, "span: ");

    size_t first = preamble->count;
    size_t count = copy_comments(preamble, profile, REMARK_COVERAGE, "coverage: ");

    if (count <= COVERAGES_SHOWN + 1)
        return;
    qsort(preamble->remarks + first, count, sizeof(struct remark), least_covered_first);
    while (preamble->count > first + COVERAGES_SHOWN)
        free(preamble->remarks[--preamble->count].text);
    preamble_add(preamble, REMARK_COVERAGE,
                 "coverage: %zu more processes were attached at least as much",
                 count - COVERAGES_SHOWN);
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

void preamble_build(struct preamble *preamble, const struct profile *profile)
{
    struct traits traits = traits_of(profile);

    add_tiers(preamble, profile, &traits);
    copy_comments(preamble, profile, REMARK_SETTING, "gpu: ");
    add_coverage(preamble, profile);
    add_estimates(preamble, &traits);
    copy_comments(preamble, profile, REMARK_ESTIMATE, "note: ");
    if (traits.folded)
        preamble_add(preamble, REMARK_ESTIMATE,
                     "note: the fleet layout has folded the smallest entries, so rows may lack "
                     "what " FRAME_FOLDED " and " LABEL_FOLDED " hold; totals are whole");
    if (traits.tiers[TIER_SERIALIZED])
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
