/* A capture's profile and health report, from a snapshot. It may run on any one thread. */
#ifndef PCSAMP_REPORT_H
#define PCSAMP_REPORT_H

#include "daemon/report/snapshot.h"

#include <jansson.h>

/* Returns the health document. Writes the pprof file too, unless `pprof` is NULL. */
json_t *report_build(struct snapshot *snapshot, uint64_t pc_label_cap, struct buffer *pprof);

#endif
