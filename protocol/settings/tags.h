/* The labels that users add: `key=value`, from ENV_TAGS and --tag. */
#ifndef PCSAMP_PROTOCOL_SETTINGS_TAGS_H
#define PCSAMP_PROTOCOL_SETTINGS_TAGS_H

#include "protocol/base/error.h"
#include "protocol/base/text.h"

enum {
    TAGS_MAX = 32,
    TAGS_DEFAULT_MAX = 2, /* beside those */
    TAG_KEY_MAX = 64,
    TAG_VALUE_MAX = 256,
};

struct tag {
    char key[TAG_KEY_MAX + 1];
    char value[TAG_VALUE_MAX + 1];
};

/* A zeroed struct holds no tags. */
struct tags {
    struct tag *items;
    size_t count;
};

/* A later value replaces an earlier one. Returns 0, or -EINVAL for a malformed or surplus tag. */
int tags_add(struct tags *tags, struct span assignment, struct error *error);
/* Adds a comma-separated list. Returns how many were rejected; `error` tells of the first. */
size_t tags_add_list(struct tags *tags, struct span list, struct error *error);
/* Call it last. It does nothing if the key is there, or the value is empty or too long. */
void tags_add_default(struct tags *tags, const char *key, struct span value);
void tags_release(struct tags *tags);
struct tags tags_copy(const struct tags *tags);
bool tags_equal(const struct tags *a, const struct tags *b);
/* Whether only the daemon may set a label of that name. */
bool tag_is_reserved(const char *key);

#endif
