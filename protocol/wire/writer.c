#include "protocol/wire/writer.h"

#include "protocol/protocol.h"
#include "protocol/wire/reader.h"

#include <arpa/inet.h>
#include <errno.h>
#include <msgpack.h>
#include <string.h>

static int append(void *buffer, const char *bytes, size_t size)
{
    buffer_append(buffer, bytes, size);
    return 0;
}

#define PACKER(writer) (&(msgpack_packer){(writer)->out, append})

struct writer writer_begin(struct buffer *out, unsigned kind, size_t fields)
{
    struct writer writer = {out, out->size};

    buffer_append(out, (uint8_t[FRAME_PREFIX]){0}, FRAME_PREFIX);
    writer_array(&writer, fields + 1);
    writer_uint(&writer, kind);
    return writer;
}

void writer_uint(struct writer *writer, uint64_t value)
{
    msgpack_pack_uint64(PACKER(writer), value);
}

void writer_int(struct writer *writer, int64_t value)
{
    msgpack_pack_int64(PACKER(writer), value);
}

void writer_bool(struct writer *writer, bool value)
{
    if (value)
        msgpack_pack_true(PACKER(writer));
    else
        msgpack_pack_false(PACKER(writer));
}

void writer_text(struct writer *writer, struct span text)
{
    msgpack_pack_str(PACKER(writer), text.size);
    buffer_append(writer->out, text.data, text.size);
}

void writer_bytes(struct writer *writer, const void *bytes, size_t size)
{
    msgpack_pack_bin(PACKER(writer), size);
    buffer_append(writer->out, bytes, size);
}

void writer_array(struct writer *writer, size_t count)
{
    msgpack_pack_array(PACKER(writer), count);
}

void writer_rows(struct writer *writer, size_t width, const int64_t *cells, size_t rows)
{
    writer_uint(writer, width);
    writer_array(writer, rows * width);
    for (size_t i = 0; i < rows * width; i++)
        writer_int(writer, cells[i]);
}

int writer_end(struct writer *writer)
{
    struct buffer *out = writer->out;
    size_t size = out->size - writer->start - FRAME_PREFIX;

    if (out->failed || size > LIMIT_FRAME) {
        int result = out->failed ? -ENOMEM : -E2BIG;
        buffer_truncate(out, writer->start);
        return result;
    }
    uint32_t prefix = htonl((uint32_t)size);
    memcpy(out->data + writer->start, &prefix, sizeof(prefix));
    return 0;
}
