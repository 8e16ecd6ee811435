#include "protocol/profile/cap.h"

#include "protocol/base/memory.h"

#include <stdlib.h>
#include <string.h>

struct offset {
    const char *text; /* NULL if no sample has this string as its gpu_pc */
    uint32_t string;
    uint64_t weight;
};

static struct profile_label *find_label(const struct profile_sample *sample, uint32_t key)
{
    for (size_t i = 0; i < sample->label_count; i++) {
        if (sample->labels[i].key == key)
            return &sample->labels[i];
    }
    return NULL;
}

static int heaviest_first(const void *left, const void *right)
{
    const struct offset *a = left;
    const struct offset *b = right;

    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    return strcmp(a->text, b->text);
}

/* Returns the distinct offsets, heaviest first. */
static struct offset *rank_offsets(const struct profile *profile, uint32_t key, size_t *count)
{
    struct offset *offsets = must_calloc(profile->string_count, sizeof(*offsets));

    for (size_t i = 0; i < profile->sample_count; i++) {
        const struct profile_label *label = find_label(&profile->samples[i], key);
        if (!label)
            continue;
        offsets[label->value].text = profile->strings[label->value];
        offsets[label->value].string = label->value;
        offsets[label->value].weight += profile->samples[i].values[VALUE_SAMPLES];
    }
    *count = 0;
    for (size_t i = 0; i < profile->string_count; i++) {
        if (offsets[i].text)
            offsets[(*count)++] = offsets[i];
    }
    qsort(offsets, *count, sizeof(*offsets), heaviest_first);
    return offsets;
}

struct cap_result cap_pc_labels(struct profile *profile, uint64_t most)
{
    uint32_t key = profile_string(profile, LABEL_PC);
    bool *admitted = must_calloc(profile->string_count, sizeof(*admitted));
    size_t distinct;

    profile_coalesce(profile);
    struct offset *offsets = rank_offsets(profile, key, &distinct);
    struct cap_result result = {.kept = distinct < most ? distinct : most, .distinct = distinct};
    for (size_t i = 0; i < result.kept; i++)
        admitted[offsets[i].string] = true;

    for (size_t i = 0; i < profile->sample_count; i++) {
        struct profile_sample *sample = &profile->samples[i];
        struct profile_label *label = find_label(sample, key);
        if (!label || admitted[label->value])
            continue;
        sample->label_count--;
        memmove(label, label + 1,
                (size_t)(sample->labels + sample->label_count - label) * sizeof(*label));
        result.suppressed++;
    }
    if (result.suppressed > 0)
        profile_coalesce(profile);
    free(offsets);
    free(admitted);
    return result;
}
