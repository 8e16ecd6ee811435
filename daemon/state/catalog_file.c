#include "daemon/state/catalog_file.h"

#include "daemon/disk/record.h"
#include "protocol/base/memory.h"
#include "protocol/settings/settings.h"

#include <stdlib.h>

static void write_function(struct buffer *records, size_t id, const struct function *function)
{
    struct writer writer = writer_begin(records, RECORD_FUNCTION, 4);

    writer_uint(&writer, id);
    writer_uint(&writer, function->name);
    writer_uint(&writer, function->symbol);
    writer_uint(&writer, function->checksum);
    record_end(&writer);
}

static void write_sampler(struct buffer *records, size_t id, const struct sampler *sampler)
{
    struct writer writer = writer_begin(records, RECORD_SAMPLER, 7);

    writer_uint(&writer, id);
    writer_uint(&writer, sampler->device);
    writer_uint(&writer, sampler->device_name);
    writer_uint(&writer, sampler->period_log2);
    writer_uint(&writer, sampler->sm_count);
    writer_uint(&writer, sampler->clock_khz);
    writer_bool(&writer, sampler->untraced);
    record_end(&writer);
}

static void write_frame(struct buffer *records, size_t id, const struct host_frame *frame)
{
    struct writer writer = writer_begin(records, RECORD_FRAME, 7);

    writer_uint(&writer, id);
    writer_uint(&writer, frame->parent);
    writer_uint(&writer, frame->kind);
    writer_uint(&writer, frame->name);
    writer_uint(&writer, frame->file);
    writer_uint(&writer, frame->build_id);
    writer_uint(&writer, frame->place);
    record_end(&writer);
}

/* A shape or a GPU. */
static void write_numbers(struct buffer *records, enum record_kind kind, size_t id, uint32_t name,
                          const uint32_t *numbers, size_t count)
{
    struct writer writer = writer_begin(records, kind, 2 + count);

    writer_uint(&writer, id);
    writer_uint(&writer, name);
    for (size_t i = 0; i < count; i++)
        writer_uint(&writer, numbers[i]);
    record_end(&writer);
}

static int compare_depths(const void *left, const void *right, void *frames)
{
    const struct host_frame *a = (struct host_frame *)frames + *(const uint32_t *)left;
    const struct host_frame *b = (struct host_frame *)frames + *(const uint32_t *)right;

    return (a->depth > b->depth) - (a->depth < b->depth);
}

/* Parents first. */
static void write_frames(struct buffer *records, const struct definitions *defined)
{
    uint32_t *ids = must_calloc(defined->frame_count, sizeof(*ids));
    size_t count = 0;

    for (uint32_t id = 0; id < defined->frame_count; id++) {
        if (defined->frames[id].depth > 0)
            ids[count++] = id;
    }
    qsort_r(ids, count, sizeof(*ids), compare_depths, defined->frames);
    for (size_t i = 0; i < count; i++)
        write_frame(records, ids[i], &defined->frames[ids[i]]);
    free(ids);
}

void catalog_file_write(struct buffer *records, const struct definitions *defined)
{
    for (size_t i = 0; i < defined->name_count; i++) {
        struct writer writer = writer_begin(records, RECORD_NAME, 1);

        writer_text(&writer, span_of(defined->names[i]));
        record_end(&writer);
    }
    for (size_t id = 0; id < defined->function_count; id++) {
        if (defined->functions[id].defined)
            write_function(records, id, &defined->functions[id]);
    }
    for (size_t id = 0; id < defined->sampler_count; id++) {
        if (defined->samplers[id])
            write_sampler(records, id, defined->samplers[id]);
    }
    write_frames(records, defined);
    for (size_t id = 0; id < defined->shape_count; id++) {
        const struct shape *shape = &defined->shapes[id];

        if (shape->defined && shape->kernel != NO_ID)
            write_numbers(records, RECORD_SHAPE, id, shape->kernel, shape->fields, SHAPE_FIELDS);
    }
    for (size_t device = 0; device < defined->gpu_count; device++) {
        const struct gpu_model *gpu = &defined->gpus[device];

        if (gpu->defined)
            write_numbers(records, RECORD_GPU, device, gpu->name, gpu->fields, GPU_FIELDS);
    }
}

