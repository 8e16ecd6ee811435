#include "inject/cupti/tracer.h"

#include "protocol/base/clock.h"

#include <errno.h>
#include <stdlib.h>

enum {
    BUFFER_LEAST = 8 << 10,
    BUFFER_FIRST = 64 << 10,
    BUFFER_MOST = 1 << 20,
};

/* Copies and memsets are not reported, but CUPTI leaks on graphs that hold untraced ones. */
static const CUpti_ActivityKind kinds[] = {CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMSET,
                                           CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL};

/* Later releases only add fields to this record. */
typedef CUpti_ActivityKernel9 kernel_record;

struct lent_buffer {
    int64_t clock_offset; /* when it was lent */
    uint64_t generation;
    uint8_t records[];
};

/* CUPTI's buffer callbacks take no argument of ours. */
static struct tracer *the_tracer;

/* Wall minus monotonic, from the tightest of a few readings. Only a step of the clock moves it. */
static int64_t clock_offset(void)
{
    int64_t tightest = INT64_MAX;
    int64_t offset = 0;

    for (int i = 0; i < 3; i++) {
        int64_t before = clock_monotonic();
        int64_t wall = clock_wall();
        int64_t width = clock_monotonic() - before;
        if (width < tightest) {
            tightest = width;
            offset = wall - before - width / 2;
        }
    }
    return offset;
}

static void CUPTIAPI lend_buffer(uint8_t **records, size_t *size, size_t *records_most)
{
    int saved_errno = errno;
    size_t wanted = the_tracer->buffer_size;
    struct lent_buffer *buffer = malloc(sizeof(*buffer) + wanted);

    *records = buffer ? buffer->records : NULL;
    *size = buffer ? wanted : 0;
    *records_most = 0;
    if (buffer) {
        buffer->clock_offset = clock_offset();
        buffer->generation = the_tracer->generation;
        the_tracer->lent++;
    }
    errno = saved_errno;
}

/* `latest` is the last wall-clock time that a record can truly hold. */
static struct execution read_execution(const kernel_record *record, int64_t offset, int64_t latest)
{
    struct execution execution = {
        .name = record->name ? record->name : "",
        .duration = -1,
        .device = record->deviceId,
        .stream = record->streamId,
        .correlation = record->correlationId,
    };

    if (record->start > 0 && record->start <= record->end && record->end <= (uint64_t)latest) {
        execution.start = (int64_t)record->start - offset;
        execution.duration = (int64_t)(record->end - record->start);
    }
    return execution;
}

static void post_executions(struct tracer *tracer, struct lent_buffer *buffer, size_t size)
{
    struct item *item =
        item_create(ITEM_EXECUTIONS, size / sizeof(kernel_record), sizeof(struct execution));
    int64_t offset = clock_offset();
    bool stepped = llabs(offset - buffer->clock_offset) > MILLISECOND;
    int64_t latest = stepped ? 0 : clock_wall() + SECOND;
    CUpti_Activity *record = NULL;
    size_t count = 0;

    while (tracer->cupti->ActivityGetNextRecord(buffer->records, size, &record) == CUPTI_SUCCESS) {
        const kernel_record *kernel = (const kernel_record *)record;

        if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
            continue;
        if (kernel->end == 0 && tracer->forcing)
            tracer->unfinished++;
        else if (item && count < item->count)
            ((struct execution *)item->data)[count++] = read_execution(kernel, offset, latest);
        else
            inbox_count(tracer->inbox, COUNTER_QUEUE_EXECUTIONS, 1);
    }
    if (count == 0) {
        free(item);
        return;
    }
    item->count = count;
    inbox_post(tracer->inbox, item);
}

static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *records, size_t size,
                                 size_t used)
{
    int saved_errno = errno;

    (void)context, (void)stream, (void)size;
    if (!records)
        return;
    struct lent_buffer *buffer = (void *)(records - offsetof(struct lent_buffer, records));
    if (the_tracer->open && used > 0)
        post_executions(the_tracer, buffer, used);
    the_tracer->returned_bytes += used;
    the_tracer->lent -= buffer->generation == the_tracer->generation;
    free(buffer);
    errno = saved_errno;
}

void tracer_init(struct tracer *tracer, const struct cupti *cupti, struct inbox *inbox)
{
    tracer->cupti = cupti;
    tracer->inbox = inbox;
    the_tracer = tracer;
}

int tracer_enable(struct tracer *tracer, struct error *error)
{
    const struct cupti *cupti = tracer->cupti;

    if (tracer->enabled)
        return 0;
    tracer->buffer_size = BUFFER_FIRST;

    if (CUPTI_CALL(cupti, error, ActivityRegisterCallbacks, lend_buffer, take_buffer))
        return -EIO;

    tracer->enabled = true;
    for (size_t i = 0; i < sizeof(kinds) / sizeof(kinds[0]); i++) {
        if (CUPTI_CALL(cupti, error, ActivityEnable, kinds[i])) {
            tracer_disable(tracer);
            return -EIO;
        }
    }
    return 0;
}

static void flush(struct tracer *tracer, uint32_t flags)
{
    struct error error;
    size_t dropped = 0;

    if (CUPTI_CALL(tracer->cupti, &error, ActivityFlushAll, flags))
        inbox_trouble(tracer->inbox, COUNTER_CUPTI_FAILED, "%s", error.text);
    if (tracer->cupti->ActivityGetNumDroppedRecords(NULL, 0, &dropped) == CUPTI_SUCCESS &&
        tracer->open)
        inbox_count(tracer->inbox, COUNTER_ACTIVITY_DROPPED, dropped);
}

bool tracer_flush(struct tracer *tracer)
{
    if (!tracer->enabled)
        return true;
    flush(tracer, 0);
    return tracer->lent == 0;
}

/*
 * CUPTI keeps a buffer until it is full or the GPU has nothing left to do. One that fills in about
 * a tick bounds what a killed job takes with it, and costs a fast launcher few callbacks.
 */
void tracer_tick(struct tracer *tracer)
{
    tracer_flush(tracer);

    size_t size = atomic_exchange(&tracer->returned_bytes, 0) / 2;
    if (size < tracer->buffer_size / 2)
        size = tracer->buffer_size / 2;
    size = size < BUFFER_LEAST ? BUFFER_LEAST : size > BUFFER_MOST ? BUFFER_MOST : size;
    tracer->buffer_size = size - size % BUFFER_LEAST;
}

void tracer_open(struct tracer *tracer)
{
    if (!tracer_flush(tracer))
        flush(tracer, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    tracer->open = true;
}

uint64_t tracer_close(struct tracer *tracer, bool may_flush)
{
    if (tracer->open && may_flush && !tracer_flush(tracer)) {
        tracer->forcing = true;
        flush(tracer, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    }
    tracer->open = false;
    tracer->forcing = false;
    return atomic_exchange(&tracer->unfinished, 0);
}

void tracer_forget(struct tracer *tracer)
{
    tracer->enabled = false;
    tracer->generation++;
    tracer->lent = 0;
}

void tracer_disable(struct tracer *tracer)
{
    if (!tracer->enabled)
        return;
    for (size_t i = sizeof(kinds) / sizeof(kinds[0]); i-- > 0;)
        tracer->cupti->ActivityDisable(kinds[i]);
    /* The next tool in this process must not be handed our buffers. */
    flush(tracer, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    tracer_forget(tracer);
}
