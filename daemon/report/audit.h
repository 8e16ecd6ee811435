/* Derives the health report from the counters of a snapshot that has been projected. */
#ifndef PCSAMP_DAEMON_REPORT_AUDIT_H
#define PCSAMP_DAEMON_REPORT_AUDIT_H

#include "daemon/report/snapshot.h"
#include "protocol/health/health.h"

/* Fills in a zeroed report, which borrows the snapshot's name. */
void audit_snapshot(struct snapshot *snapshot, struct health *health);

#endif
