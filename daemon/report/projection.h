/* Projection: turns the rows of one process report into pprof samples, with frames and labels. */
#ifndef PCSAMP_DAEMON_REPORT_PROJECTION_H
#define PCSAMP_DAEMON_REPORT_PROJECTION_H

#include "daemon/report/snapshot.h"
#include "protocol/profile/profile.h"

/* Counts in `report` what it has put into the profile. */
void project_process(struct profile *profile, struct snapshot *snapshot,
                     struct process_report *report, enum layout layout);

#endif
