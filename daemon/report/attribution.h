/*
 * Attribution: how GPU time reaches instructions. The trace says how long each kernel ran, and the
 * samples say where in it.
 *
 * A process's rows from all slices of the dump are grouped by kernel and device. Each group's time
 * is split over its samples in proportion to their counts, and those are spread over its host
 * stacks (apportion.h). Time without samples stays with the kernel, and samples without time keep a
 * time of 0. Rows that were joined to their very launch (ingest/join.h) are split already. Without
 * a trace, time is estimated from the counts (sm_time.h).
 */
#ifndef PCSAMP_DAEMON_REPORT_ATTRIBUTION_H
#define PCSAMP_DAEMON_REPORT_ATTRIBUTION_H

#include "daemon/report/snapshot.h"

/* The label gpu_pc_attrib. Undecided is zero, so that a field left unset claims nothing. */
enum attribution {
    ATTRIBUTION_UNDECIDED,
    ATTRIBUTION_EXACT,
    ATTRIBUTION_KERNEL,
    ATTRIBUTION_KERNEL_AMBIGUOUS,
    ATTRIBUTION_KERNEL_MULTIDEVICE,
};

/* A row's kernel is NO_ID if none can be named. Rows of executions have no attribution. */
typedef void attribution_visitor(void *argument, const struct row *row,
                                 enum attribution attribution);

/* Gives samples their kernel and device, and coalesces the rows. */
void attribute_prepare(const struct process_report *report, struct row_list *list);
/* Takes prepared rows, and releases them. */
void attribute_process(const struct process_report *report, struct row_list list,
                       attribution_visitor *visit, void *argument);

#endif
