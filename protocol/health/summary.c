#include "protocol/health/summary.h"

#include "protocol/base/clock.h"
#include "protocol/base/json.h"
#include "protocol/base/memory.h"

#include <inttypes.h>

enum {
    CAUSES_NAMED_MAX = 3,
    COVERED_PERCENT_MIN = 95, /* from here on, coverage is not worth a word */
};

#define NOTABLE_PAUSE_NS ((uint64_t)SECOND)

static void put_count(struct buffer *line, uint64_t count, const char *one, const char *many)
{
    buffer_printf(line, "%" PRIu64 " %s", count, count == 1 ? one : many);
}

static void put_executions(struct buffer *line, const struct health *health)
{
    uint64_t estimated = health_value(health, COUNTER_ESTIMATED_NS);
    uint64_t executions = health_value(health, COUNTER_EXECUTIONS_ATTRIBUTED);
    uint64_t untraced = health_value(health, COUNTER_UNTRACED_NS);
    uint64_t pending = health_value(health, COUNTER_EXECUTIONS_PENDING);
    char time[24];

    if (executions > 0 || estimated == 0) {
        buffer_printf(line, "; ");
        put_count(line, executions, "execution", "executions");
        buffer_printf(line, ", %s traced",
                      text_duration(time, health_value(health, COUNTER_TRACED_NS)));
    }
    if (untraced > 0)
        buffer_printf(line, ", without those of %s in which the trace paused",
                      text_duration(time, untraced));
    if (pending > 0)
        buffer_printf(line, ", %" PRIu64 " pending", pending);
    if (health->tiers[TIER_SERIALIZED]) {
        buffer_printf(line, ", %" PRIu64 " serialized in ",
                      health_value(health, COUNTER_EXECUTIONS_SERIALIZED));
        put_count(line, health_value(health, COUNTER_BURSTS), "burst", "bursts");
    }
    if (estimated > 0)
        buffer_printf(line, "; %s sm-estimate (occupied SM time, not a duration)",
                      text_duration(time, estimated));
}

static void put_samples(struct buffer *line, const struct health *health)
{
    static const struct {
        enum counter counter;
        const char *label;
    } shares[] = {
        {COUNTER_SAMPLES_NO_LINEINFO, "no-lineinfo"},
        {COUNTER_SAMPLES_KERNEL_AMBIGUOUS, "kernel-ambiguous"},
        {COUNTER_SAMPLES_KERNEL_MULTIDEVICE, "kernel-multidevice"},
    };
    uint64_t samples = health_value(health, COUNTER_SAMPLES_ATTRIBUTED);

    buffer_printf(line, "; ");
    put_count(line, samples, "PC sample", "PC samples");
    for (size_t i = 0; i < COUNT_OF(shares); i++) {
        uint64_t part = health_value(health, shares[i].counter);
        double share = percent(part, samples);

        if (part == 0)
            continue;
        /* Rounding must not turn some into none, or most into all. */
        if (share < 1 || (share > 99 && part < samples))
            buffer_printf(line, ", %s %s", share < 1 ? "<1%" : ">99%", shares[i].label);
        else
            buffer_printf(line, ", %.0f%% %s", share, shares[i].label);
    }
    if (health_value(health, COUNTER_SAMPLES_SUPERSEDED) > 0)
        buffer_printf(line, ", and %" PRIu64 " superseded",
                      health_value(health, COUNTER_SAMPLES_SUPERSEDED));
    buffer_printf(line, "; %" PRIu64 " gpu_pc (cap %" PRIu64 ")",
                  health_value(health, COUNTER_PC_LABELS), health->pc_label_cap);
}

static bool is_sampling(const struct health *health)
{
    return health->tiers[TIER_CONTINUOUS] || health->tiers[TIER_SERIALIZED];
}

static void put_mean_coverage(struct buffer *line, const struct health *health)
{
    uint64_t selected = health_value(health, COUNTER_SELECTED_NS);
    double attached = percent(health_value(health, COUNTER_ATTACHED_NS), selected);
    double sampled = percent(health_value(health, COUNTER_SAMPLED_NS), selected);
    bool detached = selected > 0 && attached < COVERED_PERCENT_MIN;
    bool unsampled = selected > 0 && is_sampling(health) && sampled < COVERED_PERCENT_MIN;

    if (detached)
        buffer_printf(line, "; attached %.1f%%", attached);
    if (unsampled)
        buffer_printf(line, "%s sampled %.1f%%", detached ? " and" : ";", sampled);
    if (detached || unsampled)
        buffer_printf(line, " of the time");
}

static void put_overhead(struct buffer *line, const struct health *health)
{
    uint64_t limited = health_value(health, COUNTER_LIMITED_NS);

    if (limited > 0)
        buffer_printf(line, "; collecting cost an estimated %.2f%%",
                      percent(health_value(health, COUNTER_OVERHEAD_NS), limited));
}

static void put_pauses(struct buffer *line, const struct health *health)
{
    char total[24];
    char longest[24];

    if (health_value(health, COUNTER_LONGEST_PAUSE_NS) < NOTABLE_PAUSE_NS)
        return;
    buffer_printf(line, "; ");
    put_count(line, health_value(health, COUNTER_PAUSES), "pause", "pauses");
    buffer_printf(line, " (%s in all, longest %s)",
                  text_duration(total, health_value(health, COUNTER_PAUSE_NS)),
                  text_duration(longest, health_value(health, COUNTER_LONGEST_PAUSE_NS)));
}

