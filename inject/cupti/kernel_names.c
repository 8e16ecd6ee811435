#include "inject/cupti/kernel_names.h"

#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define HASH_NONFATAL_OOM 1
#define HASH_FUNCTION(key, size, hash) ((hash) = (unsigned)XXH3_64bits(key, size))
#include <uthash.h>

enum {
    /* For launches, and as many again for nodes. Both kinds of id count up. */
    SLOTS = 1 << 17,
    SLOTS_BETWEEN_GRAPHS = 4099,
    TEXT_BYTES_MAX = 16 << 20,
};

struct name_slot {
    uint64_t key;
    const char *name;
};

struct name_text {
    UT_hash_handle hh;
    char name[];
};

void kernel_names_init(struct kernel_names *names)
{
    pthread_mutex_init(&names->lock, NULL);
}

static struct name_slot *slot_of(const struct kernel_names *names, uint64_t key)
{
    uint64_t graph = key >> 32;

    return &names->slots[(graph ? SLOTS : 0) + (graph * SLOTS_BETWEEN_GRAPHS + key) % SLOTS];
}

static const char *intern(struct kernel_names *names, const char *name)
{
    unsigned size = (unsigned)strlen(name);
    struct name_text *text;

    HASH_FIND(hh, names->texts, name, size, text);
    if (text)
        return text->name;
    text = names->text_bytes < TEXT_BYTES_MAX ? malloc(sizeof(*text) + size + 1) : NULL;
    if (!text)
        return NULL;
    memcpy(text->name, name, size + 1);
    HASH_ADD_KEYPTR(hh, names->texts, text->name, size, text);
    if (!text->hh.tbl) {
        free(text);
        return NULL;
    }
    names->text_bytes += sizeof(*text) + size;
    return text->name;
}

void kernel_names_note(struct kernel_names *names, uint64_t key, const char *name)
{
    if (!names->needed || !name)
        return;
    pthread_mutex_lock(&names->lock);
    if (!names->slots)
        names->slots = calloc((size_t)2 * SLOTS, sizeof(*names->slots));
    if (names->slots)
        *slot_of(names, key) = (struct name_slot){key, intern(names, name)};
    pthread_mutex_unlock(&names->lock);
}

const char *kernel_names_find(struct kernel_names *names, uint64_t key)
{
    if (!names->needed)
        return NULL;
    pthread_mutex_lock(&names->lock);
    const struct name_slot *slot = names->slots ? slot_of(names, key) : NULL;
    const char *name = slot && slot->key == key ? slot->name : NULL;
    pthread_mutex_unlock(&names->lock);
    return name;
}

void kernel_names_clear(struct kernel_names *names)
{
    pthread_mutex_lock(&names->lock);
    struct name_text *text = names->texts;

    names->needed = false;
    HASH_CLEAR(hh, names->texts);
    for (struct name_text *next; text; text = next) {
        next = text->hh.next;
        free(text);
    }
    free(names->slots);
    names->slots = NULL;
    names->text_bytes = 0;
    pthread_mutex_unlock(&names->lock);
}
