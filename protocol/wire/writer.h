/* Writes one frame at the end of a buffer: writer_begin(), the fields in order, writer_end(). */
#ifndef PCSAMP_PROTOCOL_WIRE_WRITER_H
#define PCSAMP_PROTOCOL_WIRE_WRITER_H

#include "protocol/base/text.h"

struct writer {
    struct buffer *out;
    size_t start;
};

/* `fields` counts what follows the kind. */
struct writer writer_begin(struct buffer *out, unsigned kind, size_t fields);
void writer_uint(struct writer *writer, uint64_t value);
void writer_int(struct writer *writer, int64_t value);
void writer_bool(struct writer *writer, bool value);
void writer_text(struct writer *writer, struct span text);
void writer_bytes(struct writer *writer, const void *bytes, size_t size);
/* The header of an array, whose `count` elements follow. */
void writer_array(struct writer *writer, size_t count);
/* Two fields: the width of a row, and one flat array of all the cells. */
void writer_rows(struct writer *writer, size_t width, const int64_t *cells, size_t rows);
/* Returns 0; or takes the whole frame back and returns -ENOMEM or -E2BIG. */
int writer_end(struct writer *writer);

#endif
