#include "inject/stack/python/fingerprint.h"

#include "inject/stack/python/layouts.h"
#include "inject/stack/python/string.h"
#include "inject/util/memo.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define NOT_HASHED UINT64_MAX

/* Within one walk, an address does identify an object. Frameworks nest one long function often. */
struct last_table {
    const char *object;
    uint64_t hash;
};

PYTHON_INLINE uint64_t hash_pair(uint64_t left, uint64_t right)
{
    return XXH3_64bits((uint64_t[]){left, right}, 2 * sizeof(left));
}

PYTHON_INLINE uint64_t of_string(const struct python_layout *layout, const char *object)
{
    uint64_t hash = hash_of(layout, object);

    if (hash == NOT_HASHED) {
        struct python_string string = python_string_of(layout, object);
        hash = XXH3_64bits(string.data, string.length * string.width);
    }
    /* Strings of different widths can share their bytes. */
    return hash + unchecked_length_of(layout, object);
}

/* The compiler leaves a table's hash behind, but a .pyc file does not. */
PYTHON_INLINE bool is_hashed(const struct python_layout *layout, const char *code)
{
    return hash_of(layout, reference_at(layout, code, layout->code_lines)) != NOT_HASHED;
}

PYTHON_INLINE uint64_t of_table(const struct python_layout *layout, const char *table,
                                struct last_table *last)
{
    uint64_t cached = hash_of(layout, table);

    if (cached != NOT_HASHED)
        return cached;
    if (last->object != table)
        *last = (struct last_table){
            table, XXH3_64bits(fields_of(layout, table) + BYTES_DATA, length_of(layout, table))};
    return last->hash;
}

PYTHON_INLINE uint64_t of_name(const struct python_layout *layout, const char *code)
{
    return 5 * of_string(layout, reference_at(layout, code, layout->code_name));
}

PYTHON_INLINE uint64_t of_source(const struct python_layout *layout, const char *code,
                                 struct last_table *last)
{
    return 3 * of_string(layout, reference_at(layout, code, layout->code_file)) +
           of_table(layout, reference_at(layout, code, layout->code_lines), last);
}

/* What tells a code object from most of its successors at these addresses, with no text read. */
PYTHON_INLINE uint64_t of_outline(const struct python_layout *layout, const char *code,
                                  uint64_t mark)
{
    const char *file = reference_at(layout, code, layout->code_file);
    const char *table = reference_at(layout, code, layout->code_lines);

    return hash_pair((uintptr_t)code ^ unchecked_length_of(layout, table) << 48,
                     (uintptr_t)file ^ unchecked_length_of(layout, file) << 48) +
           mark * 0xff51afd7ed558ccd;
}

PYTHON_INLINE uint64_t extend(const struct python_layout *layout, uint64_t callees,
                              const struct python_frame *frame, uint64_t of_code)
{
    uint64_t position = hash_pair((uint32_t)int_at(frame->code, layout->code_first_line),
                                  (uint32_t)frame->instruction);

    return python_fingerprint_extend(callees, of_code + position);
}

/* 3.10 numbers no code, but its tables are short enough to read each time. */
PYTHON_INLINE uint64_t read_all(const struct python_layout *layout,
                                const struct python_frame *frames, size_t count)
{
    struct last_table last = {0};
    uint64_t all = 0;

    for (const struct python_frame *frame = frames; frame < frames + count; frame++)
        all = extend(layout, all, frame,
                     of_name(layout, frame->code) + of_source(layout, frame->code, &last));
    return all;
}

/*
 * 3.11 numbers none either, and has long tables. So the source is read until the code has warmed
 * up, which a new object at an old address has not, and from then on when it is `due` for a check.
 */
PYTHON_INLINE uint64_t recall(const struct python_layout *layout, const char *code, bool due,
                              struct last_table *last)
{
    static struct memo sources;

    if (is_hashed(layout, code))
        return of_source(layout, code, last);

    uint64_t outline =
        of_outline(layout, code, (uintptr_t)reference_at(layout, code, layout->code_lines));
    uint64_t known;
    struct memo_entry *entry = memo_find(&sources, outline, &known);
    if (entry && !due && (int16_t)int_at(code, layout->code_warmup) == 0)
        return known;

    uint64_t source = of_source(layout, code, last);
    if (!entry)
        memo_add(&sources, outline, source);
    else if (source != known)
        memo_store(entry, outline, source);
    return source;
}

/* Steps of the golden ratio reach every frame, however periodic the launches or short-lived the
 * threads. */
static size_t pick_due(size_t count)
{
    static _Atomic uint32_t start;
    static _Thread_local uint32_t turn;

    if (!turn)
        turn = atomic_fetch_add_explicit(&start, 0x6a09e667, memory_order_relaxed);
    turn += 0x9e3779b9;
    return (uint64_t)turn * count >> 32;
}

PYTHON_INLINE uint64_t recall_all(const struct python_layout *layout,
                                  const struct python_frame *frames, size_t count)
{
    const struct python_frame *due = frames + pick_due(count);
    struct last_table last = {0};
    uint64_t all = 0;

    for (const struct python_frame *frame = frames; frame < frames + count; frame++)
        all =
            extend(layout, all, frame,
                   recall(layout, frame->code, frame == due, &last) + of_name(layout, frame->code));
    return all;
}

/*
 * Since 3.12 there is no need to read a table: an interpreter numbers its code objects, until the
 * numbers run out. One that is initialized anew counts from the start, hence the outline.
 */
PYTHON_INLINE uint64_t number_all(const struct python_layout *layout, int64_t interpreter,
                                  const struct python_frame *frames, size_t count)
{
    struct last_table last = {0};
    uint64_t all = 0;

    for (const struct python_frame *frame = frames; frame < frames + count; frame++) {
        const char *code = frame->code;
        uint32_t number = (uint32_t)int_at(code, layout->code_version);
        uint64_t name_length =
            unchecked_length_of(layout, reference_at(layout, code, layout->code_name));
        uint64_t mark = name_length << 48 ^ (uint64_t)interpreter << 32 ^ number;

        all = extend(layout, all, frame,
                     number && !is_hashed(layout, code)
                         ? of_outline(layout, code, mark)
                         : of_name(layout, code) + of_source(layout, code, &last));
    }
    return all;
}

PYTHON_INLINE uint64_t of_frames(const struct python_layout *layout, int64_t interpreter,
                                 const struct python_frame *frames, size_t count)
{
    if (layout->code_version)
        return number_all(layout, interpreter, frames, count);
    return layout->code_warmup ? recall_all(layout, frames, count)
                               : read_all(layout, frames, count);
}

uint64_t python_fingerprint(const struct python_layout *layout, int64_t interpreter,
                            const struct python_frame *frames, size_t count)
{
    return PYTHON_SPECIALIZED(of_frames, layout, interpreter, frames, count);
}
