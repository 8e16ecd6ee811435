#include "client/input/filter.h"

#include "client/input/names.h"
#include "protocol/base/memory.h"
#include "protocol/profile/stack.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

enum verdict {
    UNTRIED,
    MATCHES,
    DIFFERS
};

struct filter {
    const struct profile *profile;
    const struct words *patterns;
    uint8_t *verdicts; /* by the string number of a name */
    struct profile_label *labels;
    size_t label_count;
};

/* Only * and ? are special, since names hold brackets. Each also matches itself. */
static bool matches(const char *pattern, const char *name)
{
    struct buffer text = {0};

    buffer_printf(&text, "*");
    for (const char *c = pattern; *c; c++)
        buffer_printf(&text, "%s%c", *c == '[' || *c == '\\' ? "\\" : "", *c);
    buffer_printf(&text, "*");

    char *glob = must_buffer_string(&text);
    bool found = fnmatch(glob, name, 0) == 0;
    free(glob);
    return found;
}

/* Whether it is the whole name, the short one or the tag, as pasted from a table. */
static bool is_name_of(const char *pattern, const char *frame_name)
{
    char *brief = name_shorten(stack_operation_name(frame_name));
    const char *tagged = strrchr(pattern, '#');
    char tag[NAME_TAG_SIZE];
    bool same = !strcmp(pattern, frame_name) || !strcmp(pattern, brief) ||
                (tagged && !strcmp(tagged, name_tag(frame_name, tag)));

    free(brief);
    return same;
}

static bool name_matches(struct filter *filter, uint32_t number)
{
    if (filter->verdicts[number] == UNTRIED) {
        const char *whole = filter->profile->strings[number];
        struct span span = stack_operation_name(whole);
        /* Without the prefix, or "kernel" would match them all. */
        const char *start = span.data == whole ? whole : whole + strlen(FRAME_KERNEL_PREFIX);
        char *name = must_asprintf("%.*s", (int)(span.data + span.size - start), start);
        bool found = false;

        for (size_t i = 0; !found && i < filter->patterns->count; i++)
            found = is_name_of(filter->patterns->items[i], whole) ||
                    matches(filter->patterns->items[i], name);
        filter->verdicts[number] = found ? MATCHES : DIFFERS;
        free(name);
    }
    return filter->verdicts[number] == MATCHES;
}

static bool key_matches(const struct filter *filter, const struct profile_sample *sample,
                        uint32_t key)
{
    uint32_t value = 0;

    for (size_t i = 0; i < sample->label_count; i++) {
        if (sample->labels[i].key == key)
            value = sample->labels[i].value;
    }
    for (size_t i = 0; i < filter->label_count; i++) {
        if (filter->labels[i].key == key && filter->labels[i].value == value)
            return true;
    }
    return false;
}

static bool is_wanted(void *argument, const struct profile_sample *sample)
{
    struct filter *filter = argument;

    for (size_t i = 0; i < filter->label_count; i++) {
        if (!key_matches(filter, sample, filter->labels[i].key))
            return false;
    }
    if (filter->patterns->count == 0)
        return true;

    const struct profile_frame *frame = stack_split(filter->profile, sample).operation;
    return name_matches(filter, frame->name) ||
           (frame->system_name && name_matches(filter, frame->system_name));
}

void filter_apply(struct profile *profile, const struct view_options *options)
{
    struct filter filter = {
        .profile = profile,
        .patterns = &options->kernels,
        .verdicts = must_calloc(profile->string_count, sizeof(*filter.verdicts)),
        .labels = must_calloc(options->labels.count, sizeof(*filter.labels)),
        .label_count = options->labels.count,
    };

    for (size_t i = 0; i < filter.label_count; i++) {
        char *key = must_strdup(options->labels.items[i]);
        char *value = strchr(key, '=');

        *value++ = '\0';
        filter.labels[i].key = profile_string(profile, key);
        filter.labels[i].value = profile_string(profile, value);
        free(key);
    }
    profile_retain(profile, is_wanted, &filter);
    free(filter.labels);
    free(filter.verdicts);
}

char *filter_describe(const struct view_options *options)
{
    struct buffer text = {0};

    for (size_t i = 0; i < options->kernels.count; i++)
        buffer_printf(&text, "%s--kernel %s", text.size ? " " : "", options->kernels.items[i]);
    for (size_t i = 0; i < options->labels.count; i++)
        buffer_printf(&text, "%s--label %s", text.size ? " " : "", options->labels.items[i]);
    return text.size ? must_buffer_string(&text) : NULL;
}
