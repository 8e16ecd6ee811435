/*
 * Reads the fields of one frame in place. msgpack-c's unpacker is not used: the injected library
 * cannot link it, and it allocates whatever an array header claims.
 *
 * A wrong type, a value out of range or the end of the frame sets `failed`, and every later read
 * gives zero or an empty span. So a decoder reads all its fields, and checks once before it acts.
 */
#ifndef PCSAMP_PROTOCOL_WIRE_READER_H
#define PCSAMP_PROTOCOL_WIRE_READER_H

#include "protocol/base/text.h"

#include <sys/types.h>

enum {
    FRAME_PREFIX = 4
};

struct reader {
    const uint8_t *next;
    const uint8_t *end;
    bool failed;
};

struct frame {
    uint64_t kind;
    struct reader fields;
    struct span whole; /* with its length prefix */
};

/*
 * Finds the frame at the start of `bytes`. Returns its whole size, 0 if more bytes are needed,
 * -E2BIG if it claims more than LIMIT_FRAME, or -EBADMSG if it is no array that starts with a kind.
 */
ssize_t frame_parse(const void *bytes, size_t size, struct frame *frame);

/* Whether a field follows; a peer of an earlier minor version leaves out the last ones. */
bool reader_has_more(const struct reader *reader);
uint64_t reader_uint(struct reader *reader, uint64_t max);
/* That many fields in a row. */
void reader_uint32s(struct reader *reader, uint32_t *numbers, size_t count);
int64_t reader_int(struct reader *reader);
bool reader_bool(struct reader *reader);
/* False if no field follows. */
bool reader_optional_bool(struct reader *reader);
/* A string without NUL bytes. */
struct span reader_text(struct reader *reader, size_t max);
struct span reader_bytes(struct reader *reader);
/* The number of elements that follow, which is never more than the bytes left. */
size_t reader_array(struct reader *reader);

/* What writer_rows() wrote. Columns beyond the reader's own are skipped. */
struct rows {
    struct reader *reader;
    size_t columns;
    size_t width;
    size_t left;
};

struct rows reader_rows(struct reader *reader, size_t columns);
/* Fills `columns` cells; false at the end or on failure. */
bool rows_next(struct rows *rows, int64_t *cells);

static inline bool cell_fits(int64_t cell, int64_t max)
{
    return cell >= 0 && cell <= max;
}

#endif
