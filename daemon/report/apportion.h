/*
 * A PC sample does not tell which launch it fell in. So a kernel's samples are dealt out to its
 * stacks, evenly and in proportion to their time. Every stack keeps its measured time, and every
 * PC its samples and its share of the time, to the nanosecond.
 */
#ifndef PCSAMP_DAEMON_REPORT_APPORTION_H
#define PCSAMP_DAEMON_REPORT_APPORTION_H

#include "daemon/model/rows.h"

/*
 * `samples` hold the time of `stacks` already. They are dealt in pieces of at most `piece_max`
 * samples, which bounds the number of rows. The caller releases the result.
 */
struct row_list apportion_samples(const struct row_list *samples, const struct row_list *stacks,
                                  uint64_t piece_max);

#endif
