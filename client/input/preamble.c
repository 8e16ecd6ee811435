#include "client/input/preamble.h"

#include "client/input/caveats.h"
#include "protocol/base/json.h"
#include "protocol/base/memory.h"
#include "protocol/profile/stack.h"
#include "protocol/settings/tier.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    COVERAGES_SHOWN = 3
};

/* What the samples' labels show; comments can be lost when other tools rewrite a file. */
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

/* Frees `line`. An empty one is skipped. */
static void add_line(struct preamble *preamble, enum remark_kind kind, char *line)
{
    if (line[0])
        preamble_add(preamble, kind, "%s", line);
    free(line);
}

static void add_facts(struct preamble *preamble, enum remark_kind kind, const struct facts *facts,
                      enum fact_kind which)
{
    json_t *fact;
    size_t index;

    json_array_foreach (facts->lists[which], index, fact)
        add_line(preamble, kind, fact_schema[which].line(fact));
}

static void add_from_report(struct preamble *preamble, enum remark_kind kind, const json_t *report,
                            const char *prefix)
{
    json_t *line;
    size_t index;

    json_array_foreach (report, index, line) {
        if (text_begins(json_string_value(line), prefix))
            preamble_add(preamble, kind, "%s", json_string_value(line));
    }
}

static void add_settings(struct preamble *preamble, const struct facts *facts)
{
    bool stated[TIER_NOT_GIVEN + 1] = {false};
    size_t first = preamble->count;
    json_t *settings;
    size_t index;

    add_facts(preamble, REMARK_SETTING, facts, FACT_SETTINGS);
    json_array_foreach (facts->lists[FACT_SETTINGS], index, settings)
        stated[tier_named(span_of(json_text(settings, "tier")))] = true;
    for (enum tier tier = 0; tier < TIER_NOT_GIVEN; tier++) {
        if (facts->tiers[tier] && !stated[tier])
            preamble_add(preamble, REMARK_SETTING, "tier: %s", tier_name(tier));
    }
    if (preamble->count == first)
        preamble_add(preamble, REMARK_SETTING, "tier: not stated");
    add_facts(preamble, REMARK_SETTING, facts, FACT_GPU);
}

static void add_span(struct preamble *preamble, const struct health *health, const json_t *report)
{
    struct buffer line = {0};

    health_put_span(&line, &health->span, "span: ");
    add_line(preamble, REMARK_COVERAGE, must_buffer_string(&line));
    add_from_report(preamble, REMARK_COVERAGE, report, "span: ");
}

/* Lists only the least covered processes, as there may be thousands. */
static void add_coverage(struct preamble *preamble, const struct coverage *coverage)
{
    struct process_coverage *ranking = coverage_ranking(coverage);
    size_t shown = coverage->count <= COVERAGES_SHOWN + 1 ? coverage->count : COVERAGES_SHOWN;
    struct buffer uneven = {0};

    coverage_put_uneven(&uneven, coverage, "coverage: ");
    add_line(preamble, REMARK_COVERAGE, must_buffer_string(&uneven));
    for (size_t i = 0; i < shown; i++)
        add_line(preamble, REMARK_COVERAGE, coverage_line(coverage, &ranking[i]));
    if (shown < coverage->count)
        preamble_add(preamble, REMARK_COVERAGE,
                     "coverage: %zu more processes were covered at least as well; pcsampctl health "
                     "--json lists them",
                     coverage->count - shown);
    free(ranking);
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

static void add_untraced(struct preamble *preamble, const struct health *health)
{
    uint64_t untraced = health_value(health, COUNTER_UNTRACED_NS);
    char time[24];

    if (untraced == 0)
        return;
    preamble_add(preamble, REMARK_COVERAGE,
                 "coverage: the trace paused for %s, whose runs and time are not counted",
                 text_duration(time, untraced));
    preamble_add(preamble, REMARK_ESTIMATE,
                 "estimated: the lines and stall reasons of short kernels, by samples from those "
                 "pauses; compare kernels by time, not by samples");
}

static void add_caveats(struct preamble *preamble, const struct profile *profile)
{
    struct caveats caveats = {0};

    caveats_learn(&caveats, profile);
    preamble->caveats = caveats.all;
    caveats_release(&caveats);
    for (enum caveat caveat = 0; caveat < CAVEAT_COUNT; caveat++) {
        if (preamble->caveats & 1U << caveat)
            preamble_add(preamble, REMARK_ESTIMATE, "note: [%s] %s", caveat_words[caveat].mark,
                         caveat_words[caveat].meaning);
    }
}

static void add_standing_warning(struct preamble *preamble)
{
    preamble_add(preamble, REMARK_WARNING,
                 "warning: the serialized tier perturbs the job, in three ways:");
    for (int i = 0; i < TIER_PERTURBATIONS; i++)
        preamble_add(preamble, REMARK_WARNING, "warning: (%d) %s", i + 1, tier_perturbations[i]);
}

void preamble_build(struct preamble *preamble, const struct profile *profile,
                    const struct facts *facts, const struct health *health, const json_t *report)
{
    struct traits traits = traits_of(profile);

    add_settings(preamble, facts);
    add_span(preamble, health, report);
    add_coverage(preamble, &health->coverage);
    add_untraced(preamble, health);
    add_estimates(preamble, &traits);
    add_caveats(preamble, profile);
    add_facts(preamble, REMARK_ESTIMATE, facts, FACT_NOTE);
    if (traits.folded)
        preamble_add(preamble, REMARK_ESTIMATE,
                     "note: the fleet layout has folded the smallest entries, so rows may lack "
                     "what " FRAME_FOLDED " and " LABEL_FOLDED " hold; totals are whole");
    if (facts->tiers[TIER_SERIALIZED])
        add_standing_warning(preamble);
    add_from_report(preamble, REMARK_ANOMALY, report, "anomaly: ");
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
