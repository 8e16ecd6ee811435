#include "inject/host/python/key.h"

#include "inject/host/python/line.h"
#include "inject/host/python/quick_hash.h"
#include "inject/host/python/string.h"

#include <stdatomic.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define NOT_HASHED UINT64_MAX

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

static uint64_t load(_Atomic uint64_t *half)
{
    return atomic_load_explicit(half, memory_order_relaxed);
}

static void store(struct entry *entry, uint64_t seal, uint64_t key)
{
    atomic_store_explicit(&entry->seal, seal, memory_order_relaxed);
    atomic_store_explicit(&entry->key, key, memory_order_relaxed);
}

/* Returns the entry that holds the value, or NULL. */
static inline struct entry *look_up(uint64_t fingerprint, uint64_t *value)
{
    struct entry *set = cache[fingerprint % SETS];

    for (size_t way = 0; way < WAYS; way++) {
        *value = load(&set[way].key);
        if ((load(&set[way].seal) ^ *value) == fingerprint)
            return &set[way];
    }
    return NULL;
}

static void insert(uint64_t fingerprint, uint64_t value)
{
    struct entry *set = cache[fingerprint % SETS];

    for (size_t way = WAYS - 1; way > 0; way--)
        store(&set[way], load(&set[way - 1].seal), load(&set[way - 1].key));
    store(&set[0], value ^ fingerprint, value);
}

static inline uint64_t fingerprint_string(const struct python_layout *layout, const char *object)
{
    uint64_t cached = word_at(object, SEQUENCE_HASH);

    /* Python hashes the bytes alone, which strings of different widths can share. */
    if (cached != NOT_HASHED)
        return cached + word_at(object, SEQUENCE_LENGTH);

    struct python_string string = python_string_of(layout, object);
    return quick_hash(string.data, string.length * string.width) + string.length;
}

static inline uint64_t fingerprint_table(const char *table, struct last_table *last)
{
    uint64_t cached = word_at(table, SEQUENCE_HASH);
    size_t size = word_at(table, SEQUENCE_LENGTH);

    if (cached != NOT_HASHED)
        return cached;
    if (size < LONG_TABLE)
        return quick_hash(table + BYTES_DATA, size);
    if (last->object != table)
        *last = (struct last_table){table, quick_hash(table + BYTES_DATA, size)};
    return last->hash;
}

static inline uint64_t fingerprint_source(const struct python_layout *layout, const char *code,
                                          struct last_table *last)
{
    return quick_mix(fingerprint_string(layout, pointer_at(code, layout->code_file)),
                     fingerprint_table(pointer_at(code, layout->code_lines), last));
}

/*
 * 3.11 has long tables and numbers no code. So file and table are read until the code has warmed
 * up, which a new object at an old address has not, and from then on when it is `due` for a check.
 */
static inline uint64_t recall_source(const struct python_layout *layout, const char *code,
                                     uint64_t identity, bool due, struct last_table *last)
{
    bool warm = (int16_t)int_at(code, layout->code_warmup) == 0;
    uint64_t known;
    struct entry *entry = look_up(identity, &known);

    if (entry && warm && !due)
        return known;

    uint64_t hash = fingerprint_source(layout, code, last);
    if (!entry)
        insert(identity, hash);
    else if (hash != known)
        store(entry, hash ^ identity, hash);
    return hash;
}

static inline uint64_t fingerprint_code(const struct python_layout *layout, int64_t interpreter,
                                        const char *code, bool due, struct last_table *last)
{
    const char *name = pointer_at(code, layout->code_name);
    const char *file = pointer_at(code, layout->code_file);
    const char *table = pointer_at(code, layout->code_lines);
    uint32_t version = layout->code_version ? (uint32_t)int_at(code, layout->code_version) : 0;

    /*
     * The compiler leaves the table's hash behind, but a .pyc file does not. Since 3.12 there is no
     * need to read such a table: an interpreter numbers its code objects, until the numbers run
     * out. The rest guards against one that was initialized anew and counts from the start.
     */
    bool unhashed = word_at(table, SEQUENCE_HASH) == NOT_HASHED;
    uint64_t sizes = word_at(table, SEQUENCE_LENGTH) << 32 ^ word_at(file, SEQUENCE_LENGTH) << 16 ^
                     word_at(name, SEQUENCE_LENGTH);
    uint64_t addresses = quick_mix((uintptr_t)code, (uintptr_t)file);
    if (version && unhashed)
        return quick_mix(quick_mix((uint64_t)interpreter << 32 | version, sizes), addresses);

    uint64_t named = fingerprint_string(layout, name);
    if (layout->code_warmup && unhashed)
        return quick_mix(named,
                         recall_source(layout, code,
                                       quick_mix(addresses + sizes, named + (uintptr_t)table), due,
                                       last));
    return quick_mix(named, fingerprint_source(layout, code, last));
}

static uint64_t hash_string(const struct python_layout *layout, const char *object)
{
    struct python_string string = python_string_of(layout, object);

    return XXH3_64bits(string.data, string.length * string.width) + string.length;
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

static uint64_t find_key(const struct python_layout *layout, const struct python_frame *frame,
                         uint64_t fingerprint)
{
    uint64_t key;

    if (!look_up(fingerprint, &key)) {
        key = compute_key(layout, frame);
        insert(fingerprint, key);
    }
    return key;
}

void python_keys_set(const struct python_layout *layout, int64_t interpreter,
                     struct python_frame *frames, size_t count)
{
    static _Thread_local size_t walks;
    size_t due = layout->code_warmup && count > 0 ? walks++ % count : 0;
    struct last_table last = {0};

    /* Two passes, so that the cache's lines are fetched side by side. */
    for (size_t i = 0; i < count; i++) {
        const char *code = frames[i].code;
        uint64_t position =
            (uint64_t)int_at(code, layout->code_first_line) << 32 | (uint32_t)frames[i].instruction;

        frames[i].key =
            quick_mix(fingerprint_code(layout, interpreter, code, i == due, &last), position);
        __builtin_prefetch(cache[frames[i].key % SETS]);
    }
    for (size_t i = 0; i < count; i++)
        frames[i].key = find_key(layout, &frames[i], frames[i].key);
}
