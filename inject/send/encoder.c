#include "inject/send/encoder.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <utlist.h>

enum {
    BATCH_ROWS = 1024
};

struct definition {
    struct definition *next;
    struct item *item;
    uint64_t sent_on; /* the connection's number */
};

void encoder_init(struct encoder *encoder, struct link *link, struct queue *queue,
                  struct modules *modules, struct stacks *stacks)
{
    *encoder = (struct encoder){
        .link = link,
        .queue = queue,
        .offers = {.link = link, .modules = modules},
        .dictionary = {.link = link},
        .frames = {.stacks = stacks, .dictionary = &encoder->dictionary},
    };
}

static void put_execution_batch(struct encoder *encoder, const struct item *item, size_t first,
                                size_t count)
{
    const struct execution *executions = (const struct execution *)item->data + first;
    bool transfers = item->kind == ITEM_TRANSFERS;
    size_t width = transfers ? TRANSFER_COLUMNS + LAUNCH_COLUMNS : KERNEL_COLUMNS;
    int64_t cells[BATCH_ROWS * (TRANSFER_COLUMNS + LAUNCH_COLUMNS)];
    int64_t previous_start = 0;
    size_t rows = 0;

    frames_send(&encoder->frames);
    for (const struct execution *execution = executions; execution < executions + count;
         execution++) {
        int64_t *row = &cells[rows * width];
        int64_t *launch = row + (transfers ? TRANSFER_COLUMNS : EXECUTION_COLUMNS);

        row[EXECUTION_NAME] = transfers ? execution->transfer
                                        : dictionary_name(&encoder->dictionary, execution->name);
        if (row[EXECUTION_NAME] < 0)
            continue;
        row[EXECUTION_DEVICE] = execution->device;
        row[EXECUTION_STREAM] = execution->stream;
        row[EXECUTION_CORRELATION] = execution->correlation;
        row[EXECUTION_START] = execution->start - previous_start;
        row[EXECUTION_DURATION] = execution->duration;
        for (size_t part = 0; part < STACK_PARTS; part++)
            row[EXECUTION_STACK + part] = execution->stack.leaves[part];
        if (transfers) {
            row[TRANSFER_BYTES] = (int64_t)execution->bytes;
            row[TRANSFER_MEMORY] = execution->memory;
        } else {
            row[KERNEL_SHAPE] = dictionary_shape(&encoder->dictionary,
                                                 (uint32_t)row[EXECUTION_NAME], &execution->shape);
        }
        launch[LAUNCH_THREAD] = execution->launch.thread;
        launch[LAUNCH_LEAD] =
            execution->launch.thread ? execution->start - execution->launch.start : 0;
        launch[LAUNCH_DURATION] = execution->launch.duration;
        previous_start = execution->start;
        rows++;
    }

    struct writer writer =
        link_begin(encoder->link, transfers ? MESSAGE_TRANSFERS : MESSAGE_EXECUTIONS, 2);
    writer_rows(&writer, width, cells, rows);
    if (writer_end(&writer) < 0)
        rows = 0;
    queue_count(encoder->queue, transfers ? COUNTER_TRANSFERS_DROPPED : COUNTER_QUEUE_EXECUTIONS,
                count - rows);
    unsent_note(&encoder->unsent, encoder->link,
                transfers ? COUNTER_TRANSFERS_DROPPED : COUNTER_DISCONNECTED_EXECUTIONS, rows);
}

