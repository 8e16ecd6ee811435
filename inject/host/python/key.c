#include "inject/host/python/key.h"

#include "inject/host/python/fingerprint.h"
#include "inject/host/python/line.h"
#include "inject/host/python/string.h"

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
        hash_string(layout, pointer_at(frame->code, layout->code_name)),
        hash_string(layout, pointer_at(frame->code, layout->code_file)),
        python_line(layout, frame->code, frame->instruction),
    };

    return XXH3_64bits(place, sizeof(place));
}

void python_keys_set(const struct python_layout *layout, int64_t interpreter,
                     struct python_frame *frames, size_t count)
{
    static struct memo memo;

    /* Two passes, so that the memo's lines are fetched side by side. */
    python_fingerprints_set(layout, interpreter, &memo, frames, count);
    for (struct python_frame *frame = frames; frame < frames + count; frame++) {
        uint64_t key;

        if (!memo_find(&memo, frame->key, &key)) {
            /* Under a fingerprint that is out of date, the key would pass to other code. */
            python_fingerprints_set(layout, interpreter, &memo, frame, 1);
            key = compute_key(layout, frame);
            memo_add(&memo, frame->key, key);
        }
        frame->key = key;
    }
}