static void put_folding(struct buffer *line, const struct health *health)
{
    if (health_value(health, COUNTER_RANGES_FOLDED) > 0)
        buffer_printf(line, "; %" PRIu64 " NVTX ranges have # for their numbers",
                      health_value(health, COUNTER_RANGES_FOLDED));
    if (health_value(health, COUNTER_ENTRIES_FOLDED) > 0)
        buffer_printf(line, "; %" PRIu64 " small entries folded into remainders",
                      health_value(health, COUNTER_ENTRIES_FOLDED));
}

static void put_span(struct buffer *line, const struct health *health)
{
    char time[24];

    health_put_span(line, &health->span, "; ");
    if (health_value(health, COUNTER_GAVE_WAY_NS) > 0)
        buffer_printf(line, "; gave way to other captures for %s",
                      text_duration(time, health_value(health, COUNTER_GAVE_WAY_NS)));
}

static void put_sources(struct buffer *line, const struct health *health)
{
    json_t *asked = json_object();
    json_t *heard = json_object();
    json_t *source;
    size_t index;

    json_array_foreach (health->sources, index, source) {
        const char *host = json_text(source, "host");

        if (host[0])
            json_object_set_new(asked, host, json_true());
        if (host[0] && !json_text(source, "error")[0])
            json_object_set_new(heard, host, json_true());
    }
    if (json_object_size(heard) < json_object_size(asked))
        buffer_printf(line, " on %zu of %zu hosts", json_object_size(heard),
                      json_object_size(asked));
    else if (json_object_size(heard) > 1)
        buffer_printf(line, " on %zu hosts", json_object_size(heard));
    json_decref(heard);
    json_decref(asked);
}

static void put_causes(struct buffer *line, const json_t *anomalies)
{
    size_t count = json_array_size(anomalies);

    for (size_t i = 0; i < count && i < CAUSES_NAMED_MAX; i++)
        buffer_printf(line, "%s%s", i ? ", " : "see ",
                      json_text(json_array_get(anomalies, i), "cause"));
    if (count > 0)
        buffer_printf(line, "%s below; ", count > CAUSES_NAMED_MAX ? " and more" : "");
}

static void put_non_user(struct buffer *line, const struct health *health)
{
    uint64_t non_user = health_value(health, COUNTER_SAMPLES_NON_USER);
    double share = percent(non_user, non_user + health_value(health, COUNTER_SAMPLES_ATTRIBUTED) +
                                         health_value(health, COUNTER_SAMPLES_SUPERSEDED));
    bool is_skewed =
        health_value(health, COUNTER_TRACED_NS) && !health_value(health, COUNTER_UNTRACED_NS);

    if (share > NON_USER_PERCENT_TOLERATED)
        buffer_printf(line, "%.1f%% non-user (%s-rdc and other processes add to it); ", share,
                      is_skewed ? "try --no-trace; " : "");
}

static void put_unknown(struct buffer *line, const struct health_entry *unknown, const char *frames)
{
    if (unknown->value == 0)
        return;
    buffer_printf(line, "no %s frames in ", frames);
    put_count(line, unknown->value, "process", "processes");
    if (unknown->details[0])
        buffer_printf(line, " (%s)", unknown->details[0]);
    buffer_printf(line, "; ");
}

static void put_tiers(struct buffer *line, const struct health *health)
{
    const char *joint = "tier ";

    for (enum tier tier = 0; tier < TIER_NOT_GIVEN; tier++) {
        if (health->tiers[tier]) {
            buffer_printf(line, "%s%s", joint, tier_name(tier));
            joint = " and ";
        }
    }
}

char *summary_render(const struct health *health, size_t warnings, const json_t *anomalies)
{
    struct buffer line = {0};

    buffer_printf(&line, "health: %s%s: ", health->capture, health->replayed ? " (replayed)" : "");
    put_causes(&line, anomalies);

    bool uneven = coverage_put_uneven(&line, &health->coverage, "");
    buffer_printf(&line, "%s", uneven ? "; " : "");
    put_non_user(&line, health);
    put_unknown(&line, &health->entries[COUNTER_PYTHON_UNKNOWN], "Python");
    put_unknown(&line, &health->entries[COUNTER_PYTORCH_UNKNOWN], "backward");

    put_tiers(&line, health);
    buffer_printf(&line, ", ");
    put_count(&line, health_value(health, COUNTER_PROCESSES), "process", "processes");
    put_sources(&line, health);
    put_executions(&line, health);
    if (is_sampling(health))
        put_samples(&line, health);
    if (!uneven)
        put_mean_coverage(&line, health);
    put_overhead(&line, health);
    put_span(&line, health);
    put_pauses(&line, health);
    put_folding(&line, health);

    buffer_printf(&line, "; ");
    put_count(&line, warnings, "warning", "warnings");
    buffer_printf(&line, ", ");
    put_count(&line, json_array_size(anomalies), "anomaly", "anomalies");
    return must_buffer_string(&line);
}