static void put_span_batch(struct encoder *encoder, const struct item *item, size_t first,
                           size_t count)
{
    const struct host_span *spans = (const struct host_span *)item->data + first;
    int64_t cells[BATCH_ROWS][SPAN_COLUMNS];

    frames_send(&encoder->frames);
    for (size_t i = 0; i < count; i++) {
        cells[i][SPAN_ACTIVITY] = spans[i].activity;
        cells[i][SPAN_THREAD] = spans[i].thread;
        cells[i][SPAN_START] = spans[i].start - (i ? spans[i - 1].start : 0);
        cells[i][SPAN_DURATION] = spans[i].end - spans[i].start;
        for (size_t part = 0; part < STACK_PARTS; part++)
            cells[i][SPAN_STACK + part] = spans[i].stack.leaves[part];
    }

    struct writer writer = link_begin(encoder->link, MESSAGE_SPANS, 2);
    writer_rows(&writer, SPAN_COLUMNS, (int64_t *)cells, count);
    if (writer_end(&writer) < 0)
        queue_count(encoder->queue, COUNTER_SPANS_DROPPED, count);
}

/* Where an execution was lost, the GPU would seem idle. */
static void put_traced(struct encoder *encoder, const struct item *item)
{
    int64_t last_loss = encoder->queue->last_loss;
    struct writer writer = link_begin(encoder->link, MESSAGE_TRACED, 3);

    writer_int(&writer, MIN(MAX(item->traced.from, last_loss), item->traced.until));
    writer_int(&writer, item->traced.until);
    writer_uint(&writer, item->traced.flags);
    writer_end(&writer);
}

/*
 * The item's totals go with its last batch, so that the daemon never sees samples as taken before
 * it has their records. A row that cannot be sent thus shows as unread.
 */
static void put_sample_batch(struct encoder *encoder, const struct item *item, size_t first,
                             size_t count)
{
    const struct sample *samples = (const struct sample *)item->data + first;
    bool last = first + count == item->count;
    int64_t cells[BATCH_ROWS][SAMPLE_COLUMNS];
    int64_t function = -1;
    uint64_t stalled = 0;
    size_t rows = 0;

    for (size_t i = 0; i < count; i++) {
        if (i == 0 || !samples_share_function(&samples[i], &samples[i - 1])) {
            struct sample named = samples[i];

            named.checksum = modules_identify(encoder->offers.modules, named.checksum, named.symbol,
                                              named.function);
            function = dictionary_function(&encoder->dictionary, &named);
            offers_make(&encoder->offers, named.checksum);
        }
        if (function < 0)
            continue;
        stalled += samples[i].counts_once ? samples[i].count : 0;
        cells[rows][SAMPLE_FUNCTION] = function;
        cells[rows][SAMPLE_PC] = samples[i].pc;
        cells[rows][SAMPLE_CORRELATION] = samples[i].correlation;
        cells[rows][SAMPLE_METRIC] = samples[i].metric;
        cells[rows++][SAMPLE_COUNT] = samples[i].count;
    }

    struct writer writer = link_begin(encoder->link, MESSAGE_SAMPLES, 6);
    writer_uint(&writer, item->samples.sampler);
    writer_uint(&writer, last ? item->samples.taken : 0);
    writer_uint(&writer, last ? item->samples.non_user : 0);
    writer_uint(&writer, last ? item->samples.dropped : 0);
    writer_rows(&writer, SAMPLE_COLUMNS, (int64_t *)cells, rows);
    if (writer_end(&writer) == 0)
        unsent_note(&encoder->unsent, encoder->link, COUNTER_DISCONNECTED_SAMPLES, stalled);
    else
        queue_count(encoder->queue, COUNTER_QUEUE_SAMPLES, stalled);
}

static void put_batches(struct encoder *encoder, const struct item *item)
{
    size_t first = 0;

    if (link_is_full(encoder->link)) {
        queue_count_dropped(encoder->queue, item);
        return;
    }
    do {
        size_t count = item->count - first < BATCH_ROWS ? item->count - first : BATCH_ROWS;

        if (item->kind == ITEM_SAMPLES)
            put_sample_batch(encoder, item, first, count);
        else if (item->kind == ITEM_SPANS)
            put_span_batch(encoder, item, first, count);
        else
            put_execution_batch(encoder, item, first, count);
        first += count;
    } while (first < item->count);
}

