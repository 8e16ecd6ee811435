/* What the files of the state directory have in common, beyond the protocol's frames. */
#ifndef PCSAMP_DAEMON_DISK_RECORD_H
#define PCSAMP_DAEMON_DISK_RECORD_H

#include "daemon/disk/directory.h"
#include "protocol/settings/tags.h"
#include "protocol/wire/writer.h"

typedef void record_reader(void *argument, struct frame *record);

/*
 * Hands each record to `read`, which skips kinds that it does not know and leaves the fields failed
 * for a fault. Returns 0 or -EBADMSG.
 */
int records_each(const struct buffer *records, record_reader *read, void *argument);
void record_end(struct writer *writer);

/* A time or a duration, within bounds that keep all arithmetic on it from overflowing. */
void record_write_time(struct writer *writer, int64_t time);
int64_t record_read_time(struct reader *fields);
void record_write_tags(struct writer *writer, const struct tags *tags);
void record_read_tags(struct reader *fields, struct tags *tags);
/* Text that is shown as it is, so it is escaped whatever the file holds. */
void record_read_shown(struct reader *fields, char *text, size_t capacity);
void record_read_bytes(struct reader *fields, void *bytes, size_t size);

#endif
