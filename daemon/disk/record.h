/* Helpers for records: the protocol frames that the state directory's files consist of. */
#ifndef PCSAMP_DAEMON_DISK_RECORD_H
#define PCSAMP_DAEMON_DISK_RECORD_H

#include "daemon/disk/directory.h"
#include "protocol/settings/tags.h"
#include "protocol/wire/writer.h"

typedef void record_reader(void *argument, struct frame *record);

/*
 * Calls `read` for each record. It should skip unknown kinds, and set `fields.failed` for a bad
 * record. Returns 0 or -EBADMSG.
 */
int records_each(const struct buffer *records, record_reader *read, void *argument);
void record_end(struct writer *writer);

/* A time or a duration, within bounds that keep all arithmetic on it from overflowing. */
void record_write_time(struct writer *writer, int64_t time);
int64_t record_read_time(struct reader *fields);
void record_write_tags(struct writer *writer, const struct tags *tags);
void record_read_tags(struct reader *fields, struct tags *tags);
/* Reads text that will be printed as it is, and escapes it in case the file was tampered with. */
void record_read_shown(struct reader *fields, char *text, size_t capacity);
void record_read_bytes(struct reader *fields, void *bytes, size_t size);

#endif
