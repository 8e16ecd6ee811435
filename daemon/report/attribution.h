/*
 * Adds up a process's slices, and only then joins samples to kernels by name and splits time over
 * them. So where the slices were cut never changes the result.
 */
#ifndef PCSAMP_DAEMON_REPORT_ATTRIBUTION_H
#define PCSAMP_DAEMON_REPORT_ATTRIBUTION_H

#include "daemon/report/snapshot.h"

/* The zero value is the one that claims nothing. */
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
