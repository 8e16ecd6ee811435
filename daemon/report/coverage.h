/* The coverage of each process of a snapshot. */
#ifndef PCSAMP_DAEMON_REPORT_COVERAGE_H
#define PCSAMP_DAEMON_REPORT_COVERAGE_H

#include "daemon/report/snapshot.h"

/* After the snapshot has been projected and audited. */
void coverage_measure(struct coverage *coverage, const struct snapshot *snapshot);

#endif
