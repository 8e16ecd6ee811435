/* A capture's profile and health report, from a snapshot. It may run on any one thread. */
#ifndef PCSAMP_REPORT_H
#define PCSAMP_REPORT_H

#include "daemon/report/snapshot.h"

#include <jansson.h>

struct report_options {
    uint64_t pc_label_cap;
    enum layout layout;
};

/* Returns the health document. Writes the pprof file too, unless `pprof` is NULL. */
json_t *report_build(struct snapshot *snapshot, struct report_options options,
                     struct buffer *pprof);

#endif
