/*
 * Builds a profile and its health report from a snapshot, on any one thread: each process is
 * projected (projection.h), the counters are audited (audit.h), and the file is written.
 */
#ifndef PCSAMP_DAEMON_REPORT_REPORT_H
#define PCSAMP_DAEMON_REPORT_REPORT_H

#include "daemon/report/snapshot.h"
#include "protocol/output/finish.h"

/* Returns the health document. Writes the pprof file too, unless `pprof` is NULL. */
json_t *report_build(struct snapshot *snapshot, struct finish_options options,
                     struct buffer *pprof);

#endif
