#include "client/session/recording.h"

#include "protocol/base/memory.h"
#include "protocol/protocol.h"
#include "protocol/wire/writer.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>

static const char magic[] = "pcsamp-recording";

enum {
    FORMAT_VERSION = 1,
    RECORD_VERSION = 100,
    RECORD_END = 101,
};

static void write_compressed(struct recording *recording)
{
    if (recording->compressed.size > 0)
        fwrite(recording->compressed.data, 1, recording->compressed.size, recording->output.file);
    buffer_truncate(&recording->compressed, 0);
}

static void put(struct recording *recording, const void *bytes, size_t size)
{
    gzip_write(recording->gzip, bytes, size);
    write_compressed(recording);
}

int recording_begin(struct recording *recording, const char *path, const struct request *request,
                    struct error *error)
{
    struct request stored = *request;
    struct buffer header = {0};

    *recording = (struct recording){0};
    int result = output_open(&recording->output, path, error);
    if (result < 0)
        return result;
    recording->gzip = gzip_begin(&recording->compressed);

    buffer_append(&header, magic, sizeof(magic) - 1);
    struct writer writer = writer_begin(&header, RECORD_VERSION, 1);
    writer_uint(&writer, FORMAT_VERSION);
    writer_end(&writer);
    stored.name = stored.token = span_of(NULL);
    stored.record = false;
    stored.delay_ms = stored.duration_ms = 0;
    request_write(&header, &stored);
    put(recording, header.data, header.size);
    buffer_release(&header);
    return 0;
}

/* A piece is one of a producer's frames, or a part of a large one. */
static bool is_data(struct span piece)
{
    struct frame frame;

    if (frame_parse(piece.data, piece.size, &frame) <= 0)
        return piece.size > 0;
    return frame.kind == MESSAGE_EXECUTIONS || frame.kind == MESSAGE_SAMPLES ||
           frame.kind == MESSAGE_TRANSFERS;
}

void recording_add(struct recording *recording, struct frame *frame)
{
    recording->abandoned |= reader_uint(&frame->fields, UINT64_MAX) == 0;
    recording->has_data |= is_data(reader_bytes(&frame->fields));
    put(recording, frame->whole.data, frame->whole.size);
}

static void end_gzip(struct recording *recording)
{
    gzip_end(recording->gzip);
    write_compressed(recording);
    buffer_release(&recording->compressed);
}

int recording_end(struct recording *recording, int64_t wall_start, int64_t duration,
                  struct error *error)
{
    struct buffer trailer = {0};
    struct writer writer = writer_begin(&trailer, RECORD_END, 2);

    writer_int(&writer, wall_start);
    writer_int(&writer, duration);
    writer_end(&writer);
    put(recording, trailer.data, trailer.size);
    buffer_release(&trailer);
    if (recording->abandoned) {
        recording_abandon(recording);
        return error_set(error, -EIO,
                         "the recording fell behind the job and was given up; record "
                         "to a faster disk, or raise --period-log2");
    }
    end_gzip(recording);
    return 0;
}

void recording_abandon(struct recording *recording)
{
    end_gzip(recording);
    output_abandon(&recording->output);
}

static bool read_exactly(struct playback *playback, size_t size)
{
    uint8_t *room = buffer_reserve(&playback->frame, size);

    if (!room)
        memory_exhausted();
    playback->frame.size += size;
    return gzread(playback->file, room, (unsigned)size) == (int)size;
}

static int damaged(const struct playback *playback, struct error *error)
{
    return error_set(error, -EINVAL, "%s is cut off or damaged; copy or record it again",
                     playback->path);
}

static bool read_frame(struct playback *playback, struct frame *frame)
{
    uint32_t prefix;

    buffer_truncate(&playback->frame, 0);
    if (!read_exactly(playback, FRAME_PREFIX))
        return false;
    memcpy(&prefix, playback->frame.data, sizeof(prefix));
    return ntohl(prefix) <= LIMIT_FRAME && read_exactly(playback, ntohl(prefix)) &&
           frame_parse(playback->frame.data, playback->frame.size, frame) > 0;
}

