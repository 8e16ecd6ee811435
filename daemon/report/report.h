/* A capture's profile and health report, from a snapshot. It may run on any one thread. */
#ifndef PCSAMP_DAEMON_REPORT_REPORT_H
#define PCSAMP_DAEMON_REPORT_REPORT_H

#include "daemon/report/snapshot.h"
#include "protocol/output/finish.h"

/* Returns the health document. Writes the pprof file too, unless `pprof` is NULL. */
json_t *report_build(struct snapshot *snapshot, struct finish_options options,
                     struct buffer *pprof);

#endif
