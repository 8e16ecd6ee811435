/*
 * Protobuf messages merge when they are concatenated, so the file is written as many small
 * Profile messages. protobuf-c's structs for all samples at once would take 1 KB each.
 */
#include "protocol/profile/pprof.h"

#include "pprof.pb-c.h"
#include "protocol/base/gzip.h"
#include "protocol/base/memory.h"

#include <stdlib.h>

enum {
    MAPPING_ID = 1,
    PENDING_MOST = 64 << 10
};

struct output {
    struct gzip_writer *gzip;
    struct buffer pending;
};

static void flush(struct output *output)
{
    gzip_write(output->gzip, output->pending.data, output->pending.size);
    buffer_truncate(&output->pending, 0);
}

static void put(struct output *output, const Pprof__Profile *part)
{
    uint8_t *room = buffer_reserve(&output->pending, pprof__profile__get_packed_size(part));

    if (!room)
        memory_exhausted();
    output->pending.size += pprof__profile__pack(part, room);
    if (output->pending.size > PENDING_MOST)
        flush(output);
}

static void put_header(struct output *output, struct profile *profile)
{
    static const char *const names[VALUE_COUNT] = {"gpu", "pc_samples", "pc_samples_not_issued",
                                                   "executions"};
    Pprof__ValueType types[VALUE_COUNT];
    Pprof__ValueType *type_list[VALUE_COUNT];
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    Pprof__Profile part = PPROF__PROFILE__INIT;

    for (size_t i = 0; i < VALUE_COUNT; i++) {
        pprof__value_type__init(&types[i]);
        types[i].type = profile_string(profile, names[i]);
        types[i].unit = profile_string(profile, i == VALUE_NANOSECONDS ? "nanoseconds" : "count");
        type_list[i] = &types[i];
    }
    /* Tells pprof that the frames have their names, so that it looks for no binary. */
    mapping.id = MAPPING_ID;
    mapping.filename = profile_string(profile, "[gpu]");
    mapping.has_functions = true;

    part.n_sample_type = VALUE_COUNT;
    part.sample_type = type_list;
    part.default_sample_type = types[VALUE_NANOSECONDS].type;
    part.n_mapping = 1;
    part.mapping = (Pprof__Mapping *[]){&mapping};
    part.time_nanos = profile->start;
    part.duration_nanos = profile->duration;
    part.n_comment = profile->comment_count;
    part.comment = must_calloc(part.n_comment, sizeof(*part.comment));
    for (size_t i = 0; i < part.n_comment; i++)
        part.comment[i] = profile->comments[i];
    part.n_string_table = profile->string_count;
    part.string_table = (char **)profile->strings;
    put(output, &part);
    free(part.comment);
}

static void put_frame(struct output *output, const struct profile_frame *frame, uint64_t id)
{
    Pprof__Function function = PPROF__FUNCTION__INIT;
    Pprof__Line line = PPROF__LINE__INIT;
    Pprof__Location location = PPROF__LOCATION__INIT;
    Pprof__Profile part = PPROF__PROFILE__INIT;

    function.id = line.function_id = location.id = id;
    function.name = frame->name;
    function.system_name = frame->system_name;
    location.mapping_id = MAPPING_ID;
    location.n_line = part.n_function = part.n_location = 1;
    location.line = (Pprof__Line *[]){&line};
    part.function = (Pprof__Function *[]){&function};
    part.location = (Pprof__Location *[]){&location};
    put(output, &part);
}

static void put_sample(struct output *output, const struct profile_sample *from)
{
    Pprof__Label *labels = must_calloc(from->label_count, sizeof(*labels));
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    Pprof__Profile part = PPROF__PROFILE__INIT;

    sample.n_value = VALUE_COUNT;
    sample.value = (int64_t *)from->values;
    sample.n_location_id = from->depth;
    sample.location_id = must_calloc(from->depth, sizeof(*sample.location_id));
    for (size_t i = 0; i < from->depth; i++)
        sample.location_id[i] = from->stack[i] + UINT64_C(1);
    sample.n_label = from->label_count;
    sample.label = must_calloc(from->label_count, sizeof(*sample.label));
    for (size_t i = 0; i < from->label_count; i++) {
        pprof__label__init(&labels[i]);
        labels[i].key = from->labels[i].key;
        labels[i].str = from->labels[i].value;
        sample.label[i] = &labels[i];
    }
    part.n_sample = 1;
    part.sample = (Pprof__Sample *[]){&sample};
    put(output, &part);
    free(sample.label);
    free(sample.location_id);
    free(labels);
}

void pprof_write(struct profile *profile, struct buffer *out)
{
    struct output output = {.gzip = gzip_begin(out)};

    put_header(&output, profile);
    for (size_t i = 0; i < profile->frame_count; i++)
        put_frame(&output, &profile->frames[i], i + 1);
    for (size_t i = 0; i < profile->sample_count; i++)
        put_sample(&output, &profile->samples[i]);
    flush(&output);
    gzip_end(output.gzip);
    buffer_release(&output.pending);
}
