#include "client/facts/format1.h"

#include "client/facts/health_sum.h"
#include "protocol/base/json.h"
#include "protocol/base/memory.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

struct conversion {
    struct facts *facts;
    struct coverage coverage;
};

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

static bool take_unsigned(const char **rest, const char *words, unsigned *number)
{
    uint64_t wide = 0;
    bool found = take_number(rest, words, &wide) && wide <= UINT_MAX;

    *number = (unsigned)wide;
    return found;
}

/* The same for a number that may have a fraction. */
static bool take_decimal(const char **rest, const char *words, double *number)
{
    if (!take(rest, words))
        return false;

    size_t size = strspn(*rest, "0123456789.");
    char *end;
    *number = strtod(*rest, &end);
    bool found = size > 0 && end == *rest + size;
    *rest += size;
    return found;
}

/* Names may hold any text, so what follows one is sought from the end. */
static const char *find_last(const char *text, const char *words)
{
    const char *last = NULL;

    for (const char *at = strstr(text, words); at; at = strstr(at + 1, words))
        last = at;
    return last;
}

/* tier: serialized, traced, a sample every 2^14 cycles, bursts of 50 ms for at most 5% of ... */
static bool read_settings(struct conversion *conversion, const char *rest)
{
    struct span name = {rest, strcspn(rest, ",")};
    struct settings settings = {.tier = tier_named(name)};

    if (settings.tier == TIER_NOT_GIVEN)
        return false;
    conversion->facts->tiers[settings.tier] = true;
    rest += name.size;
    settings.trace = take(&rest, ", traced");
    if (!settings.trace && !take(&rest, ", not traced"))
        return false;
    if (settings.tier != TIER_OFF &&
        !(take_unsigned(&rest, ", a sample every 2^", &settings.period_log2) &&
          take(&rest, " cycles")))
        return false;
    if (settings.tier == TIER_SERIALIZED &&
        !(take_unsigned(&rest, ", bursts of ", &settings.burst_ms) &&
          take_unsigned(&rest, " ms for at most ", &settings.burst_percent) &&
          take(&rest, "% of the time")))
        return false;
    if (*rest && !(take_unsigned(&rest, ", for ", &settings.duty.on_ms) &&
                   take_unsigned(&rest, " ms in every ", &settings.duty.cycle_ms)))
        return false;
    facts_add_settings(conversion->facts, &settings);
    return true;
}

/* gpu: H100, 132 SMs at up to 1980 MHz, sampled every 2^18 cycles */
static bool read_gpu(struct conversion *conversion, const char *name)
{
    const char *unit = find_last(name, " SMs at up to ");
    const char *rest = unit ? memrchr(name, ',', (size_t)(unit - name)) : NULL;
    size_t name_size = rest ? (size_t)(rest - name) : 0;
    uint64_t sms;
    uint64_t clock;
    uint64_t period;

    return rest && take_number(&rest, ", ", &sms) && take_number(&rest, " SMs at up to ", &clock) &&
           take_number(&rest, " MHz, sampled every 2^", &period) &&
           facts_add(conversion->facts, FACT_GPU,
                     json_pack("{s:s%, s:o, s:o, s:o}", "name", name, name_size, "sms",
                               json_count(sms), "clock_mhz", json_count(clock), "period_log2",
                               json_count(period)));
}

static uint64_t round_ns(double nanoseconds)
{
    return nanoseconds < (double)INT64_MAX ? (uint64_t)(nanoseconds + 0.5) : INT64_MAX;
}

static bool take_duration(const char **rest, const char *words, uint64_t *nanoseconds)
{
    static const char *const units[] = {" ns", " us", " ms", " s"};
    double value;

    if (!take_decimal(rest, words, &value))
        return false;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        *nanoseconds = round_ns(value);
        if (take(rest, units[i]))
            return true;
        value *= 1000;
    }
    return false;
}

/*
 * coverage: job[812] was attached for 50.0% and sampled for 10.0% of 3.00 s; ...
 * A merge has put "@HOST" after the name, once or more.
 */
