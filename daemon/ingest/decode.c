#include "daemon/ingest/decode.h"

#include "daemon/ingest/executions.h"
#include "daemon/ingest/reconnect.h"
#include "protocol/base/memory.h"

#include <errno.h>

enum {
    METRIC_NAME_MAX = 256
};

static int decode_name(struct process *process, struct reader *fields, struct error *error)
{
    uint32_t id = (uint32_t)reader_uint(fields, LIMIT_IDS - 1);
    struct span text = reader_text(fields, LIMIT_NAME);

    return fields->failed ? 0 : catalog_define_name(&process->catalog, id, text, error);
}

static int decode_function(struct process *process, struct reader *fields, struct error *error)
{
    uint32_t id = (uint32_t)reader_uint(fields, LIMIT_IDS - 1);
    struct function function = {.defined = true};

    function.checksum = reader_uint(fields, UINT64_MAX);
    function.symbol = (uint32_t)reader_uint(fields, UINT32_MAX);
    function.name = catalog_name(&process->catalog, reader_int(fields));
    /* Without its name it stays undefined, and its samples are counted as such. */
    if (fields->failed || function.name == NO_ID)
        return 0;
    return catalog_define_function(&process->catalog, id, &function, error);
}

static int decode_frame(struct process *process, struct reader *fields, struct error *error)
{
    struct catalog *catalog = &process->catalog;
    uint32_t id = (uint32_t)reader_uint(fields, LIMIT_IDS - 1);
    struct host_frame frame = {0};

    frame.parent = (uint32_t)reader_uint(fields, LIMIT_IDS - 1);
    frame.kind = (enum host_kind)reader_uint(fields, UINT8_MAX);
    frame.name = catalog_name(catalog, reader_int(fields));
    frame.file = catalog_name(catalog, reader_int(fields));
    frame.build_id = catalog_name(catalog, reader_int(fields));
    frame.place = reader_uint(fields, UINT64_MAX);
    fields->failed |= id == 0;
    /* Without its parts it stays undefined, and the executions that refer to it are counted. */
    if (fields->failed || frame.name == NO_ID || frame.file == NO_ID || frame.build_id == NO_ID ||
        (frame.parent && !catalog_frame(catalog, frame.parent)))
        return 0;
    return catalog_define_frame(catalog, id, frame, error);
}

static int decode_shape(struct process *process, struct reader *fields, struct error *error)
{
    uint32_t id = (uint32_t)reader_uint(fields, LIMIT_SHAPES - 1);
    struct shape shape = {.defined = true};

    shape.kernel = catalog_name(&process->catalog, reader_int(fields));
    reader_uint32s(fields, shape.fields, SHAPE_FIELDS);
    fields->failed |= id == 0;
    /* Without its name it stays undefined, and the executions that refer to it are counted. */
    if (fields->failed || shape.kernel == NO_ID)
        return 0;
    return catalog_define_shape(&process->catalog, id, &shape, error);
}

static int decode_gpu_limits(struct process *process, struct reader *fields, struct error *error)
{
    uint32_t device = (uint32_t)reader_uint(fields, LIMIT_DEVICES - 1);
    struct gpu_model gpu = {.defined = true};

    gpu.name = catalog_intern(&process->catalog, reader_text(fields, METRIC_NAME_MAX));
    reader_uint32s(fields, gpu.fields, GPU_FIELDS);
    return fields->failed ? 0 : catalog_define_gpu(&process->catalog, device, &gpu, error);
}

static void decode_metrics(struct catalog *catalog, struct reader *fields, struct sampler *sampler)
{
    size_t count = reader_array(fields);

    fields->failed |= count % 2 != 0 || count / 2 > LIMIT_METRICS;
    for (size_t i = 0; i < LIMIT_METRICS; i++) {
        sampler->metrics[i].kind = METRIC_SAMPLES;
        sampler->metrics[i].reason = NO_ID;
    }
    for (size_t i = 0; !fields->failed && i < count / 2; i++) {
        size_t index = reader_uint(fields, LIMIT_METRICS - 1);
        struct span reason;

        sampler->metrics[index].kind =
            metric_classify(reader_text(fields, METRIC_NAME_MAX), &reason);
        sampler->metrics[index].reason = reason.size ? catalog_intern(catalog, reason) : NO_ID;
    }
}