static bool gzip_is_damaged(const struct playback *playback)
{
    int code;

    gzerror(playback->file, &code);
    return code == Z_DATA_ERROR || code == Z_BUF_ERROR;
}

static int read_header(struct playback *playback, struct error *error)
{
    struct frame frame;
    bool has_start = read_exactly(playback, sizeof(magic) - 1);

    /* zlib reads ahead, so damage anywhere in a small file fails the first read. */
    if (!has_start && gzip_is_damaged(playback))
        return damaged(playback, error);
    if (!has_start || memcmp(playback->frame.data, magic, sizeof(magic) - 1) != 0)
        return error_set(error, -EINVAL, "%s is not a recording; pcsampctl run --record makes one",
                         playback->path);
    if (!read_frame(playback, &frame) || frame.kind != RECORD_VERSION)
        return damaged(playback, error);
    uint64_t version = reader_uint(&frame.fields, UINT64_MAX);
    if (frame.fields.failed)
        return damaged(playback, error);
    if (version != FORMAT_VERSION)
        return error_set(error, -EINVAL,
                         "%s has format %ju, and this release reads %d; upgrade "
                         "pcsampctl",
                         playback->path, (uintmax_t)version, FORMAT_VERSION);

    if (!read_frame(playback, &frame) || frame.kind != MESSAGE_START)
        return damaged(playback, error);
    request_read(&frame.fields, &playback->request);
    playback->start = playback->frame;
    playback->frame = (struct buffer){0};
    return frame.fields.failed ? damaged(playback, error) : 0;
}

static int read_end(struct playback *playback, struct reader *fields, struct error *error)
{
    int code;

    playback->request.replayed_start = (int64_t)reader_uint(fields, INT64_MAX);
    playback->request.replayed_duration = (int64_t)reader_uint(fields, INT64_MAX);
    /* Reading past the end is what makes zlib compare the checksum. */
    bool more = gzgetc(playback->file) != -1;
    gzerror(playback->file, &code);
    return fields->failed || more || code != Z_OK ? damaged(playback, error) : 0;
}

int playback_next(struct playback *playback, uint64_t *stream, struct span *bytes,
                  struct error *error)
{
    struct frame frame;

    do {
        if (!read_frame(playback, &frame))
            return damaged(playback, error);
        if (frame.kind == RECORD_END)
            return read_end(playback, &frame.fields, error);
    } while (frame.kind != MESSAGE_RECORDED);

    *stream = reader_uint(&frame.fields, UINT64_MAX);
    *bytes = reader_bytes(&frame.fields);
    return frame.fields.failed ? damaged(playback, error) : 1;
}

int playback_open(struct playback *playback, const char *path, struct error *error)
{
    uint64_t stream;
    struct span bytes;

    *playback = (struct playback){.path = path, .file = gzopen(path, "rbe")};
    if (!playback->file)
        return error_set(error, -ENOENT, "cannot read %s: %s", path, strerror(errno));
    int result = read_header(playback, error);
    if (result < 0)
        return result;

    z_off_t first = gztell(playback->file);
    while ((result = playback_next(playback, &stream, &bytes, error)) > 0)
        continue;
    if (result == 0 && gzseek(playback->file, first, SEEK_SET) != first)
        return error_set(error, -ESPIPE, "%s cannot be read twice; save it to a file first", path);
    return result;
}

void playback_close(struct playback *playback)
{
    if (playback->file)
        gzclose(playback->file);
    buffer_release(&playback->frame);
    buffer_release(&playback->start);
}

bool recording_holds_data(const char *path)
{
    struct playback playback;
    struct error ignored;
    struct span piece = {0};
    uint64_t stream;
    bool readable = playback_open(&playback, path, &ignored) == 0;
    bool holds = false;

    while (readable && !holds && playback_next(&playback, &stream, &piece, &ignored) > 0)
        holds = is_data(piece);
    playback_close(&playback);
    return holds;
}
