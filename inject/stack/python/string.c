#include "inject/stack/python/string.h"

#include "inject/util/utf8.h"

enum {
    ENCODED_MAX = 6,
    ELLIPSIS = 3,
};

static size_t encode_character(struct python_string string, size_t index, char *out)
{
    uint32_t point = 0;

    /* Both supported processors are little-endian. */
    memcpy(&point, string.data + index * string.width, string.width < 4 ? string.width : 4);
    if (point == 0 || (point >= 0xd800 && point <= 0xdfff)) {
        out[0] = '\\';
        out[1] = 'u';
        for (size_t i = ENCODED_MAX; i-- > 2; point >>= 4)
            out[i] = "0123456789abcdef"[point & 0xf];
        return ENCODED_MAX;
    }
    return utf8_encode(point, out);
}

/* How many characters, counted from the end that is kept, fit in `room` bytes. */
static size_t count_fitting(struct python_string string, enum python_keep keep, size_t room)
{
    char scratch[ENCODED_MAX];
    size_t count = 0;

    for (; count < string.length; count++) {
        size_t index = keep == PYTHON_KEEP_START ? count : string.length - 1 - count;
        size_t size = encode_character(string, index, scratch);
        if (size > room)
            break;
        room -= size;
    }
    return count;
}

void python_string_encode(struct python_string string, enum python_keep keep, char *text,
                          size_t capacity)
{
    bool cut = count_fitting(string, keep, capacity - 1) < string.length;
    size_t count = cut ? count_fitting(string, keep, capacity - 1 - ELLIPSIS) : string.length;
    size_t first = keep == PYTHON_KEEP_START ? 0 : string.length - count;

    if (cut && keep == PYTHON_KEEP_END)
        text = mempcpy(text, "...", ELLIPSIS);
    for (size_t i = 0; i < count; i++)
        text += encode_character(string, first + i, text);
    if (cut && keep == PYTHON_KEEP_START)
        text = mempcpy(text, "...", ELLIPSIS);
    *text = '\0';
}
