#include "inject/host/python/key.h"

#include "inject/host/python/line.h"
#include "inject/host/python/string.h"

#include <stdatomic.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    /* 512 KiB if all are touched. One compiled model can launch from thousands of lines. */
    SETS = 8192,
    WAYS = 4,
    LONG_TABLE = 256,
};

/* The seal is the fingerprint XOR the key, so halves of two racing writes match nothing. */
struct entry {
    _Atomic uint64_t seal;
    _Atomic uint64_t key;
};

/* Within one walk, an address does identify an object. Frameworks nest one long function often. */
struct last_table {
    const char *object;
    uint64_t hash;
};

static _Alignas(64) struct entry cache[SETS][WAYS];

static inline uint64_t mix(uint64_t left, uint64_t right)
{
    __uint128_t product = (__uint128_t)(left ^ 0x9e3779b97f4a7c15) * (right ^ 0xd1b54a32d192ed03);

    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static uint64_t hash_string(const struct python_layout *layout, const char *object)
{
    struct python_string string = python_string_of(layout, object);

    return string.length ? XXH3_64bits(string.data, string.length * string.width) + string.width
                         : 0;
}

static inline uint64_t fingerprint_string(const struct python_layout *layout, const char *object)
{
    uint64_t cached = word_at(object, SEQUENCE_HASH);

    /* Python hashes the bytes alone, which strings of different widths can share. */
    return cached != UINT64_MAX ? cached + word_at(object, SEQUENCE_LENGTH)
                                : hash_string(layout, object);
}

static inline uint64_t fingerprint_lines(const struct python_layout *layout, int64_t interpreter,
                                         const char *code, struct last_table *last)
{
    const char *table = pointer_at(code, layout->code_lines);
    uint64_t cached = word_at(table, SEQUENCE_HASH);
    size_t size = word_at(table, SEQUENCE_LENGTH);

    /* The compiler leaves a hash behind; a .pyc file does not. */
    if (cached != UINT64_MAX)
        return cached;

    /*
     * An interpreter numbers its code objects, until the numbers run out. It starts again when it
     * is initialized anew, hence the address and the size.
     */
    uint32_t version = layout->code_version ? (uint32_t)int_at(code, layout->code_version) : 0;
    if (version)
        return mix((uintptr_t)code, mix((uint64_t)interpreter << 32 | version, size));

    if (size < LONG_TABLE)
        return XXH3_64bits(table + BYTES_DATA, size);
    if (last->object != table)
        *last = (struct last_table){table, XXH3_64bits(table + BYTES_DATA, size)};
    return last->hash;
}

static uint64_t compute_key(const struct python_layout *layout, const struct python_frame *frame)
{
    uint64_t place[] = {
        hash_string(layout, pointer_at(frame->code, layout->code_name)),
        hash_string(layout, pointer_at(frame->code, layout->code_file)),
        python_line(layout, frame->code, frame->instruction),
    };

    return XXH3_64bits(place, sizeof(place));
}

static uint64_t load(_Atomic uint64_t *half)
{
    return atomic_load_explicit(half, memory_order_relaxed);
}

static void store(struct entry *entry, uint64_t seal, uint64_t key)
{
    atomic_store_explicit(&entry->seal, seal, memory_order_relaxed);
    atomic_store_explicit(&entry->key, key, memory_order_relaxed);
}

static uint64_t find_key(const struct python_layout *layout, const struct python_frame *frame,
                         uint64_t fingerprint)
{
    struct entry *set = cache[fingerprint % SETS];

    for (size_t way = 0; way < WAYS; way++) {
        uint64_t key = load(&set[way].key);
        if ((load(&set[way].seal) ^ key) == fingerprint)
            return key;
    }

    uint64_t key = compute_key(layout, frame);
    for (size_t way = WAYS - 1; way > 0; way--)
        store(&set[way], load(&set[way - 1].seal), load(&set[way - 1].key));
    store(&set[0], key ^ fingerprint, key);
    return key;
}

void python_keys_set(const struct python_layout *layout, int64_t interpreter,
                     struct python_frame *frames, size_t count)
{
    struct last_table last = {0};

    /* Two passes, so that the cache's lines are fetched side by side. */
    for (size_t i = 0; i < count; i++) {
        const char *code = frames[i].code;
        uint64_t name = fingerprint_string(layout, pointer_at(code, layout->code_name));
        uint64_t file = fingerprint_string(layout, pointer_at(code, layout->code_file));
        uint64_t lines = fingerprint_lines(layout, interpreter, code, &last);
        uint64_t position =
            (uint64_t)int_at(code, layout->code_first_line) << 32 | (uint32_t)frames[i].instruction;

        frames[i].key = mix(mix(name, file), mix(lines, position));
        __builtin_prefetch(cache[frames[i].key % SETS]);
    }
    for (size_t i = 0; i < count; i++)
        frames[i].key = find_key(layout, &frames[i], frames[i].key);
}
