#include "protocol/profile/pprof.h"

#include "pprof.pb-c.h"
#include "protocol/base/gzip.h"
#include "protocol/base/memory.h"

#include <stdlib.h>

enum {
    EXPANDED_MOST = 1 << 30
};

/* The file's numbers, translated into the profile's. */
struct translation {
    const Pprof__Profile *file;
    struct profile *profile;
    uint32_t *strings;
    uint32_t *frames;
    bool failed;
};

static uint32_t string_at(struct translation *translation, int64_t index)
{
    if (index >= 0 && (size_t)index < translation->file->n_string_table)
        return translation->strings[index];
    translation->failed = true;
    return 0;
}

static const char *text_at(struct translation *translation, int64_t index)
{
    return translation->profile->strings[string_at(translation, index)];
}

static void read_frames(struct translation *translation)
{
    const Pprof__Profile *file = translation->file;

    for (size_t i = 0; i < file->n_location; i++) {
        const Pprof__Location *location = file->location[i];
        uint64_t index = location->n_line ? location->line[0]->function_id - 1 : UINT64_MAX;

        if (location->id != i + 1 || index >= file->n_function ||
            file->function[index]->id != index + 1) {
            translation->failed = true;
            return;
        }
        translation->frames[i] =
            profile_frame(translation->profile, text_at(translation, file->function[index]->name),
                          text_at(translation, file->function[index]->system_name));
    }
}

static void read_sample(struct translation *translation, const Pprof__Sample *from)
{
    struct profile_sample sample = {
        .depth = (uint32_t)from->n_location_id,
        .stack = must_calloc(from->n_location_id, sizeof(*sample.stack)),
        .label_count = (uint32_t)from->n_label,
        .labels = must_calloc(from->n_label, sizeof(*sample.labels)),
    };

    translation->failed |= from->n_value != VALUE_COUNT || sample.depth == 0;
    for (size_t i = 0; !translation->failed && i < VALUE_COUNT; i++)
        sample.values[i] = (uint64_t)from->value[i];
    for (size_t i = 0; i < sample.depth; i++) {
        uint64_t index = from->location_id[i] - 1;
        if (index < translation->file->n_location)
            sample.stack[i] = translation->frames[index];
        else
            translation->failed = true;
    }
    for (size_t i = 0; i < sample.label_count; i++) {
        sample.labels[i].key = string_at(translation, from->label[i]->key);
        sample.labels[i].value = string_at(translation, from->label[i]->str);
    }
    profile_add(translation->profile, &sample);
    free(sample.labels);
    free(sample.stack);
}

static struct profile *translate(const Pprof__Profile *file)
{
    struct translation translation = {
        .file = file,
        .profile = profile_create(),
        .strings = must_calloc(file->n_string_table, sizeof(uint32_t)),
        .frames = must_calloc(file->n_location, sizeof(uint32_t)),
        .failed = file->n_sample_type != VALUE_COUNT,
    };
    struct profile *profile = translation.profile;

    profile->start = file->time_nanos;
    profile->duration = file->duration_nanos;
    for (size_t i = 0; i < file->n_string_table; i++)
        translation.strings[i] = profile_string(profile, file->string_table[i]);
    for (size_t i = 0; i < file->n_comment; i++)
        profile_comment(profile, text_at(&translation, file->comment[i]));
    read_frames(&translation);
    for (size_t i = 0; !translation.failed && i < file->n_sample; i++)
        read_sample(&translation, file->sample[i]);

    free(translation.frames);
    free(translation.strings);
    if (!translation.failed)
        return profile;
    profile_destroy(profile);
    return NULL;
}

struct profile *pprof_read(const struct buffer *file, struct error *error)
{
    struct buffer expanded = {0};
    Pprof__Profile *message = NULL;
    struct profile *profile = NULL;

    if (gzip_expand(file->data, file->size, EXPANDED_MOST, &expanded) == 0)
        message = pprof__profile__unpack(NULL, expanded.size, expanded.data);
    buffer_release(&expanded);
    if (message) {
        profile = translate(message);
        pprof__profile__free_unpacked(message, NULL);
    }
    if (!profile)
        error_format(error, "it is not a whole pcsampd profile of at most 1 GiB; dump it again");
    return profile;
}
