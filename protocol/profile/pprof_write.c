/*
 * Protobuf messages merge when they are concatenated, so the file is written as many small
 * Profile messages. protobuf-c's structs for all samples at once would take 1 KB each.
 */
#include "protocol/profile/pprof.h"

#include "pprof.pb-c.h"
#include "protocol/base/gzip.h"
#include "protocol/base/map.h"

#include <stdlib.h>

enum {
    PENDING_MOST = 64 << 10
};

const struct pprof_type pprof_types[VALUE_COUNT] = {
    [VALUE_NANOSECONDS] = {"gpu", "nanoseconds"},
    [VALUE_SAMPLES] = {"pc_samples", "count"},
    [VALUE_NOT_ISSUED] = {"pc_samples_not_issued", "count"},
    [VALUE_EXECUTIONS] = {"executions", "count"},
};

/* The id of a mapping, function or location that has been written. */
struct written {
    UT_hash_handle hh;
    uint32_t id;
    uint32_t key[];
};

struct output {
    const struct profile *profile;
    struct gzip_writer *gzip;
    struct buffer pending;
    uint32_t no_module; /* a string number */
    struct written *mappings, *functions, *locations;
    uint32_t *lone_locations; /* by frame number: spares most frames the map */
};

/* Gives the key the next id, and returns true, unless it has one. */
static bool is_new(struct written **map, const uint32_t *key, size_t count, uint32_t *id)
{
    size_t size = count * sizeof(*key);
    struct written *entry;

    HASH_FIND(hh, *map, key, size, entry);
    if (entry) {
        *id = entry->id;
        return false;
    }
    entry = must_calloc(1, sizeof(*entry) + size);
    memcpy(entry->key, key, size);
    *id = entry->id = HASH_COUNT(*map) + 1;
    HASH_ADD_KEYPTR(hh, *map, entry->key, size, entry);
    return true;
}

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
    Pprof__ValueType types[VALUE_COUNT];
    Pprof__ValueType *type_list[VALUE_COUNT];
    Pprof__Profile part = PPROF__PROFILE__INIT;

    for (size_t i = 0; i < VALUE_COUNT; i++) {
        pprof__value_type__init(&types[i]);
        types[i].type = profile_string(profile, pprof_types[i].name);
        types[i].unit = profile_string(profile, pprof_types[i].unit);
        type_list[i] = &types[i];
    }

    part.n_sample_type = VALUE_COUNT;
    part.sample_type = type_list;
    part.default_sample_type = types[VALUE_NANOSECONDS].type;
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

static uint32_t put_mapping(struct output *output, const struct profile_frame *frame)
{
    const uint32_t key[] = {frame->module ? frame->module : output->no_module, frame->build_id};
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    Pprof__Profile part = PPROF__PROFILE__INIT;
    uint32_t id;

    if (!is_new(&output->mappings, key, COUNT_OF(key), &id))
        return id;
    mapping.id = id;
    mapping.filename = key[0];
    mapping.build_id = key[1];
    /* Addresses are offsets, so every module starts at 0. Its size is not known. */
    mapping.memory_limit = frame->module ? UINT64_C(1) << 48 : 0;
    /* Tells pprof that the frames are complete, so that it symbolizes nothing. */
    mapping.has_functions = mapping.has_filenames = true;
    mapping.has_line_numbers = mapping.has_inline_frames = true;
    part.n_mapping = 1;
    part.mapping = (Pprof__Mapping *[]){&mapping};
    put(output, &part);
    return id;
}

static uint32_t put_function(struct output *output, const struct profile_frame *frame)
{
    const uint32_t key[] = {frame->name, frame->system_name, frame->file};
    Pprof__Function function = PPROF__FUNCTION__INIT;
    Pprof__Profile part = PPROF__PROFILE__INIT;
    uint32_t id;

    if (!is_new(&output->functions, key, COUNT_OF(key), &id))
        return id;
    function.id = id;
    function.name = frame->name;
    function.system_name = frame->system_name;
    function.filename = frame->file;
    part.n_function = 1;
    part.function = (Pprof__Function *[]){&function};
    put(output, &part);
    return id;
}

/* `run` is any inlined frames, and then the one that holds them. */
static uint32_t put_location(struct output *output, const uint32_t *run, size_t count)
{
    const struct profile_frame *frames = output->profile->frames;
    uint32_t id = count == 1 ? output->lone_locations[run[0]] : 0;

    if (id || !is_new(&output->locations, run, count, &id))
        return id;
    if (count == 1)
        output->lone_locations[run[0]] = id;

    Pprof__Line *lines = must_calloc(count, sizeof(*lines));
    Pprof__Location location = PPROF__LOCATION__INIT;
    Pprof__Profile part = PPROF__PROFILE__INIT;

    location.id = id;
    location.mapping_id = put_mapping(output, &frames[run[count - 1]]);
    location.address = frames[run[count - 1]].address;
    location.n_line = count;
    location.line = must_calloc(count, sizeof(*location.line));
    for (size_t i = 0; i < count; i++) {
        pprof__line__init(&lines[i]);
        lines[i].function_id = put_function(output, &frames[run[i]]);
        lines[i].line = frames[run[i]].line;
        location.line[i] = &lines[i];
    }
    part.n_location = 1;
    part.location = (Pprof__Location *[]){&location};
    put(output, &part);
    free(location.line);
    free(lines);
    return id;
}

static void put_sample(struct output *output, const struct profile_sample *from)
{
    Pprof__Label *labels = must_calloc(from->label_count, sizeof(*labels));
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    Pprof__Profile part = PPROF__PROFILE__INIT;

    sample.n_value = VALUE_COUNT;
    sample.value = (int64_t *)from->values;
    sample.location_id = must_calloc(from->depth, sizeof(*sample.location_id));
    for (size_t first = 0, i = 0; i < from->depth; i++) {
        if (output->profile->frames[from->stack[i]].inlined && i + 1 < from->depth)
            continue;
        sample.location_id[sample.n_location_id++] =
            put_location(output, from->stack + first, i + 1 - first);
        first = i + 1;
    }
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
    struct output output = {
        .profile = profile,
        .gzip = gzip_begin(out),
        .no_module = profile_string(profile, PPROF_NO_MODULE),
        .lone_locations = must_calloc(profile->frame_count, sizeof(uint32_t)),
    };

    put_header(&output, profile);
    /* pprof heads its reports with the first mapping. */
    put_mapping(&output, &(struct profile_frame){0});
    for (size_t i = 0; i < profile->sample_count; i++)
        put_sample(&output, &profile->samples[i]);
    flush(&output);
    gzip_end(output.gzip);
    buffer_release(&output.pending);
    MAP_DESTROY(output.locations, free);
    MAP_DESTROY(output.functions, free);
    MAP_DESTROY(output.mappings, free);
    free(output.lone_locations);
}
