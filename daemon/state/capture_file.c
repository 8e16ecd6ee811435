#include "daemon/state/capture_file.h"

#include "daemon/disk/record.h"
#include "daemon/policy/naming.h"

static void write_terms(struct writer *writer, const struct terms *terms)
{
    writer_uint(writer, terms->tier);
    writer_bool(writer, terms->acknowledged);
    writer_bool(writer, terms->no_trace);
    writer_uint(writer, terms->period_log2);
    writer_uint(writer, terms->burst_ms);
    writer_uint(writer, terms->burst_percent);
    writer_uint(writer, terms->duty.on_ms);
    writer_uint(writer, terms->duty.cycle_ms);
}

static void read_terms(struct reader *fields, struct terms *terms)
{
    terms->tier = (enum tier)reader_uint(fields, TIER_NOT_GIVEN);
    terms->acknowledged = reader_bool(fields);
    terms->no_trace = reader_bool(fields);
    terms->period_log2 = (unsigned)reader_uint(fields, PERIOD_LOG2_MAX);
    terms->burst_ms = (unsigned)reader_uint(fields, BURST_MS_MAX);
    terms->burst_percent = (unsigned)reader_uint(fields, BURST_PERCENT_MAX);
    terms->duty.on_ms = (unsigned)reader_uint(fields, DUTY_CYCLE_MS_MAX);
    terms->duty.cycle_ms = (unsigned)reader_uint(fields, DUTY_CYCLE_MS_MAX);
    fields->failed |= !duty_is_valid(terms->duty);
}

static void write_gap(struct buffer *records, const struct gap *gap)
{
    struct writer writer = writer_begin(records, RECORD_GAP, 7);

    writer_uint(&writer, gap->kind);
    writer_int(&writer, gap->uid);
    record_write_time(&writer, gap->start);
    record_write_time(&writer, gap->end);
    writer_uint(&writer, gap->count);
    writer_uint(&writer, gap->lost.executions);
    writer_uint(&writer, gap->lost.samples);
    record_end(&writer);
}

static void read_gap(struct reader *fields, struct gaps *gaps)
{
    struct gap gap = {.kind = (enum gap_kind)reader_uint(fields, GAP_KINDS - 1)};

    gap.uid = reader_int(fields);
    gap.start = record_read_time(fields);
    gap.end = record_read_time(fields);
    gap.count = reader_uint(fields, UINT64_MAX);
    gap.lost.executions = reader_uint(fields, UINT64_MAX);
    gap.lost.samples = reader_uint(fields, UINT64_MAX);
    gaps_append(gaps, gap);
}

void capture_file_write(struct buffer *records, const struct capture *capture, bool complete)
{
    struct writer writer = writer_begin(records, RECORD_CAPTURE, 29 + SELECTOR_FIELDS);

    writer_text(&writer, span_of(capture->name));
    writer_uint(&writer, capture->owner.uid);
    writer_bool(&writer, capture->owner.reaches_all);
    writer_bool(&writer, capture->standing);
    writer_bool(&writer, capture->launched);
    writer_bool(&writer, capture->replayed);
    writer_bool(&writer, capture->state == CAPTURE_STOPPED && complete);
    writer_bool(&writer, !capture_is_open(capture));
    record_write_time(&writer, capture->wall_start);
    record_write_time(&writer, capture->wall_stop);
    record_write_time(&writer, capture->duration);
    record_write_time(&writer, capture->limit);
    writer_uint(&writer, capture->turned_away);
    write_terms(&writer, &capture->terms);
    record_write_tags(&writer, &capture->tags);
    selector_write(&writer, &capture->selector);
    writer_int(&writer, capture->admin_group);
    writer_bool(&writer, capture->named);
    /* A replay cannot be taken up again, and a client asks anew for what is left of a delay. */
    writer_uint(&writer,
                capture->replayed || capture->state == CAPTURE_WAITING ? 0 : capture->token_digest);
    writer_bool(&writer, capture->orphaned);
    writer_text(&writer, span_of(capture->terms.step_range));
    writer_uint(&writer, capture->terms.max_overhead);
    writer_bool(&writer, capture->terms.alternate);
    record_end(&writer);
    for (size_t i = 0; i < capture->gaps.count; i++)
        write_gap(records, &capture->gaps.items[i]);
}

static struct capture *read_capture(struct reader *fields)
{
    char name[128];

    record_read_shown(fields, name, sizeof(name));
    struct capture *capture = capture_create(name, (struct caller){0});
    capture->owner.uid = (uint32_t)reader_uint(fields, UINT32_MAX);
    capture->owner.reaches_all = reader_bool(fields);
    capture->standing = reader_bool(fields);
    capture->launched = reader_bool(fields);
    capture->replayed = reader_bool(fields);
    capture->saved_as_stopped = reader_bool(fields);
    capture->state = reader_bool(fields) ? CAPTURE_STOPPING : CAPTURE_RUNNING;
    if (capture->saved_as_stopped)
        capture->state = CAPTURE_STOPPED;
    capture->wall_start = record_read_time(fields);
    capture->wall_stop = record_read_time(fields);
    capture->duration = record_read_time(fields);
    capture->limit = record_read_time(fields);
    capture->turned_away = reader_uint(fields, UINT64_MAX);
    read_terms(fields, &capture->terms);
    record_read_tags(fields, &capture->tags);
    selector_read(fields, &capture->selector);
    capture->admin_group = reader_int(fields);
    capture->named = reader_has_more(fields) ? reader_bool(fields) : naming_looks_chosen(name);
    if (reader_has_more(fields)) {
        capture->token_digest = reader_uint(fields, UINT64_MAX);
        capture->orphaned = reader_bool(fields);
    }
    if (reader_has_more(fields))
        span_copy(reader_text(fields, STEP_RANGE_SIZE - 1), capture->terms.step_range,
                  STEP_RANGE_SIZE);
    capture->terms.max_overhead = settings_read_overhead(fields);
    capture->terms.alternate = reader_optional_bool(fields);
    return capture;
}

static void read_record(void *argument, struct frame *record)
{
    struct capture **capture = argument;

    if (record->kind == RECORD_CAPTURE && !*capture)
        *capture = read_capture(&record->fields);
    else if (record->kind == RECORD_GAP && *capture)
        read_gap(&record->fields, &(*capture)->gaps);
}

struct capture *capture_file_read(const struct buffer *records)
{
    struct capture *capture = NULL;

    if (records_each(records, read_record, &capture) == 0 || !capture)
        return capture;
    capture_destroy(capture);
    return NULL;
}