static bool put_sampler(struct encoder *encoder, const struct item *item)
{
    const struct metric *metrics = (const struct metric *)item->data;
    struct writer writer = link_begin(encoder->link, MESSAGE_SAMPLER, 8);

    writer_uint(&writer, item->sampler.id);
    writer_int(&writer, item->sampler.device);
    writer_text(&writer, span_of(item->sampler.device_name));
    writer_uint(&writer, item->sampler.period_log2);
    writer_uint(&writer, item->sampler.sm_count);
    writer_uint(&writer, item->sampler.clock_khz);
    writer_array(&writer, 2 * item->count);
    for (size_t i = 0; i < item->count; i++) {
        writer_uint(&writer, metrics[i].index);
        writer_text(&writer, span_of(metrics[i].name));
    }
    writer_bool(&writer, item->sampler.untraced);
    return writer_end(&writer) == 0;
}

static struct definition *find_sampler(const struct encoder *encoder, uint32_t id)
{
    struct definition *definition;

    LL_SEARCH_SCALAR(encoder->samplers, definition, item->sampler.id, id);
    return definition;
}

static void keep(struct definition **list, const struct item *item)
{
    size_t size = sizeof(*item) + item->size;
    struct definition *definition = calloc(1, sizeof(*definition) + size);

    if (definition) {
        definition->item = memcpy(definition + 1, item, size);
        LL_PREPEND(*list, definition);
    }
}

static void keep_sampler(struct encoder *encoder, const struct item *item)
{
    if (!find_sampler(encoder, item->sampler.id))
        keep(&encoder->samplers, item);
}

static void keep_gpu_limits(struct encoder *encoder, const struct item *item)
{
    keep(&encoder->gpu_limits, item);
}

/* Those that this connection has not had. */
static void put_gpu_limits(struct encoder *encoder)
{
    struct definition *definition;

    LL_FOREACH (encoder->gpu_limits, definition) {
        const struct item *item = definition->item;

        if (definition->sent_on == encoder->link->connections)
            continue;

        struct writer writer = link_begin(encoder->link, MESSAGE_GPU_LIMITS, 2 + GPU_FIELDS);
        writer_uint(&writer, item->gpu_limits.device);
        writer_text(&writer, span_of(item->gpu_limits.name));
        for (size_t i = 0; i < GPU_FIELDS; i++)
            writer_uint(&writer, item->gpu_limits.fields[i]);
        if (writer_end(&writer) == 0)
            definition->sent_on = encoder->link->connections;
    }
}

static void put_samples(struct encoder *encoder, const struct item *item)
{
    struct definition *definition = find_sampler(encoder, item->samples.sampler);
    uint64_t connection = encoder->link->connections;

    if (definition && definition->sent_on != connection && put_sampler(encoder, definition->item))
        definition->sent_on = connection;
    put_batches(encoder, item);
}

static void put_kernel_note(struct encoder *encoder, const struct item *item)
{
    int64_t name = dictionary_name(&encoder->dictionary, item->note.name);

    if (name < 0)
        return;

    struct writer writer = link_begin(encoder->link, MESSAGE_KERNEL_NOTE, 5);
    writer_int(&writer, name);
    writer_uint(&writer, item->note.device);
    writer_uint(&writer, item->note.kind);
    writer_uint(&writer, item->note.runs);
    writer_uint(&writer, item->note.nanoseconds);
    writer_end(&writer);
}

static void put_device(struct encoder *encoder, const struct item *item)
{
    struct writer writer = link_begin(encoder->link, MESSAGE_DEVICE, 2);

    writer_uint(&writer, item->device.number);
    writer_bytes(&writer, item->device.uuid, GPU_UUID_SIZE);
    writer_end(&writer);
}

