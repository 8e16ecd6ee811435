/* Decodes the producer's messages that carry data and need no answer. */
#ifndef PCSAMP_DAEMON_INGEST_DECODE_H
#define PCSAMP_DAEMON_INGEST_DECODE_H

#include "daemon/ingest/process.h"

/*
 * Takes a frame whose sequence number has been read, and skips kinds that it does not know. Returns
 * 0, or -EINVAL with the error set. For malformed fields it only leaves the reader failed.
 */
int decode_message(struct process *process, struct frame *frame, struct error *error);

#endif
