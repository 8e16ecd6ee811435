/* Reads a str, or an instance of a subclass, in place. */
#ifndef PCSAMP_INJECT_STACK_PYTHON_STRING_H
#define PCSAMP_INJECT_STACK_PYTHON_STRING_H

#include "inject/stack/python/layout.h"

#include <stdbool.h>

struct python_string {
    const char *data;
    size_t length;
    unsigned width; /* of a character: 1, 2 or 4 bytes */
};

enum python_keep {
    PYTHON_KEEP_START,
    PYTHON_KEEP_END,
};

/* Its bits STRING_WIDTH and STRING_PLAIN. */
static inline unsigned python_string_state(const struct python_layout *layout, const char *object)
{
    return (unsigned)int_at(fields_of(layout, object), STRING_STATE) >> layout->state_shift &
           (STRING_WIDTH | STRING_PLAIN);
}

PYTHON_INLINE struct python_string python_string_of(const struct python_layout *layout,
                                                    const char *object)
{
    unsigned state = python_string_state(layout, object);

    if (__builtin_expect(state == STRING_PLAIN, 1))
        return (struct python_string){object + layout->ascii_data, length_of(layout, object), 1};

    struct python_string string = {
        .data = state & STRING_COMPACT ? object + layout->compact_data
                                       : pointer_at(object, layout->compact_data),
        .width = (state & STRING_WIDTH) / STRING_NARROW,
    };
    string.length = string.data && string.width ? length_of(layout, object) : 0;
    return string;
}

/*
 * Writes terminated UTF-8, in which surrogates and NUL appear as \uXXXX. If it does not fit, "..."
 * replaces the part that is not kept. `capacity` is at least 4.
 */
void python_string_encode(struct python_string string, enum python_keep keep, char *text,
                          size_t capacity);

#endif
