/* The wording of the health report, and its JSON document. */
#include "protocol/health/health.h"

#include "protocol/base/json.h"
#include "protocol/base/memory.h"
#include "protocol/base/moment.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    CAUSES_NAMED_MAX = 3
};

static json_t *take_string(struct buffer *text)
{
    char *string = must_buffer_string(text);
    json_t *value = json_string(string);

    free(string);
    return value;
}

static json_t *json_count(uint64_t value)
{
    return json_integer(value > INT64_MAX ? INT64_MAX : (json_int_t)value);
}

static void put_count(struct buffer *line, uint64_t count, const char *one, const char *many)
{
    buffer_printf(line, "%" PRIu64 " %s", count, count == 1 ? one : many);
}

static double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

static void put_executions(struct buffer *line, const struct health *health)
{
    uint64_t estimated = health_value(health, COUNTER_ESTIMATED_NS);
    uint64_t executions = health_value(health, COUNTER_EXECUTIONS_ATTRIBUTED);
    uint64_t pending = health_value(health, COUNTER_EXECUTIONS_PENDING);
    char time[24];

    if (executions > 0 || estimated == 0) {
        buffer_printf(line, "; ");
        put_count(line, executions, "execution", "executions");
        buffer_printf(line, ", %s traced",
                      text_duration(time, health_value(health, COUNTER_TRACED_NS)));
    }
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

static void put_transfers(struct buffer *line, const struct health *health)
{
    uint64_t transfers = health_value(health, COUNTER_TRANSFERS);
    char time[24];

    if (transfers == 0)
        return;
    buffer_printf(line, "; ");
    put_count(line, transfers, "copy or memset", "copies and memsets");
    buffer_printf(line, ", %s", text_duration(time, health_value(health, COUNTER_TRANSFER_NS)));
}

static void put_stacks(struct buffer *line, const struct health *health)
{
    const struct health_entry *unknown = &health->entries[COUNTER_PYTHON_UNKNOWN];
    uint64_t traced =
        health_value(health, COUNTER_TRACED_NS) + health_value(health, COUNTER_TRANSFER_NS);

    if (health_value(health, COUNTER_STACK_NS) > 0)
        buffer_printf(line, "; %.1f%% of the time has a host stack",
                      percent(health_value(health, COUNTER_STACK_NS), traced));
    if (health_value(health, COUNTER_RANGES_FOLDED) > 0)
        buffer_printf(line, "; %" PRIu64 " NVTX ranges have # for their numbers",
                      health_value(health, COUNTER_RANGES_FOLDED));
    if (unknown->value == 0)
        return;
    buffer_printf(line, "; no Python frames in ");
    put_count(line, unknown->value, "process", "processes");
    if (unknown->details[0])
        buffer_printf(line, " (%s)", unknown->details[0]);
}

static void put_samples(struct buffer *line, const struct health *health)
{
    static const struct {
        enum counter counter;
        const char *label;
    } shares[] = {
        {COUNTER_SAMPLES_RESOLVED, "resolved"},
        {COUNTER_SAMPLES_NO_LINEINFO, "no-lineinfo"},
        {COUNTER_SAMPLES_UNMAPPED, "unmapped"},
        {COUNTER_SAMPLES_NO_MODULE, "no-module"},
        {COUNTER_SAMPLES_EXACT, "exact"},
        {COUNTER_SAMPLES_KERNEL, "kernel"},
        {COUNTER_SAMPLES_KERNEL_AMBIGUOUS, "kernel-ambiguous"},
        {COUNTER_SAMPLES_KERNEL_MULTIDEVICE, "kernel-multidevice"},
    };
    uint64_t samples = health_value(health, COUNTER_SAMPLES_ATTRIBUTED);
    uint64_t non_user = health_value(health, COUNTER_SAMPLES_NON_USER);
    double non_user_percent = percent(non_user, non_user + samples);

    buffer_printf(line, "; ");
    put_count(line, samples, "PC sample", "PC samples");
    for (size_t i = 0; i < COUNT_OF(shares); i++) {
        uint64_t part = health_value(health, shares[i].counter);
        if (part > 0)
            buffer_printf(line, ", %.1f%% %s", percent(part, samples), shares[i].label);
    }
    buffer_printf(line, "; %.1f%% non-user", non_user_percent);
    if (non_user_percent > NON_USER_PERCENT_TOLERATED)
        buffer_printf(line, " (%s-rdc and other processes add to it)",
                      health_value(health, COUNTER_TRACED_NS)
                          ? "tracing skews short kernels: try --no-trace; "
                          : "");
    buffer_printf(line, "; %" PRIu64 " gpu_pc values (cap %" PRIu64 ")",
                  health_value(health, COUNTER_PC_LABELS), health->pc_label_cap);
}

static void put_coverage(struct buffer *line, const struct health *health)
{
    uint64_t selected = health_value(health, COUNTER_SELECTED_NS);

    if (selected == 0)
        return;
    buffer_printf(line, "; attached %.1f%%",
                  percent(health_value(health, COUNTER_ATTACHED_NS), selected));
    if (health->tiers[TIER_CONTINUOUS] || health->tiers[TIER_SERIALIZED])
        buffer_printf(line, " and sampled %.1f%%",
                      percent(health_value(health, COUNTER_SAMPLED_NS), selected));
    buffer_printf(line, " of the time");
}

static void put_pauses(struct buffer *line, const struct health *health)
{
    char total[24];
    char longest[24];

    if (health_value(health, COUNTER_PAUSES) == 0)
        return;
    buffer_printf(line, "; ");
    put_count(line, health_value(health, COUNTER_PAUSES), "pause", "pauses");
    buffer_printf(line, " (%s in all, longest %s)",
                  text_duration(total, health_value(health, COUNTER_PAUSE_NS)),
                  text_duration(longest, health_value(health, COUNTER_LONGEST_PAUSE_NS)));
}

void health_put_span(struct buffer *line, const struct health_span *span, const char *prefix)
{
    int64_t asked = span->until - span->since;
    char from[MOMENT_TEXT_SIZE];
    char to[MOMENT_TEXT_SIZE];

    if (span->chosen || span->held < asked) {
        /* Rounded down, so that a gap never reads as 100%. */
        int permille = asked > 0 ? (int)((__int128)span->held * 1000 / asked) : 0;

        buffer_printf(line, "%sholds %d.%d%% of %s to %s", prefix, permille / 10, permille % 10,
                      moment_format(from, span->since), moment_format(to, span->until));
    }
    if (span->chosen && (span->first < span->since || span->last > span->until))
        buffer_printf(line, ", in whole slices from %s to %s", moment_format(from, span->first),
                      moment_format(to, span->last));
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

/* What the reader must act on comes first. */
static void put_causes(struct buffer *line, const json_t *anomalies)
{
    size_t count = json_array_size(anomalies);

    for (size_t i = 0; i < count && i < CAUSES_NAMED_MAX; i++)
        buffer_printf(line, "%s%s", i ? ", " : "see ",
                      json_text(json_array_get(anomalies, i), "cause"));
    if (count > 0)
        buffer_printf(line, "%s below; ", count > CAUSES_NAMED_MAX ? " and more" : "");
}

static json_t *render_summary(const struct health *health, size_t warnings, const json_t *anomalies)
{
    struct buffer line = {0};
    const char *joint = "tier ";

    buffer_printf(&line, "health: %s%s: ", health->capture, health->replayed ? " (replayed)" : "");
    put_causes(&line, anomalies);
    for (enum tier tier = 0; tier < TIER_NOT_GIVEN; tier++) {
        if (health->tiers[tier]) {
            buffer_printf(&line, "%s%s", joint, tier_name(tier));
            joint = " and ";
        }
    }
    buffer_printf(&line, ", ");
    put_count(&line, health_value(health, COUNTER_PROCESSES), "process", "processes");
    put_sources(&line, health);
    put_executions(&line, health);
    put_transfers(&line, health);
    put_stacks(&line, health);
    if (health->tiers[TIER_CONTINUOUS] || health->tiers[TIER_SERIALIZED])
        put_samples(&line, health);
    put_coverage(&line, health);
    put_span(&line, health);
    put_pauses(&line, health);
    if (health_value(health, COUNTER_ENTRIES_FOLDED) > 0)
        buffer_printf(&line, "; %" PRIu64 " small entries folded into remainders",
                      health_value(health, COUNTER_ENTRIES_FOLDED));
    buffer_printf(&line, "; ");
    put_count(&line, warnings, "warning", "warnings");
    buffer_printf(&line, ", ");
    put_count(&line, json_array_size(anomalies), "anomaly", "anomalies");
    return take_string(&line);
}

static json_t *render_warnings(const struct health *health)
{
    json_t *warnings = json_array();

    if (!health->tiers[TIER_SERIALIZED])
        return warnings;
    json_array_append_new(warnings, json_string("warning: the serialized tier perturbs the job, "
                                                "in three ways:"));
    for (int i = 0; i < TIER_PERTURBATIONS; i++)
        json_array_append_new(warnings,
                              json_sprintf("warning: (%d) %s", i + 1, tier_perturbations[i]));
    return warnings;
}

static json_t *render_anomaly(enum counter counter, const struct health_entry *entry)
{
    const struct counter_info *info = &counter_info[counter];
    json_t *names = json_array();
    json_t *details = json_array();
    struct buffer line = {0};
    size_t named = 0;

    buffer_printf(&line, "anomaly: %s: %" PRIu64, info->what, entry->value);
    for (; named < HEALTH_NAMED_MOST && entry->names[named]; named++) {
        buffer_printf(&line, "%s%s", named ? ", " : " (", entry->names[named]);
        json_array_append_new(names, json_string(entry->names[named]));
    }
    if (entry->processes > named)
        buffer_printf(&line, " and %" PRIu64 " more", entry->processes - named);
    buffer_printf(&line, "%s", named ? ")" : "");
    for (size_t i = 0; i < HEALTH_NAMED_MOST && entry->details[i]; i++) {
        buffer_printf(&line, "%s%s", i ? "; " : ": ", entry->details[i]);
        json_array_append_new(details, json_string(entry->details[i]));
    }
    buffer_printf(&line, ". %s.", info->cure);

    return json_pack("{s:s, s:o, s:o, s:o, s:o, s:o}", "cause", info->name, "count",
                     json_count(entry->value), "process_count", json_count(entry->processes),
                     "processes", names, "details", details, "text", take_string(&line));
}

static json_t *span_json(const struct health_span *span)
{
    return json_pack("{s:I, s:I, s:I, s:I, s:I, s:b}", "since_ns", (json_int_t)span->since,
                     "until_ns", (json_int_t)span->until, "held_ns", (json_int_t)span->held,
                     "first_ns", (json_int_t)span->first, "last_ns", (json_int_t)span->last,
                     "chosen", span->chosen);
}

json_t *health_json(const struct health *health)
{
    json_t *tiers = json_array();
    json_t *counters = json_object();
    json_t *warnings = render_warnings(health);
    json_t *anomalies = json_array();

    for (enum tier tier = 0; tier < TIER_NOT_GIVEN; tier++) {
        if (health->tiers[tier])
            json_array_append_new(tiers, json_string(tier_name(tier)));
    }
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
        const struct health_entry *entry = &health->entries[counter];

        json_object_set_new(counters, counter_info[counter].name, json_count(entry->value));
        if (counter_info[counter].cure && entry->value > 0)
            json_array_append_new(anomalies, render_anomaly(counter, entry));
    }
    json_t *summary = render_summary(health, json_array_size(warnings), anomalies);
    return json_pack("{s:i, s:s, s:b, s:b, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "version",
                     HEALTH_FORMAT_VERSION, "capture", health->capture, "running", health->running,
                     "replayed", health->replayed, "tiers", tiers, "summary", summary, "warnings",
                     warnings, "anomalies", anomalies, "pc_label_cap",
                     json_count(health->pc_label_cap), "counters", counters, "span",
                     span_json(&health->span), "sources",
                     health->sources ? json_incref(health->sources) : json_array());
}

json_t *health_lines(const json_t *document)
{
    json_t *lines = json_array();
    json_t *anomaly;
    size_t i;

    json_array_append(lines, json_object_get(document, "summary"));
    json_array_extend(lines, json_object_get(document, "warnings"));
    json_array_foreach (json_object_get(document, "anomalies"), i, anomaly)
        json_array_append(lines, json_object_get(anomaly, "text"));
    return lines;
}

char *health_digest(const json_t *document)
{
    json_t *digest = json_deep_copy(document);
    json_t *counters = json_object_get(digest, "counters");
    const char *name;
    json_t *item;
    size_t index;
    void *next;

    json_object_del(digest, "summary");
    json_object_del(digest, "warnings");
    json_array_foreach (json_object_get(digest, "anomalies"), index, item)
        json_object_del(item, "text");
    json_object_foreach_safe(counters, next, name, item)
    {
        if (json_integer_value(item) == 0)
            json_object_del(counters, name);
    }

    char *text = json_dumps(digest, JSON_COMPACT | JSON_ENSURE_ASCII);
    if (!text)
        memory_exhausted();
    json_decref(digest);
    return text;
}