static bool read_coverage(struct conversion *conversion, const char *text)
{
    const char *end = find_last(text, " was attached for ");
    const char *rest = end;
    struct process_coverage process = {.tier = TIER_NOT_GIVEN};
    double attached;
    double sampled;

    if (!end || !take_decimal(&rest, " was attached for ", &attached) ||
        !take_decimal(&rest, "% and sampled for ", &sampled) ||
        !take_duration(&rest, "% of ", &process.selected) || process.selected == 0)
        return false;
    process.attached = round_ns((double)process.selected * attached / 100);
    process.sampled = round_ns((double)process.selected * sampled / 100);

    char *name = must_asprintf("%.*s", (int)(end - text), text);
    char *bracket = strrchr(name, ']');
    process.host = health_sole_host(conversion->facts->health);
    if (bracket && bracket[1] == '@') {
        process.host = strrchr(bracket, '@') + 1;
        bracket[1] = '\0';
    }
    rest = strrchr(name, '[');
    if (rest)
        take_number(&rest, "[", &process.pid);
    process.name = name;
    coverage_add(&conversion->coverage, process);
    free(name);
    return true;
}

/* busy: 250 ns of 1000 ns, GPU 0, pid 812, host node */
static bool read_busy(struct conversion *conversion, const char *rest)
{
    uint64_t busy;
    uint64_t attached;
    uint64_t device;
    uint64_t pid;

    return take_number(&rest, "", &busy) && take_number(&rest, " ns of ", &attached) &&
           attached > 0 && take_number(&rest, " ns, GPU ", &device) &&
           take_number(&rest, ", pid ", &pid) && take(&rest, ", host ") &&
           facts_add(conversion->facts, FACT_BUSY,
                     json_pack("{s:s, s:o, s:o, s:o, s:o}", "host", rest, "pid", json_count(pid),
                               "device", json_count(device), "busy_ns", json_count(busy),
                               "attached_ns", json_count(attached)));
}

/* source: 1200 bytes, modified 1700000000, k.cu */
static bool read_file(struct conversion *conversion, const char *rest)
{
    uint64_t size;
    uint64_t modified;

    return take_number(&rest, "", &size) && take_number(&rest, " bytes, modified ", &modified) &&
           take(&rest, ", ") &&
           facts_add(conversion->facts, FACT_FILE,
                     json_pack("{s:s, s:o, s:o}", "name", rest, "size", json_count(size),
                               "modified", json_count(modified)));
}

static bool read_note(struct conversion *conversion, const char *rest)
{
    facts_add_note(conversion->facts, "%s", rest);
    return true;
}

static bool begins_with_any(const char *text, const char *const *prefixes)
{
    while (*prefixes && !text_begins(text, *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

static void convert_comment(struct conversion *conversion, const char *text, bool repeated)
{
    static const char *const implied[] = {"pcsampd ", "#", "warning: ", NULL};
    static const char *const of_report[] = {"span: ", "health: ", "anomaly: ", NULL};
    static const struct {
        const char *prefix;
        bool (*read)(struct conversion *conversion, const char *rest);
    } readers[] = {
        {"tier: ", read_settings}, {"gpu: ", read_gpu},     {"coverage: ", read_coverage},
        {"busy: ", read_busy},     {"source: ", read_file}, {"note: ", read_note},
    };
    struct facts *facts = conversion->facts;

    if (begins_with_any(text, implied))
        return;
    if (begins_with_any(text, of_report)) {
        if (!facts->counted && !repeated)
            json_array_append_new(facts->stated, json_string(text));
        return;
    }
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        const char *rest = text;

        if (take(&rest, readers[i].prefix) && readers[i].read(conversion, rest))
            return;
    }
    if (text[0])
        facts_add_note(facts, "%s", text);
}

/* The format does not tell which process ran which tier, so that is known only if all ran one. */
static enum tier sole_tier(const struct facts *facts)
{
    enum tier sole = TIER_NOT_GIVEN;

    for (enum tier tier = 0; tier < TIER_NOT_GIVEN; tier++) {
        if (facts->tiers[tier] && sole != TIER_NOT_GIVEN)
            return TIER_NOT_GIVEN;
        sole = facts->tiers[tier] ? tier : sole;
    }
    return sole;
}

void format1_convert(struct facts *facts, const struct profile *profile)
{
    struct conversion conversion = {.facts = facts};
    bool *seen = must_calloc(profile->string_count, sizeof(*seen));

    facts->stated = json_array();
    for (size_t i = 0; i < profile->comment_count; i++) {
        uint32_t number = profile->comments[i];

        convert_comment(&conversion, profile->strings[number], seen[number]);
        seen[number] = true;
    }
    for (size_t i = 0; i < conversion.coverage.count; i++)
        conversion.coverage.processes[i].tier = sole_tier(facts);
    json_object_set_new(facts->health, "coverage", coverage_json(&conversion.coverage));
    coverage_release(&conversion.coverage);
    free(seen);
}
