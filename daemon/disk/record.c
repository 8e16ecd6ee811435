#include "daemon/disk/record.h"

#include "protocol/base/memory.h"
#include "protocol/protocol.h"

#include <errno.h>
#include <string.h>

/* In the year 2116. */
static const int64_t TIME_MAX = INT64_MAX / 2;

int records_each(const struct buffer *records, record_reader *read, void *argument)
{
    struct frame record;

    for (size_t offset = 0; offset < records->size; offset += record.whole.size) {
        if (frame_parse(records->data + offset, records->size - offset, &record) <= 0)
            return -EBADMSG;
        read(argument, &record);
        if (record.fields.failed)
            return -EBADMSG;
    }
    return 0;
}

void record_end(struct writer *writer)
{
    /* The protocol's limits keep every record within a frame. */
    if (writer_end(writer) < 0)
        memory_exhausted();
}

void record_write_time(struct writer *writer, int64_t time)
{
    writer_int(writer, time < 0 ? 0 : time > TIME_MAX ? TIME_MAX : time);
}

int64_t record_read_time(struct reader *fields)
{
    return (int64_t)reader_uint(fields, (uint64_t)TIME_MAX);
}

void record_write_tags(struct writer *writer, const struct tags *tags)
{
    writer_array(writer, 2 * tags->count);
    for (size_t i = 0; i < tags->count; i++) {
        writer_text(writer, span_of(tags->items[i].key));
        writer_text(writer, span_of(tags->items[i].value));
    }
}

void record_read_tags(struct reader *fields, struct tags *tags)
{
    size_t count = reader_array(fields);

    fields->failed |= count % 2 != 0 || count / 2 > TAGS_MAX + TAGS_DEFAULT_MAX;
    if (fields->failed || count == 0)
        return;
    *tags = (struct tags){must_calloc(count / 2, sizeof(*tags->items)), count / 2};
    for (struct tag *tag = tags->items; tag < tags->items + tags->count; tag++) {
        span_copy(reader_text(fields, TAG_KEY_MAX), tag->key, sizeof(tag->key));
        span_copy(reader_text(fields, TAG_VALUE_MAX), tag->value, sizeof(tag->value));
    }
}

void record_read_shown(struct reader *fields, char *text, size_t capacity)
{
    text_escape_into(text, capacity, reader_text(fields, LIMIT_TEXT));
}

void record_read_bytes(struct reader *fields, void *bytes, size_t size)
{
    struct span found = reader_bytes(fields);

    fields->failed |= found.size != size;
    if (!fields->failed)
        memcpy(bytes, found.data, size);
}