static int decode_sampler(struct process *process, struct reader *fields, struct error *error)
{
    uint32_t id = (uint32_t)reader_uint(fields, LIMIT_SAMPLERS - 1);
    int64_t device = reader_int(fields);
    struct sampler sampler = {.device = device < 0 ? NO_DEVICE : (uint16_t)device};

    sampler.device_name = catalog_intern(&process->catalog, reader_text(fields, METRIC_NAME_MAX));
    sampler.period_log2 = (unsigned)reader_uint(fields, PERIOD_LOG2_MAX);
    sampler.sm_count = (uint32_t)reader_uint(fields, UINT32_MAX);
    sampler.clock_khz = (uint32_t)reader_uint(fields, UINT32_MAX);
    decode_metrics(&process->catalog, fields, &sampler);
    sampler.untraced = reader_optional_bool(fields);
    fields->failed |= device >= LIMIT_DEVICES;
    return fields->failed ? 0 : catalog_define_sampler(&process->catalog, id, &sampler, error);
}

static bool is_serialized(const struct process *process)
{
    return process->settings.tier == TIER_SERIALIZED;
}

static void take_sample(struct process *process, uint32_t sampler_id, const int64_t *cells,
                        struct row_batch *batch)
{
    const struct sampler *sampler = catalog_sampler(&process->catalog, sampler_id);
    const struct function *function = catalog_function(&process->catalog, cells[SAMPLE_FUNCTION]);
    uint64_t *counters = process->history.counters;
    uint64_t count = (uint64_t)cells[SAMPLE_COUNT];

    /* Without the sampler's metrics, a count may be samples or a subset of them. */
    enum metric_kind kind = sampler ? sampler->metrics[cells[SAMPLE_METRIC]].kind : METRIC_OTHER;
    if (kind == METRIC_SAMPLES)
        counters[COUNTER_SAMPLES_RECEIVED] += count;
    if (!sampler || !function) {
        counters[COUNTER_UNDEFINED]++;
        counters[COUNTER_SAMPLES_DROPPED] += kind == METRIC_SAMPLES ? count : 0;
        return;
    }
    if (kind == METRIC_OTHER || count == 0)
        return;

    struct row row = {.key = {
                          .kernel = function->name,
                          .device = sampler->device,
                          .serialized = is_serialized(process) ? SERIALIZED_TRUE : SERIALIZED_FALSE,
                          .function = (uint32_t)cells[SAMPLE_FUNCTION],
                          .pc = (uint32_t)cells[SAMPLE_PC],
                          .reason = sampler->metrics[cells[SAMPLE_METRIC]].reason,
                          .sampler = sampler_id,
                      }};
    row.values[kind == METRIC_SAMPLES ? VALUE_SAMPLES : VALUE_NOT_ISSUED] = count;
    if (is_serialized(process))
        join_sample(&process->join, (uint32_t)cells[SAMPLE_CORRELATION], &row);
    else
        *row_batch_next(batch, &process->history.open_rows) = row;
}

static int decode_samples(struct process *process, struct reader *fields, struct error *error)
{
    uint32_t sampler = (uint32_t)reader_uint(fields, LIMIT_SAMPLERS - 1);
    uint64_t *counters = process->history.counters;
    int64_t cells[SAMPLE_COLUMNS];

    if (process->settings.tier == TIER_OFF)
        return error_set(error, -EINVAL, "it sent PC samples although its tier is off");
    counters[COUNTER_SAMPLES_TAKEN] += reader_uint(fields, INT64_MAX);
    counters[COUNTER_SAMPLES_NON_USER] += reader_uint(fields, INT64_MAX);
    counters[COUNTER_HARDWARE_DROPPED] += reader_uint(fields, INT64_MAX);

    struct rows rows = reader_rows(fields, SAMPLE_COLUMNS);
    struct row_batch batch = {0};
    int result = 0;

    while (result == 0 && rows_next(&rows, cells)) {
        if (!cell_fits(cells[SAMPLE_PC], UINT32_MAX) ||
            !cell_fits(cells[SAMPLE_CORRELATION], UINT32_MAX) ||
            !cell_fits(cells[SAMPLE_METRIC], LIMIT_METRICS - 1) ||
            !cell_fits(cells[SAMPLE_COUNT], UINT32_MAX))
            result =
                error_set(error, -EINVAL, "a sample's PC, id, metric or count is out of range");
        else
            take_sample(process, sampler, cells, &batch);
    }
    row_batch_flush(&batch, &process->history.open_rows);
    return result;
}

