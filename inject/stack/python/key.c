#include "inject/stack/python/key.h"

#include "inject/stack/python/line.h"
#include "inject/stack/python/string.h"
#include "inject/util/memo.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static uint64_t hash_string(const struct python_layout *layout, const char *object)
{
    struct python_string string = python_string_of(layout, object);

    return XXH3_64bits(string.data, string.length * string.width) + string.length;
}

static uint64_t compute_key(const struct python_layout *layout, const struct python_frame *frame)
{
    uint64_t place[] = {
        hash_string(layout, reference_at(layout, frame->code, layout->code_name)),
        hash_string(layout, reference_at(layout, frame->code, layout->code_file)),
        python_line(layout, frame->code, frame->instruction),
    };

    return XXH3_64bits(place, sizeof(place));
}

uint64_t python_key(const struct python_layout *layout, const struct python_frame *frame,
                    uint64_t fingerprint)
{
    static struct memo keys;
    uint64_t key;

    if (!memo_find(&keys, fingerprint, &key)) {
        key = compute_key(layout, frame);
        memo_add(&keys, fingerprint, key);
    }
    return key;
}
