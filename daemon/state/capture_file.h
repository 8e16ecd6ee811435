/* A capture's file: its settings and gaps. Its memberships are in the processes' files. */
#ifndef PCSAMP_DAEMON_STATE_CAPTURE_FILE_H
#define PCSAMP_DAEMON_STATE_CAPTURE_FILE_H

#include "daemon/policy/capture.h"

/* Unless its data is `complete` on the disk, one that has stopped is written as stopping. */
void capture_file_write(struct buffer *records, const struct capture *capture, bool complete);
/* Returns NULL if the records are damaged. */
struct capture *capture_file_read(const struct buffer *records);

#endif
