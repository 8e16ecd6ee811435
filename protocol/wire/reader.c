#include "protocol/wire/reader.h"

#include "protocol/protocol.h"

#include <endian.h>
#include <errno.h>
#include <string.h>

enum marker {
    FIXARRAY = 0x90,
    FIXSTR = 0xa0,
    NIL = 0xc0,
    FALSE = 0xc2,
    TRUE = 0xc3,
    BIN8 = 0xc4,
    BIN32 = 0xc6,
    UINT8 = 0xcc,
    UINT64 = 0xcf,
    INT8 = 0xd0,
    INT64 = 0xd3,
    STR8 = 0xd9,
    STR32 = 0xdb,
    ARRAY16 = 0xdc,
    ARRAY32 = 0xdd,
    NEGATIVE_FIXINT = 0xe0,
};

static uint64_t fail(struct reader *reader)
{
    reader->failed = true;
    reader->next = reader->end;
    return 0;
}

static size_t left(const struct reader *reader)
{
    return (size_t)(reader->end - reader->next);
}

bool reader_has_more(const struct reader *reader)
{
    return left(reader) > 0;
}

static uint64_t take_number(struct reader *reader, size_t size)
{
    uint64_t value = 0;

    if (size > left(reader))
        return fail(reader);
    while (size-- > 0)
        value = value << 8 | *reader->next++;
    return value;
}

static struct span take_span(struct reader *reader, uint64_t size)
{
    if (size > left(reader))
        size = fail(reader);
    reader->next += size;
    return (struct span){(const char *)reader->next - size, size};
}

/* Two's complement bits; `negative` tells a large unsigned value from a signed one. */
static uint64_t take_integer(struct reader *reader, bool *negative)
{
    uint64_t marker = take_number(reader, 1);

    *negative = marker >= NEGATIVE_FIXINT;
    if (marker < 0x80)
        return marker;
    if (marker >= NEGATIVE_FIXINT)
        return marker | ~UINT64_C(0xff);
    if (marker >= UINT8 && marker <= UINT64)
        return take_number(reader, (size_t)1 << (marker - UINT8));
    if (marker < INT8 || marker > INT64)
        return fail(reader);

    size_t size = (size_t)1 << (marker - INT8);
    uint64_t sign = UINT64_C(1) << (size * 8 - 1);
    uint64_t bits = take_number(reader, size);
    *negative = bits & sign;
    return (bits ^ sign) - sign;
}

uint64_t reader_uint(struct reader *reader, uint64_t max)
{
    bool negative;
    uint64_t value = take_integer(reader, &negative);

    return negative || value > max ? fail(reader) : value;
}

int64_t reader_int(struct reader *reader)
{
    bool negative;
    uint64_t value = take_integer(reader, &negative);

    return (int64_t)(!negative && value > INT64_MAX ? fail(reader) : value);
}

void reader_uint32s(struct reader *reader, uint32_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        numbers[i] = (uint32_t)reader_uint(reader, UINT32_MAX);
}

bool reader_bool(struct reader *reader)
{
    uint64_t marker = take_number(reader, 1);

    if (marker != TRUE && marker != FALSE)
        fail(reader);
    return marker == TRUE;
}

bool reader_optional_bool(struct reader *reader)
{
    return reader_has_more(reader) && reader_bool(reader);
}

struct span reader_text(struct reader *reader, size_t max)
{
    uint64_t marker = take_number(reader, 1);
    uint64_t size;

    if (marker >= FIXSTR && marker < NIL)
        size = marker - FIXSTR;
    else if (marker >= STR8 && marker <= STR32)
        size = take_number(reader, (size_t)1 << (marker - STR8));
    else
        size = fail(reader);

    struct span text = take_span(reader, size);
    if (text.size > max || memchr(text.data, '\0', text.size))
        text.size = fail(reader);
    return text;
}

struct span reader_bytes(struct reader *reader)
{
    uint64_t marker = take_number(reader, 1);

    if (marker < BIN8 || marker > BIN32)
        return take_span(reader, fail(reader));
    return take_span(reader, take_number(reader, (size_t)1 << (marker - BIN8)));
}

size_t reader_array(struct reader *reader)
{
    uint64_t marker = take_number(reader, 1);
    uint64_t count;

    if (marker >= FIXARRAY && marker < FIXSTR)
        count = marker - FIXARRAY;
    else if (marker == ARRAY16 || marker == ARRAY32)
        count = take_number(reader, marker == ARRAY16 ? 2 : 4);
    else
        count = fail(reader);
    return count > left(reader) ? fail(reader) : count;
}

struct rows reader_rows(struct reader *reader, size_t columns)
{
    size_t width = reader_uint(reader, LIMIT_FRAME);
    size_t cells = reader_array(reader);

    if (width == 0 || width < columns || cells % width != 0)
        return (struct rows){.reader = reader, .left = fail(reader)};
    return (struct rows){reader, columns, width, cells / width};
}

/* The usual ones, with one check of the bounds for all. Returns how many it has read. */
static size_t read_small_cells(struct reader *reader, int64_t *cells, size_t count)
{
    const uint8_t *at = reader->next;
    size_t done = 0;
    uint32_t word;

    if (reader->failed || (size_t)(reader->end - at) < count * (1 + sizeof(word)))
        return 0;
    for (; done < count; done++) {
        if (*at < 0x80) {
            cells[done] = *at++;
            continue;
        }
        if (*at < UINT8 || *at >= UINT64)
            break;

        unsigned size = 1U << (*at - UINT8);
        memcpy(&word, at + 1, sizeof(word));
        cells[done] = be32toh(word) >> 8 * (sizeof(word) - size);
        at += 1 + size;
    }
    reader->next = at;
    return done;
}

bool rows_next(struct rows *rows, int64_t *cells)
{
    if (rows->left == 0)
        return false;
    rows->left--;
    for (size_t i = read_small_cells(rows->reader, cells, rows->columns); i < rows->columns; i++)
        cells[i] = reader_int(rows->reader);
    for (size_t i = rows->columns; i < rows->width; i++)
        take_integer(rows->reader, &(bool){false});
    return !rows->reader->failed;
}

ssize_t frame_parse(const void *bytes, size_t size, struct frame *frame)
{
    if (size < FRAME_PREFIX)
        return 0;

    struct reader reader = {bytes, (const uint8_t *)bytes + size, false};
    size_t length = take_number(&reader, FRAME_PREFIX);
    if (length > LIMIT_FRAME)
        return -E2BIG;
    if (length > left(&reader))
        return 0;

    reader.end = reader.next + length;
    size_t count = reader_array(&reader);
    frame->kind = reader_uint(&reader, UINT64_MAX);
    frame->fields = reader;
    frame->whole = (struct span){bytes, FRAME_PREFIX + length};
    return count == 0 || reader.failed ? -EBADMSG : (ssize_t)frame->whole.size;
}
