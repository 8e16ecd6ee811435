#include "protocol/base/gzip.h"

#include "protocol/base/memory.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#define ZLIB_CONST
#include <zlib.h>

enum {
    GZIP_WINDOW = 16 + MAX_WBITS,
    STEP = 64 << 10
};

struct gzip_writer {
    z_stream stream;
    struct buffer *out;
};

/* Runs deflate() or inflate() for one step of output. */
static int step(int (*codec)(z_streamp, int), z_stream *stream, int flush, struct buffer *out)
{
    stream->next_out = buffer_reserve(out, STEP);
    stream->avail_out = STEP;
    if (!stream->next_out)
        memory_exhausted();

    int result = codec(stream, flush);
    out->size += STEP - stream->avail_out;
    return result;
}

struct gzip_writer *gzip_begin(struct buffer *out)
{
    struct gzip_writer *writer = must_calloc(1, sizeof(*writer));

    writer->out = out;
    if (deflateInit2(&writer->stream, 4, Z_DEFLATED, GZIP_WINDOW, 8, Z_DEFAULT_STRATEGY) != Z_OK)
        memory_exhausted();
    return writer;
}

void gzip_write(struct gzip_writer *writer, const void *bytes, size_t size)
{
    writer->stream.next_in = bytes;
    writer->stream.avail_in = (uInt)size;
    while (writer->stream.avail_in > 0)
        step(deflate, &writer->stream, Z_NO_FLUSH, writer->out);
}

void gzip_end(struct gzip_writer *writer)
{
    while (step(deflate, &writer->stream, Z_FINISH, writer->out) == Z_OK)
        continue;
    deflateEnd(&writer->stream);
    free(writer);
}

static bool is_at_member(const z_stream *stream)
{
    return stream->avail_in >= 2 && stream->next_in[0] == 0x1f && stream->next_in[1] == 0x8b;
}

static bool is_at_padding(const z_stream *stream)
{
    for (uInt i = 0; i < stream->avail_in; i++) {
        if (stream->next_in[i] != 0)
            return false;
    }
    return true;
}

int gzip_expand(const void *bytes, size_t size, size_t limit, struct buffer *out)
{
    z_stream stream = {.next_in = bytes, .avail_in = (uInt)size};
    int result = Z_OK;

    if (size > UINT_MAX)
        return -E2BIG;
    if (inflateInit2(&stream, GZIP_WINDOW) != Z_OK)
        memory_exhausted();
    while (result == Z_OK && out->size <= limit) {
        result = step(inflate, &stream, Z_NO_FLUSH, out);
        if (result == Z_STREAM_END && is_at_member(&stream))
            result = inflateReset(&stream);
    }
    inflateEnd(&stream);
    if (out->size > limit)
        return -E2BIG;
    if (result != Z_STREAM_END)
        return -EINVAL;
    return is_at_padding(&stream) ? 0 : -EILSEQ;
}