static void put_window(struct encoder *encoder, const struct item *item)
{
    struct writer writer = link_begin(encoder->link, MESSAGE_WINDOW, 3);

    writer_uint(&writer, item->window.kind);
    writer_int(&writer, item->window.start);
    writer_int(&writer, item->window.end);
    writer_end(&writer);
}

static void put_problem(struct encoder *encoder, const struct item *item)
{
    /* An older daemon would make an anomaly of this note. */
    if (item->problem == COUNTER_PROVENANCE_MISSING &&
        encoder->link->daemon_minor < PROTOCOL_MINOR_PROVENANCE)
        return;

    struct writer writer = link_begin(encoder->link, MESSAGE_TROUBLE, 2);
    writer_text(&writer, span_of(counter_info[item->problem].name));
    writer_text(&writer, span_of((const char *)item->data));
    writer_end(&writer);
}

static void put_state(struct encoder *encoder, const struct item *item)
{
    struct writer writer = link_begin(encoder->link, MESSAGE_STATE, 4);

    writer_uint(&writer, item->state.serial);
    writer_uint(&writer, item->state.phase);
    writer_text(&writer, span_of(item->state.note));
    writer_bool(&writer, false); /* the cubins of graphs are never missed for a late attach */
    writer_end(&writer);
}

static void put_times(struct encoder *encoder, const struct item *item)
{
    struct writer writer = link_begin(encoder->link, MESSAGE_TIMES, TIME_FIELDS);

    for (size_t i = 0; i < TIME_FIELDS; i++)
        writer_uint(&writer, ((const uint64_t *)item->data)[i]);
    writer_end(&writer);
}

void encoder_put(struct encoder *encoder, const struct item *item, bool deliverable)
{
    static void (*const put[])(struct encoder *, const struct item *) = {
        [ITEM_EXECUTIONS] = put_batches,
        [ITEM_SAMPLES] = put_samples,
        [ITEM_SAMPLER] = keep_sampler,
        [ITEM_WINDOW] = put_window,
        [ITEM_PROBLEM] = put_problem,
        [ITEM_STATE] = put_state,
        [ITEM_TIMES] = put_times,
        [ITEM_TRANSFERS] = put_batches,
        [ITEM_KERNEL_NOTE] = put_kernel_note,
        [ITEM_SPANS] = put_batches,
        [ITEM_TRACED] = put_traced,
        [ITEM_DEVICE] = put_device,
        [ITEM_GPU_LIMITS] = keep_gpu_limits,
    };

    if (deliverable || item->kind == ITEM_SAMPLER || item->kind == ITEM_GPU_LIMITS)
        put[item->kind](encoder, item);
    else if (item->kind == ITEM_EXECUTIONS)
        queue_count(encoder->queue, COUNTER_DISCONNECTED_EXECUTIONS, item->count);
    else if (item->kind == ITEM_TRANSFERS)
        queue_count_dropped(encoder->queue, item);
    else if (item->kind == ITEM_SAMPLES)
        queue_count(encoder->queue, COUNTER_DISCONNECTED_SAMPLES, item->samples.stalled);
    if (deliverable)
        put_gpu_limits(encoder);
}

void encoder_put_counters(struct encoder *encoder)
{
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
        uint64_t amount = encoder->queue->counters[counter];

        if (counter_info[counter].source != SOURCE_COUNTER || amount == 0)
            continue;

        struct writer writer = link_begin(encoder->link, MESSAGE_COUNTER, 2);
        writer_text(&writer, span_of(counter_info[counter].name));
        writer_uint(&writer, amount);
        if (writer_end(&writer) < 0)
            continue;
        encoder->queue->counters[counter] -= amount;
        unsent_note(&encoder->unsent, encoder->link, counter, amount);
    }
}

void encoder_disconnected(struct encoder *encoder)
{
    unsent_count(&encoder->unsent, encoder->link, encoder->queue);
    offers_release(&encoder->offers);
    dictionary_release(&encoder->dictionary);
    encoder->frames.sent = encoder->frames.last_spare = 0;
}