static int decode_window(struct process *process, struct reader *fields, struct error *error)
{
    uint64_t kind = reader_uint(fields, UINT64_MAX);
    int64_t start = (int64_t)reader_uint(fields, INT64_MAX);
    int64_t end = (int64_t)reader_uint(fields, INT64_MAX);
    uint64_t *counters = process->history.counters;

    if (fields->failed || kind < WINDOW_QUIET || kind > WINDOW_BURST_OPEN)
        return 0;
    if (!is_serialized(process))
        return error_set(error, -EINVAL, "it sent a window although its tier is %s",
                         tier_name(process->settings.tier));
    if (end < start)
        return error_set(error, -EINVAL, "a window ends before it starts");

    windows_add(&process->join.windows, (enum window_kind)kind, start, end);
    counters[COUNTER_WINDOWS]++;
    if (kind == WINDOW_BURST) {
        counters[COUNTER_BURSTS]++;
        counters[COUNTER_BURST_NS] += (uint64_t)(end - start);
    }
    return 0;
}

static void note_unknown(struct process *process, struct span name, struct span detail)
{
    struct error text;

    error_format(&text, "%.*s %.*s", (int)name.size, name.data, (int)detail.size, detail.data);
    process->problems[COUNTER_OTHER_TROUBLE] = true;
    process_note(process, COUNTER_OTHER_TROUBLE, text.text);
}

static int decode_counter(struct process *process, struct reader *fields, struct error *error)
{
    struct span name = reader_text(fields, LIMIT_TEXT);
    enum counter counter = counter_named(name, SOURCE_COUNTER);
    uint64_t amount = reader_uint(fields, INT64_MAX);

    (void)error;
    if (counter == COUNTER_QUEUE_EXECUTIONS || counter == COUNTER_DISCONNECTED_EXECUTIONS)
        process->progress.lost_executions += amount;
    if (counter == COUNTER_QUEUE_SAMPLES || counter == COUNTER_DISCONNECTED_SAMPLES)
        process->progress.lost_samples += amount;
    if (counter == COUNTER_RECONNECTS && amount > 0)
        reconnect_note(process);
    if (process->kept_by == 0 || !process_is_in_step(process))
        return 0;
    if (counter != COUNTER_COUNT)
        process->history.counters[counter] += amount;
    else if (amount > 0)
        note_unknown(process, name, span_of("was counted"));
    return 0;
}

static int decode_problem(struct process *process, struct reader *fields, struct error *error)
{
    struct span name = reader_text(fields, LIMIT_TEXT);
    struct span detail = reader_text(fields, LIMIT_TEXT);
    enum counter counter = counter_named(name, SOURCE_PROBLEM);
    struct error text;

    (void)error;
    if (fields->failed)
        return 0;
    if (counter == COUNTER_COUNT) {
        note_unknown(process, name, detail);
        return 0;
    }
    span_copy(detail, text.text, sizeof(text.text));
    process->problems[counter] = true;
    process_note(process, counter, text.text);
    return 0;
}

int decode_message(struct process *process, struct frame *frame, struct error *error)
{
    static const struct {
        int (*decode)(struct process *, struct reader *, struct error *);
        bool needs_capture; /* dropped unless it is for a current capture */
    } decoders[] = {
        [MESSAGE_NAME] = {decode_name, false},
        [MESSAGE_SAMPLER] = {decode_sampler, false},
        [MESSAGE_FUNCTION] = {decode_function, false},
        [MESSAGE_EXECUTIONS] = {decode_executions, true},
        [MESSAGE_SAMPLES] = {decode_samples, true},
        [MESSAGE_WINDOW] = {decode_window, true},
        [MESSAGE_COUNTER] = {decode_counter, false},
        [MESSAGE_TROUBLE] = {decode_problem, true},
        [MESSAGE_FRAME] = {decode_frame, false},
        [MESSAGE_TRANSFERS] = {decode_transfers, true},
        [MESSAGE_KERNEL_NOTE] = {decode_kernel_note, true},
        [MESSAGE_SPANS] = {decode_spans, true},
        [MESSAGE_TRACED] = {decode_traced, true},
        [MESSAGE_SHAPE] = {decode_shape, false},
        [MESSAGE_GPU_LIMITS] = {decode_gpu_limits, false},
    };

    if (frame->kind >= COUNT_OF(decoders) || !decoders[frame->kind].decode ||
        (decoders[frame->kind].needs_capture &&
         (process->kept_by == 0 || !process_is_in_step(process))))
        return 0;
    int result = decoders[frame->kind].decode(process, &frame->fields, error);
    join_settle(&process->join, &process->history, 0);
    return result;
}
