#include "inject/send/dictionary.h"

#include "protocol/base/memory.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define HASH_NONFATAL_OOM 1
#define HASH_FUNCTION(key, size, hash) ((hash) = (unsigned)((const XXH128_hash_t *)(key))->low64)
#include <uthash.h>

/* Only a hash is kept, so the job's memory does not grow with the length of its names. */
struct word {
    UT_hash_handle hh;
    XXH128_hash_t key;
    uint32_t id;
};

enum seed {
    SEED_NAME,
    SEED_FUNCTION,
};

static int64_t find(const struct dictionary *dictionary, XXH128_hash_t key)
{
    struct word *word;

    HASH_FIND(hh, dictionary->words, &key, sizeof(key), word);
    return word ? (int64_t)word->id : -1;
}

/* Ends the message that defines `id`, and remembers the id if that worked. */
static int64_t define(struct dictionary *dictionary, struct writer *writer, XXH128_hash_t key,
                      uint32_t id)
{
    if (writer_end(writer) < 0)
        return -1;

    struct word *word = calloc(1, sizeof(*word));
    if (word) {
        word->key = key;
        word->id = id;
        HASH_ADD(hh, dictionary->words, key, sizeof(key), word);
        if (!word->hh.tbl)
            free(word);
    }
    return id;
}

int64_t dictionary_name(struct dictionary *dictionary, const char *name)
{
    struct span text = span_of(name);
    XXH128_hash_t key = XXH3_128bits_withSeed(text.data, text.size, SEED_NAME);
    int64_t id = find(dictionary, key);

    if (id >= 0 || text.size > LIMIT_NAME || dictionary->name_count == LIMIT_IDS ||
        dictionary->name_bytes + text.size > LIMIT_NAME_BYTES)
        return id;

    struct writer writer = link_begin(dictionary->link, MESSAGE_NAME, 2);
    writer_uint(&writer, dictionary->name_count);
    writer_text(&writer, text);
    dictionary->name_bytes += text.size;
    return define(dictionary, &writer, key, dictionary->name_count++);
}

int64_t dictionary_function(struct dictionary *dictionary, const struct sample *sample)
{
    int64_t name = dictionary_name(dictionary, sample->function);
    uint64_t identity[] = {sample->checksum, sample->symbol, (uint64_t)name};
    XXH128_hash_t key = XXH3_128bits_withSeed(identity, sizeof(identity), SEED_FUNCTION);
    int64_t id = find(dictionary, key);

    if (id >= 0 || name < 0 || dictionary->function_count == LIMIT_IDS)
        return id;

    struct writer writer = link_begin(dictionary->link, MESSAGE_FUNCTION, 4);
    writer_uint(&writer, dictionary->function_count);
    for (size_t i = 0; i < COUNT_OF(identity); i++)
        writer_uint(&writer, identity[i]);
    return define(dictionary, &writer, key, dictionary->function_count++);
}

void dictionary_release(struct dictionary *dictionary)
{
    struct word *word = dictionary->words;

    HASH_CLEAR(hh, dictionary->words);
    *dictionary = (struct dictionary){.link = dictionary->link};
    while (word) {
        struct word *next = word->hh.next;
        free(word);
        word = next;
    }
}
