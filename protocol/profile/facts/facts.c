#include "protocol/profile/facts/facts.h"

#include "protocol/base/json.h"
#include "protocol/base/memory.h"

#include <stdlib.h>
#include <string.h>

/* The length up to which a list of sums takes new facts in that detail. */
static const size_t sums_max[] = {
    [FACT_DETAIL_ALL] = 16000,
    [FACT_DETAIL_REQUIRED] = 24000,
    [FACT_DETAIL_NONE] = SIZE_MAX,
};

/* Free it. Equal facts have equal keys, as fact_conform() orders their fields. */
static char *key_of(enum fact_kind kind, const json_t *fact)
{
    char *text = json_dumps(fact, JSON_COMPACT);

    if (!text)
        memory_exhausted();

    char *key = must_asprintf("%s %s", fact_schema[kind].key, text);
    free(text);
    return key;
}

static void append(struct facts *facts, enum fact_kind kind, json_t *fact)
{
    if (!facts->lists[kind])
        facts->lists[kind] = json_array();
    json_array_append(facts->lists[kind], fact);
}

/* The fact that this one is added to. NULL if it would be a new one, and there is no room. */
static json_t *find_sum(struct facts *facts, enum fact_kind kind, const json_t *fact,
                        enum fact_detail detail)
{
    json_t *empty = fact_without_sums(kind, fact, detail);
    char *key = key_of(kind, empty);
    json_t *sum = json_object_get(facts->sums, key);

    if (!sum && json_array_size(facts->lists[kind]) < sums_max[detail]) {
        if (!facts->sums)
            facts->sums = json_object();
        sum = empty;
        json_object_set(facts->sums, key, sum);
        append(facts, kind, sum);
    }
    json_decref(empty);
    free(key);
    return sum;
}

/* Keeps a repeat only as the schema allows. `part` is where it is from in a merge, or NULL. */
static void admit(struct facts *facts, enum fact_kind kind, json_t *fact, const struct facts *part)
{
    if (fact_schema[kind].repeats == REPEATS_ALWAYS) {
        append(facts, kind, fact);
        return;
    }
    if (fact_schema[kind].repeats == REPEATS_SUMMED) {
        json_t *sum = NULL;

        for (enum fact_detail detail = FACT_DETAIL_ALL; !sum; detail++)
            sum = find_sum(facts, kind, fact, detail);
        fact_add_sums(kind, sum, fact);
        return;
    }

    char *key = key_of(kind, fact);
    json_int_t copies = json_number(facts->copies, key);

    if (copies == 0 || (fact_schema[kind].repeats == REPEATS_IN_PART &&
                        (!part || copies < json_number(part->copies, key)))) {
        if (!facts->copies)
            facts->copies = json_object();
        json_object_set_new(facts->copies, key, json_integer(copies + 1));
        append(facts, kind, fact);
    }
    free(key);
}

bool facts_add(struct facts *facts, enum fact_kind kind, json_t *fact)
{
    json_t *kept = fact_conform(kind, fact);

    json_decref(fact);
    if (!kept)
        return false;
    admit(facts, kind, kept, NULL);
    json_decref(kept);
    return true;
}

static void set_unless_zero(json_t *fact, const char *key, unsigned value)
{
    if (value > 0)
        json_object_set_new(fact, key, json_integer(value));
}

void facts_add_settings(struct facts *facts, const struct settings *settings)
{
    json_t *fact =
        json_pack("{s:s, s:b}", "tier", tier_name(settings->tier), "traced", settings->trace);

    set_unless_zero(fact, "period_log2", settings->period_log2);
    set_unless_zero(fact, "burst_ms", settings->burst_ms);
    set_unless_zero(fact, "burst_percent", settings->burst_percent);
    set_unless_zero(fact, "duty_on_ms", settings->duty.on_ms);
    set_unless_zero(fact, "duty_cycle_ms", settings->duty.cycle_ms);
    set_unless_zero(fact, "max_overhead_bp", settings->max_overhead);
    if (settings->alternate)
        json_object_set_new(fact, "alternate", json_true());
    facts_add(facts, FACT_SETTINGS, fact);
}

void facts_add_note(struct facts *facts, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = must_vasprintf_escaped(format, arguments);
    va_end(arguments);

    facts_add(facts, FACT_NOTE, json_pack("{s:s}", "text", text));
    free(text);
}

void facts_absorb(struct facts *sum, const struct facts *part)
{
    json_t *fact;
    size_t index;

    for (enum fact_kind kind = 0; kind < FACT_KINDS; kind++) {
        json_array_foreach (part->lists[kind], index, fact)
            admit(sum, kind, fact, part);
    }
}

void facts_rename_host(struct facts *facts, const char *from, const char *to)
{
    json_t *fact;
    size_t index;

    for (enum fact_kind kind = 0; kind < FACT_KINDS; kind++) {
        json_array_foreach (facts->lists[kind], index, fact) {
            if (json_object_get(fact, "host") && !strcmp(json_text(fact, "host"), from))
                json_object_set_new(fact, "host", json_escaped(to));
        }
    }
}

void facts_release(struct facts *facts)
{
    for (enum fact_kind kind = 0; kind < FACT_KINDS; kind++)
        json_decref(facts->lists[kind]);
    json_decref(facts->copies);
    json_decref(facts->sums);
    json_decref(facts->health);
    json_decref(facts->stated);
    *facts = (struct facts){0};
}

double facts_counted(const struct facts *facts, enum counter counter)
{
    return (double)json_amount(json_object_get(facts->health, "counters"),
                               counter_info[counter].name);
}

unsigned facts_period(const struct facts *facts)
{
    unsigned shortest = 0;
    json_t *gpu;
    size_t index;

    json_array_foreach (facts->lists[FACT_GPU], index, gpu) {
        json_int_t period = json_number(gpu, "period_log2");

        if (period >= PERIOD_LOG2_MIN && period <= PERIOD_LOG2_MAX &&
            (shortest == 0 || period < shortest))
            shortest = (unsigned)period;
    }
    return shortest;
}

/* Takes the line over. */
static void push(json_t *lines, char *line)
{
    if (line[0])
        json_array_append_new(lines, json_string(line));
    free(line);
}

json_t *facts_lines(const struct facts *facts, const struct health *health)
{
    struct process_coverage *ranking = coverage_ranking(&health->coverage);
    json_t *lines = json_array();
    struct buffer span = {0};
    json_t *fact;
    size_t index;

    health_put_span(&span, &health->span, "span: ");
    push(lines, must_buffer_string(&span));
    for (enum fact_kind kind = 0; kind < FACT_KINDS; kind++) {
        json_array_foreach (facts->lists[kind], index, fact)
            push(lines, fact_schema[kind].line(fact));
    }
    for (size_t i = 0; i < health->coverage.count; i++)
        push(lines, coverage_line(&health->coverage, &ranking[i]));
    free(ranking);
    return lines;
}
