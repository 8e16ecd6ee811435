#include "inject/stack/python/line.h"

enum {
    PAIR_NO_LINE = -128,
    ENTRY_START = 0x80,
    /* The forms below this one stay on their line; it and the next two advance by 0, 1 and 2. */
    FORM_ONE_LINE = 10,
    FORM_NO_COLUMNS = 13,
    FORM_LONG = 14,
    FORM_NO_LINE = 15,
    DIGIT_BITS = 6,
    DIGIT_MORE = 1 << DIGIT_BITS,
};

/* 3.10: pairs of a length in bytes and a signed step in lines. */
static int64_t line_in_pairs(const uint8_t *at, const uint8_t *end, int64_t line, int64_t left)
{
    for (; end - at >= 2; at += 2) {
        int step = at[1] < 128 ? at[1] : at[1] - 256;
        if (step != PAIR_NO_LINE)
            line += step;
        left -= at[0];
        if (left < 0)
            return step == PAIR_NO_LINE ? 0 : line;
    }
    return 0;
}

static int64_t signed_number(const uint8_t *at, const uint8_t *end)
{
    int64_t number = 0;

    for (unsigned shift = 0; at < end && shift < 32; shift += DIGIT_BITS) {
        number |= (int64_t)(*at & (DIGIT_MORE - 1)) << shift;
        if (!(*at++ & DIGIT_MORE))
            break;
    }
    return number & 1 ? -(number >> 1) : number >> 1;
}

/* Since 3.11: entries whose first byte holds a form and a length in code units. */
static int64_t line_in_entries(const uint8_t *at, const uint8_t *end, int64_t line, int64_t left)
{
    while (at < end) {
        unsigned form = *at >> 3 & 0xf;
        left -= (*at++ & 7) + 1;
        if (form == FORM_NO_COLUMNS || form == FORM_LONG)
            line += signed_number(at, end);
        else if (form >= FORM_ONE_LINE && form != FORM_NO_LINE)
            line += form - FORM_ONE_LINE;
        if (left < 0)
            return form == FORM_NO_LINE ? 0 : line;
        while (at < end && !(*at & ENTRY_START))
            at++;
    }
    return 0;
}

uint32_t python_line(const struct python_layout *layout, const void *code, int instruction)
{
    const char *table = reference_at(layout, code, layout->code_lines);
    const uint8_t *start = (const uint8_t *)fields_of(layout, table) + BYTES_DATA;
    const uint8_t *end = start + length_of(layout, table);
    int64_t line = int_at(code, layout->code_first_line);

    if (instruction >= 0 && layout->minor == 10)
        line = line_in_pairs(start, end, line, (int64_t)instruction * CODE_UNIT);
    else if (instruction >= 0)
        line = line_in_entries(start, end, line, instruction);
    return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}
