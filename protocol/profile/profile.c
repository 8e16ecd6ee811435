#include "protocol/profile/profile.h"

#include "protocol/base/map.h"
#include "protocol/base/text.h"

#include <stdlib.h>
#include <string.h>

struct string_entry {
    UT_hash_handle hh;
    uint32_t number;
    char text[];
};

/* A frame's fields, with no padding between them. */
struct frame_key {
    uint64_t fields[8];
};

struct frame_entry {
    UT_hash_handle hh;
    struct frame_key key;
    uint32_t number;
};

struct profile *profile_create(void)
{
    struct profile *profile = must_calloc(1, sizeof(*profile));

    profile_string(profile, "");
    return profile;
}

void profile_destroy(struct profile *profile)
{
    if (!profile)
        return;
    MAP_DESTROY(profile->string_index, free);
    MAP_DESTROY(profile->frame_index, free);
    profile_clear(profile);
    free(profile->strings);
    free(profile->frames);
    free(profile->samples);
    free(profile->comments);
    free(profile);
}

static struct string_entry *find_string(const struct profile *profile, const char *text)
{
    struct string_entry *entry;

    HASH_FIND_STR(profile->string_index, text, entry);
    return entry;
}

static struct string_entry *add_string(struct profile *profile, const char *text)
{
    size_t size = strlen(text);
    struct string_entry *entry = must_calloc(1, sizeof(*entry) + size + 1);

    memcpy(entry->text, text, size + 1);
    entry->number = (uint32_t)profile->string_count++;
    HASH_ADD_KEYPTR(hh, profile->string_index, entry->text, size, entry);
    profile->strings = must_grow(profile->strings, &profile->string_room, profile->string_count,
                                 sizeof(*profile->strings));
    profile->strings[entry->number] = entry->text;
    return entry;
}

uint32_t profile_string(struct profile *profile, const char *text)
{
    struct string_entry *entry = find_string(profile, text);
    struct buffer escaped = {0};

    if (entry)
        return entry->number;
    text_escape(&escaped, span_of(text));

    char *safe = must_buffer_string(&escaped);
    entry = find_string(profile, safe);
    if (!entry)
        entry = add_string(profile, safe);
    free(safe);
    return entry->number;
}

uint32_t profile_intern_frame(struct profile *profile, const struct profile_frame *frame)
{
    struct frame_key key = {{frame->name, frame->system_name, frame->file, frame->line,
                             frame->module, frame->build_id, frame->address, frame->inlined}};
    struct profile_frame copy = *frame; /* it may lie in the array that is about to grow */
    struct frame_entry *entry;

    HASH_FIND(hh, profile->frame_index, &key, sizeof(key), entry);
    if (entry)
        return entry->number;

    entry = must_calloc(1, sizeof(*entry));
    entry->key = key;
    entry->number = (uint32_t)profile->frame_count++;
    HASH_ADD(hh, profile->frame_index, key, sizeof(key), entry);
    profile->frames =
        must_grow(profile->frames, &profile->frame_room, profile->frame_count, sizeof(copy));
    profile->frames[entry->number] = copy;
    return entry->number;
}

static uint32_t string_or_none(struct profile *profile, const char *text)
{
    return text ? profile_string(profile, text) : 0;
}

uint32_t profile_place(struct profile *profile, const struct profile_place *place)
{
    struct profile_frame frame = {
        .line = place->line, .address = place->address, .inlined = place->inlined};

    frame.name = string_or_none(profile, place->name);
    frame.system_name = string_or_none(profile, place->system_name);
    frame.file = string_or_none(profile, place->file);
    frame.module = string_or_none(profile, place->module);
    frame.build_id = string_or_none(profile, place->build_id);
    return profile_intern_frame(profile, &frame);
}

uint32_t profile_frame(struct profile *profile, const char *name, const char *system_name)
{
    return profile_place(profile,
                         &(struct profile_place){.name = name, .system_name = system_name});
}

void profile_comment(struct profile *profile, const char *text)
{
    profile->comments = must_grow(profile->comments, &profile->comment_room,
                                  profile->comment_count + 1, sizeof(*profile->comments));
    profile->comments[profile->comment_count++] = profile_string(profile, text);
}

static size_t key_size(const struct profile_sample *sample)
{
    return (sample->depth + 2 * (size_t)sample->label_count) * sizeof(uint32_t);
}

static struct profile_sample copy_sample(const struct profile_sample *sample)
{
    struct profile_sample copy = *sample;

    /* One allocation holds the stack and then the labels, at two words each. */
    copy.stack = must_calloc(key_size(sample) + 1, 1);

    copy.labels = (struct profile_label *)(copy.stack + sample->depth);
    if (sample->depth > 0)
        memcpy(copy.stack, sample->stack, sample->depth * sizeof(*copy.stack));
    if (sample->label_count > 0)
        memcpy(copy.labels, sample->labels, sample->label_count * sizeof(*copy.labels));
    return copy;
}

void profile_add(struct profile *profile, const struct profile_sample *sample)
{
    struct profile_sample copy = copy_sample(sample);

    profile->samples =
        must_grow(profile->samples, &profile->sample_room, profile->sample_count + 1, sizeof(copy));
    profile->samples[profile->sample_count++] = copy;
}

