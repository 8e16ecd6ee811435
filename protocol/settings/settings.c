#include "protocol/settings/settings.h"

#include "protocol/base/clock.h"
#include "protocol/protocol.h"
#include "protocol/wire/writer.h"

#include <stdio.h>

/* One percent of it is some ten times what an attach and a detach cost. */
static const int64_t OVERHEAD_CYCLE = 300 * SECOND;

int64_t settings_cycle(const struct settings *settings)
{
    if (settings->duty.cycle_ms)
        return settings->duty.cycle_ms * MILLISECOND;
    return settings->max_overhead ? OVERHEAD_CYCLE : 0;
}

bool settings_equal(const struct settings *a, const struct settings *b)
{
    return a->tier == b->tier && a->trace == b->trace && a->period_log2 == b->period_log2 &&
           a->burst_ms == b->burst_ms && a->burst_percent == b->burst_percent &&
           a->duty.on_ms == b->duty.on_ms && a->duty.cycle_ms == b->duty.cycle_ms &&
           a->max_overhead == b->max_overhead && a->alternate == b->alternate;
}

const char *settings_describe(const struct settings *settings, char out[static SETTINGS_TEXT_SIZE])
{
    char period[40] = "";
    char bursts[64] = "";
    char duty[48] = "";
    char overhead[48] = "";

    if (settings->tier != TIER_OFF)
        snprintf(period, sizeof(period), ", a sample every 2^%u cycles", settings->period_log2);
    if (settings->tier == TIER_SERIALIZED)
        snprintf(bursts, sizeof(bursts), ", bursts of %u ms for at most %u%% of the time",
                 settings->burst_ms, settings->burst_percent);
    if (settings->duty.cycle_ms)
        snprintf(duty, sizeof(duty), ", for %u ms in every %u ms", settings->duty.on_ms,
                 settings->duty.cycle_ms);
    if (settings->max_overhead)
        snprintf(overhead, sizeof(overhead), ", collecting's cost limited to %u.%02u%%",
                 settings->max_overhead / OVERHEAD_PERCENT,
                 settings->max_overhead % OVERHEAD_PERCENT);
    snprintf(out, SETTINGS_TEXT_SIZE, "%s, %s%s%s%s%s", tier_name(settings->tier),
             settings->trace ? "traced" : "not traced", period, bursts, duty, overhead);
    return out;
}

void settings_write_fields(struct writer *writer, const struct settings *settings)
{
    writer_uint(writer, settings->tier);
    writer_bool(writer, settings->trace);
    writer_uint(writer, settings->period_log2);
    writer_uint(writer, settings->burst_ms);
    writer_uint(writer, settings->burst_percent);
    writer_uint(writer, settings->duty.on_ms);
    writer_uint(writer, settings->duty.cycle_ms);
}

int settings_write(struct buffer *out, const struct settings *settings, uint64_t serial)
{
    struct writer writer = writer_begin(out, MESSAGE_COLLECT, 4 + SETTINGS_FIELDS);

    writer_bool(&writer, settings != NULL);
    settings_write_fields(&writer, settings ? settings : &(struct settings){0});
    writer_uint(&writer, serial);
    writer_uint(&writer, settings ? settings->max_overhead : 0);
    writer_bool(&writer, settings && settings->alternate);
    return writer_end(&writer);
}

void settings_read_fields(struct reader *reader, struct settings *settings)
{
    settings->tier = (enum tier)reader_uint(reader, TIER_SERIALIZED);
    settings->trace = reader_bool(reader);
    settings->period_log2 = (unsigned)reader_uint(reader, PERIOD_LOG2_MAX);
    settings->burst_ms = (unsigned)reader_uint(reader, BURST_MS_MAX);
    settings->burst_percent = (unsigned)reader_uint(reader, BURST_PERCENT_MAX);
    settings->duty.on_ms = (unsigned)reader_uint(reader, DUTY_CYCLE_MS_MAX);
    settings->duty.cycle_ms = (unsigned)reader_uint(reader, DUTY_CYCLE_MS_MAX);
}

unsigned settings_read_overhead(struct reader *reader)
{
    return reader_has_more(reader) ? (unsigned)reader_uint(reader, OVERHEAD_ANY) : 0;
}

bool settings_read(struct reader *reader, struct settings *settings, uint64_t *serial)
{
    bool collect = reader_bool(reader);

    settings_read_fields(reader, settings);
    *serial = reader_uint(reader, UINT64_MAX);
    settings->max_overhead = settings_read_overhead(reader);
    settings->alternate = reader_optional_bool(reader);
    return collect && !reader->failed && duty_is_valid(settings->duty);
}
