#include "protocol/settings/tags.h"

#include "protocol/base/memory.h"
#include "protocol/vocabulary.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool is_key(struct span key)
{
    for (size_t i = 0; i < key.size; i++) {
        if (!isalnum((unsigned char)key.data[i]) && !strchr("_.-/", key.data[i]))
            return false;
    }
    return key.size > 0 && key.size <= TAG_KEY_MAX;
}

static struct tag *find(const struct tags *tags, struct span key)
{
    for (size_t i = 0; i < tags->count; i++) {
        if (span_equals(key, tags->items[i].key))
            return &tags->items[i];
    }
    return NULL;
}

static struct tag *append(struct tags *tags, struct span key)
{
    tags->items = reallocarray(tags->items, tags->count + 1, sizeof(*tags->items));
    if (!tags->items)
        memory_exhausted();

    struct tag *tag = &tags->items[tags->count++];
    span_copy(key, tag->key, sizeof(tag->key));
    return tag;
}

int tags_add(struct tags *tags, struct span assignment, struct error *error)
{
    struct span value = span_tidy(assignment);
    char shown[64];

    text_escape_into(shown, sizeof(shown), value);
    struct span key = span_tidy(span_split(&value, "="));
    value = span_tidy(value);
    if (!is_key(key) || value.size == 0 || value.size > TAG_VALUE_MAX)
        return error_set(error, -EINVAL,
                         "\"%s\" is no tag: write KEY=VALUE, with a key of up to %d letters, "
                         "digits and _.-/ and a value of 1 to %d bytes",
                         shown, TAG_KEY_MAX, TAG_VALUE_MAX);

    struct tag *tag = find(tags, key);
    if (!tag && tags->count >= TAGS_MAX)
        return error_set(error, -EINVAL, "\"%s\" is one tag too many: give at most %d", shown,
                         TAGS_MAX);
    tag = tag ? tag : append(tags, key);
    span_copy(value, tag->value, sizeof(tag->value));
    return 0;
}

void tags_add_default(struct tags *tags, const char *key, struct span value)
{
    if (value.size > 0 && value.size <= TAG_VALUE_MAX && !find(tags, span_of(key)))
        span_copy(value, append(tags, span_of(key))->value, TAG_VALUE_MAX + 1);
}

/* Cuts off one assignment. A quote that opens it or its value keeps commas inside it. */
static struct span split_assignment(struct span *list)
{
    struct span head = {list->data, 0};
    char previous = '=';

    for (; head.size < list->size && list->data[head.size] != ','; head.size++) {
        const char *here = list->data + head.size;
        const char *closing = NULL;

        if (previous == '=' && (*here == '"' || *here == '\''))
            closing = memchr(here + 1, *here, list->size - head.size - 1);
        if (closing)
            head.size = (size_t)(closing - list->data);
        if (*here != ' ')
            previous = *here;
    }
    *list = (struct span){list->data + head.size, list->size - head.size};
    span_split(list, ",");
    return head;
}

size_t tags_add_list(struct tags *tags, struct span list, struct error *error)
{
    struct error later;
    size_t rejected = 0;

    list = span_tidy(list);
    while (list.size > 0) {
        struct span assignment = split_assignment(&list);
        if (span_tidy(assignment).size > 0 &&
            tags_add(tags, assignment, rejected ? &later : error) < 0)
            rejected++;
    }
    return rejected;
}

void tags_release(struct tags *tags)
{
    free(tags->items);
    *tags = (struct tags){0};
}

struct tags tags_copy(const struct tags *tags)
{
    return (struct tags){must_memdup(tags->items, tags->count, sizeof(*tags->items)), tags->count};
}

bool tags_equal(const struct tags *a, const struct tags *b)
{
    bool equal = a->count == b->count;

    for (size_t i = 0; equal && i < a->count; i++)
        equal = !strcmp(a->items[i].key, b->items[i].key) &&
                !strcmp(a->items[i].value, b->items[i].value);
    return equal;
}

bool tag_is_reserved(const char *key)
{
    static const char *const identity[] = {LABEL_PID, LABEL_COMM, LABEL_HOST, LABEL_CONTAINER,
                                           LABEL_POD};

    for (size_t i = 0; i < COUNT_OF(identity); i++) {
        if (!strcasecmp(key, identity[i]))
            return true;
    }
    return !strncasecmp(key, LABEL_RESERVED_PREFIX, strlen(LABEL_RESERVED_PREFIX));
}