void profile_replace(struct profile_sample *sample, const struct profile_sample *with)
{
    struct profile_sample copy = *with;

    if (key_size(with) > key_size(sample)) {
        copy = copy_sample(with);
        free(sample->stack);
        *sample = copy;
        return;
    }

    /* In place. `with` may point into the sample, so nothing is overwritten before it is moved. */
    copy.stack = sample->stack;
    copy.labels = (struct profile_label *)(copy.stack + with->depth);
    if (with->depth <= sample->depth)
        memmove(copy.stack, with->stack, with->depth * sizeof(*copy.stack));
    memmove(copy.labels, with->labels, with->label_count * sizeof(*copy.labels));
    if (with->depth > sample->depth)
        memcpy(copy.stack, with->stack, with->depth * sizeof(*copy.stack));
    *sample = copy;
}

/* The new numbers of another profile's strings, and of its frames plus one; 0 until needed. */
struct adoption {
    struct profile *profile;
    const struct profile *other;
    uint32_t *strings, *frames;
};

static uint32_t adopt_string(struct adoption *adoption, uint32_t number)
{
    if (!adoption->strings[number] && number)
        adoption->strings[number] =
            profile_string(adoption->profile, adoption->other->strings[number]);
    return adoption->strings[number];
}

static uint32_t adopt_frame(struct adoption *adoption, uint32_t number)
{
    if (!adoption->frames[number]) {
        struct profile_frame frame = adoption->other->frames[number];

        frame.name = adopt_string(adoption, frame.name);
        frame.system_name = adopt_string(adoption, frame.system_name);
        frame.file = adopt_string(adoption, frame.file);
        frame.module = adopt_string(adoption, frame.module);
        frame.build_id = adopt_string(adoption, frame.build_id);
        adoption->frames[number] = profile_intern_frame(adoption->profile, &frame) + 1;
    }
    return adoption->frames[number] - 1;
}

static void renumber(struct adoption *adoption, struct profile_sample *sample)
{
    for (uint32_t i = 0; i < sample->depth; i++)
        sample->stack[i] = adopt_frame(adoption, sample->stack[i]);
    for (uint32_t i = 0; i < sample->label_count; i++) {
        sample->labels[i].key = adopt_string(adoption, sample->labels[i].key);
        sample->labels[i].value = adopt_string(adoption, sample->labels[i].value);
    }
}

void profile_adopt(struct profile *profile, struct profile *other)
{
    struct adoption adoption = {profile, other, must_calloc(other->string_count, sizeof(uint32_t)),
                                must_calloc(other->frame_count, sizeof(uint32_t))};

    profile->samples =
        must_grow(profile->samples, &profile->sample_room,
                  profile->sample_count + other->sample_count, sizeof(*profile->samples));
    for (size_t i = 0; i < other->sample_count; i++) {
        renumber(&adoption, &other->samples[i]);
        profile->samples[profile->sample_count++] = other->samples[i];
    }
    other->sample_count = 0;
    free(adoption.frames);
    free(adoption.strings);
}

void profile_clear(struct profile *profile)
{
    for (size_t i = 0; i < profile->sample_count; i++)
        free(profile->samples[i].stack);
    profile->sample_count = 0;
}

static bool have_one_key(const struct profile_sample *a, const struct profile_sample *b)
{
    return a->depth == b->depth && a->label_count == b->label_count &&
           !memcmp(a->stack, b->stack, key_size(a));
}

/* Open addressing, since sorting or a node for each would be most of a large dump's time. */
void profile_coalesce(struct profile *profile)
{
    struct profile_sample *samples = profile->samples;
    size_t mask = 1;
    uint32_t kept = 0;

    while (mask < 2 * profile->sample_count)
        mask = 2 * mask + 1;

    struct slot {
        uint32_t check, sample; /* the latter plus one */
    } *slots = must_calloc(mask + 1, sizeof(*slots));
    for (size_t i = 0; i < profile->sample_count; i++) {
        uint64_t hash = XXH3_64bits(samples[i].stack, key_size(&samples[i]));
        uint32_t check = (uint32_t)(hash >> 32);
        size_t at = hash & mask;

        while (slots[at].sample && (slots[at].check != check ||
                                    !have_one_key(&samples[slots[at].sample - 1], &samples[i])))
            at = (at + 1) & mask;
        if (!slots[at].sample) {
            samples[kept++] = samples[i];
            slots[at] = (struct slot){check, kept};
            continue;
        }
        for (size_t value = 0; value < VALUE_COUNT; value++)
            samples[slots[at].sample - 1].values[value] += samples[i].values[value];
        free(samples[i].stack);
    }
    profile->sample_count = kept;
    free(slots);
}

void profile_retain(struct profile *profile,
                    bool (*wanted)(void *argument, const struct profile_sample *sample),
                    void *argument)
{
    size_t kept = 0;

    for (size_t i = 0; i < profile->sample_count; i++) {
        if (wanted(argument, &profile->samples[i]))
            profile->samples[kept++] = profile->samples[i];
        else
            free(profile->samples[i].stack);
    }
    profile->sample_count = kept;
}

struct profile_label *profile_find_label(const struct profile_sample *sample, uint32_t key)
{
    for (uint32_t i = 0; i < sample->label_count; i++) {
        if (sample->labels[i].key == key)
            return &sample->labels[i];
    }
    return NULL;
}

const char *profile_label(const struct profile *profile, const struct profile_sample *sample,
                          const char *key)
{
    const struct string_entry *entry = find_string(profile, key);
    const struct profile_label *label = entry ? profile_find_label(sample, entry->number) : NULL;

    return label ? profile->strings[label->value] : NULL;
}
