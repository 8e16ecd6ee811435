#ifndef PCSAMP_PROTOCOL_BASE_GZIP_H
#define PCSAMP_PROTOCOL_BASE_GZIP_H

#include "protocol/base/buffer.h"

/* Compresses what it is given into `out`, which the caller may empty at any time. */
struct gzip_writer;

struct gzip_writer *gzip_begin(struct buffer *out);
void gzip_write(struct gzip_writer *writer, const void *bytes, size_t size);
/* Writes the trailer and frees the writer. */
void gzip_end(struct gzip_writer *writer);

/*
 * Expands every member, as zcat does. Returns 0, -EINVAL for damaged or cut-off data, -EILSEQ if
 * something other than zeros follows the last member, or -E2BIG if it expands past `limit`.
 */
int gzip_expand(const void *bytes, size_t size, size_t limit, struct buffer *out);

#endif