static uint32_t read_name(const struct catalog *catalog, struct reader *fields)
{
    uint32_t number = (uint32_t)reader_uint(fields, UINT32_MAX);

    fields->failed |= number >= catalog->defined.name_count;
    return number;
}

static bool read_function(struct catalog *catalog, struct reader *fields, struct error *error)
{
    uint32_t id = (uint32_t)reader_uint(fields, LIMIT_IDS - 1);
    struct function function = {.defined = true, .name = read_name(catalog, fields)};

    function.symbol = (uint32_t)reader_uint(fields, UINT32_MAX);
    function.checksum = reader_uint(fields, UINT64_MAX);
    return !fields->failed && catalog_define_function(catalog, id, &function, error) == 0;
}

static bool read_sampler(struct catalog *catalog, struct reader *fields, struct error *error)
{
    uint32_t id = (uint32_t)reader_uint(fields, LIMIT_SAMPLERS - 1);
    struct sampler sampler = {.device = (uint16_t)reader_uint(fields, UINT16_MAX)};

    sampler.device_name = read_name(catalog, fields);
    sampler.period_log2 = (unsigned)reader_uint(fields, PERIOD_LOG2_MAX);
    sampler.sm_count = (uint32_t)reader_uint(fields, UINT32_MAX);
    sampler.clock_khz = (uint32_t)reader_uint(fields, UINT32_MAX);
    sampler.untraced = reader_optional_bool(fields);
    return !fields->failed && catalog_define_sampler(catalog, id, &sampler, error) == 0;
}

static bool read_frame(struct catalog *catalog, struct reader *fields, struct error *error)
{
    uint32_t id = (uint32_t)reader_uint(fields, LIMIT_IDS - 1);
    struct host_frame frame = {.parent = (uint32_t)reader_uint(fields, LIMIT_IDS - 1)};

    frame.kind = (enum host_kind)reader_uint(fields, UINT8_MAX);
    frame.name = read_name(catalog, fields);
    frame.file = read_name(catalog, fields);
    frame.build_id = read_name(catalog, fields);
    frame.place = reader_uint(fields, UINT64_MAX);
    return !fields->failed && id != 0 && (!frame.parent || catalog_frame(catalog, frame.parent)) &&
           catalog_define_frame(catalog, id, frame, error) == 0;
}

static bool read_shape(struct catalog *catalog, struct reader *fields, struct error *error)
{
    uint32_t id = (uint32_t)reader_uint(fields, LIMIT_SHAPES - 1);
    struct shape shape = {.defined = true, .kernel = read_name(catalog, fields)};

    reader_uint32s(fields, shape.fields, SHAPE_FIELDS);
    return !fields->failed && id != 0 && catalog_define_shape(catalog, id, &shape, error) == 0;
}

static bool read_gpu(struct catalog *catalog, struct reader *fields, struct error *error)
{
    uint32_t device = (uint32_t)reader_uint(fields, LIMIT_DEVICES - 1);
    struct gpu_model gpu = {.defined = true, .name = read_name(catalog, fields)};

    reader_uint32s(fields, gpu.fields, GPU_FIELDS);
    return !fields->failed && catalog_define_gpu(catalog, device, &gpu, error) == 0;
}

static void read_record(void *argument, struct frame *record)
{
    struct catalog *catalog = argument;
    struct reader *fields = &record->fields;
    size_t names = catalog->defined.name_count;
    struct error unused;
    bool valid = true;

    if (record->kind == RECORD_NAME)
        valid = catalog_intern(catalog, reader_text(fields, LIMIT_NAME)) == names;
    else if (record->kind == RECORD_FUNCTION)
        valid = read_function(catalog, fields, &unused);
    else if (record->kind == RECORD_SAMPLER)
        valid = read_sampler(catalog, fields, &unused);
    else if (record->kind == RECORD_FRAME)
        valid = read_frame(catalog, fields, &unused);
    else if (record->kind == RECORD_SHAPE)
        valid = read_shape(catalog, fields, &unused);
    else if (record->kind == RECORD_GPU)
        valid = read_gpu(catalog, fields, &unused);
    fields->failed |= !valid;
}

int catalog_file_read(const struct buffer *records, struct catalog *catalog)
{
    int result = records_each(records, read_record, catalog);

    if (result < 0)
        catalog_release(catalog);
    return result;
}
