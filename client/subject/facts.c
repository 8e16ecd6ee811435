/* The one reader of format 1, which states its facts in English comments. */
#include "client/subject/facts.h"

#include "protocol/base/memory.h"
#include "protocol/settings/settings.h"

#include <stdlib.h>
#include <string.h>

static bool take(const char **rest, const char *words)
{
    bool found = text_begins(*rest, words);

    *rest += found ? strlen(words) : 0;
    return found;
}

/* Takes `words` and the number after them off the front of `rest`. */
static bool take_number(const char **rest, const char *words, uint64_t *number)
{
    if (!take(rest, words))
        return false;

    struct span digits = {*rest, strspn(*rest, "0123456789")};
    *rest += digits.size;
    return span_number(digits, 0, UINT64_MAX, number);
}

/* tier: continuous, traced, a sample every 2^18 cycles */
static void read_settings(struct facts *facts, const char *text, const char *rest)
{
    enum tier tier = 0;

    while (tier < TIER_NOT_GIVEN && !text_begins(rest, tier_name(tier)))
        tier++;
    if (tier < TIER_NOT_GIVEN)
        facts->tiers[tier] = true;
    facts->settings = must_grow(facts->settings, &facts->settings_room, facts->settings_count + 1,
                                sizeof(*facts->settings));
    facts->settings[facts->settings_count++] = (struct settings_fact){text, tier};
}

/* gpu: H100, 132 SMs at up to 1980 MHz, sampled every 2^18 cycles */
static void read_gpu(struct facts *facts, const char *text, const char *rest)
{
    static const char mark[] = ", sampled every 2^";
    const char *end = strstr(rest, mark);
    struct gpu_fact gpu = {text, {rest, end ? (size_t)(end - rest) : strlen(rest)}, 0};
    uint64_t period;

    if (end && take_number(&end, mark, &period) && period >= PERIOD_LOG2_LEAST &&
        period <= PERIOD_LOG2_MOST)
        gpu.period_log2 = (unsigned)period;
    facts->gpus = must_grow(facts->gpus, &facts->gpu_room, facts->gpu_count + 1, sizeof(gpu));
    facts->gpus[facts->gpu_count++] = gpu;
}

/* strtod() also reads "nan", which has no place in an order. */
static double percent_after(const char *text, const char *words)
{
    const char *found = strstr(text, words);
    double percent = found ? strtod(found + strlen(words), NULL) : 0;

    return percent > 0 ? percent : 0;
}

/* coverage: job[812] was attached for 50.0% and sampled for 10.0% of 3.00 s; ... */
static void read_coverage(struct facts *facts, const char *text, const char *rest)
{
    facts->coverages = must_grow(facts->coverages, &facts->coverage_room, facts->coverage_count + 1,
                                 sizeof(*facts->coverages));
    facts->coverages[facts->coverage_count++] = (struct coverage_fact){
        text, percent_after(rest, " was attached for "), percent_after(rest, " and sampled for ")};
}

/* busy: 250 ns of 1000 ns, GPU 0, pid 812, host node */
static void read_busy(struct facts *facts, const char *rest)
{
    struct busy_fact busy = {0};
    uint64_t device;
    uint64_t pid;

    if (!take_number(&rest, "", &busy.busy) || !take_number(&rest, " ns of ", &busy.attached) ||
        !text_begins(rest, " ns, GPU ") || busy.attached == 0)
        return;
    busy.who = rest + strlen(" ns, ");
    if (take_number(&rest, " ns, GPU ", &device) && take_number(&rest, ", pid ", &pid) &&
        take(&rest, ", host ")) {
        busy.pid = pid;
        busy.host = rest;
    }
    facts->busies =
        must_grow(facts->busies, &facts->busy_room, facts->busy_count + 1, sizeof(busy));
    facts->busies[facts->busy_count++] = busy;
}

/* source: 1200 bytes, modified 1700000000, k.cu */
static void read_source(struct facts *facts, const char *rest)
{
    struct source_fact source;

    if (!take_number(&rest, "", &source.size) ||
        !take_number(&rest, " bytes, modified ", &source.mtime) || !take(&rest, ", "))
        return;
    source.name = rest;
    facts->sources =
        must_grow(facts->sources, &facts->source_room, facts->source_count + 1, sizeof(source));
    facts->sources[facts->source_count++] = source;
}

/* Two processes or two files may look alike; any other repeat says nothing new. */
static void read_comment(struct facts *facts, const char *text, bool repeated)
{
    const char *rest = text;

    if (take(&rest, "busy: "))
        read_busy(facts, rest);
    else if (take(&rest, "source: "))
        read_source(facts, rest);
    else if (!repeated && take(&rest, "tier: "))
        read_settings(facts, text, rest);
    else if (!repeated && take(&rest, "gpu: "))
        read_gpu(facts, text, rest);
    else if (!repeated && take(&rest, "coverage: "))
        read_coverage(facts, text, rest);
}

void facts_read(struct facts *facts, const struct profile *profile)
{
    bool *seen = must_calloc(profile->string_count, sizeof(*seen));

    for (size_t i = 0; i < profile->comment_count; i++) {
        read_comment(facts, profile->strings[profile->comments[i]], seen[profile->comments[i]]);
        seen[profile->comments[i]] = true;
    }
    free(seen);

    /* Comments can be lost when other tools rewrite a file. */
    for (size_t i = 0; i < profile->sample_count; i++) {
        struct span name = span_of(profile_label(profile, &profile->samples[i], LABEL_TIER));

        for (enum tier tier = 0; tier < TIER_NOT_GIVEN; tier++)
            facts->tiers[tier] |= span_equals(name, tier_name(tier));
    }
}

void facts_release(struct facts *facts)
{
    free(facts->sources);
    free(facts->busies);
    free(facts->coverages);
    free(facts->gpus);
    free(facts->settings);
    *facts = (struct facts){0};
}

unsigned facts_period(const struct facts *facts)
{
    unsigned shortest = 0;

    for (size_t i = 0; i < facts->gpu_count; i++) {
        unsigned period = facts->gpus[i].period_log2;

        if (period > 0 && (shortest == 0 || period < shortest))
            shortest = period;
    }
    return shortest;
}
