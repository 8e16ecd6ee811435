/*
 * Spreads a kernel's PC samples over the host stacks that launched it. A sample does not tell which
 * launch it fell in, so each stack gets the same mix of PCs, in proportion to its time. Every stack
 * keeps its measured time, and every PC its samples and its time, to the nanosecond.
 *
 * To bound the profile, samples are apportioned in pieces of up to a 50,000th of the process's, so
 * a stack with very little time may get a single piece.
 */
#ifndef PCSAMP_DAEMON_REPORT_APPORTION_H
#define PCSAMP_DAEMON_REPORT_APPORTION_H

#include "daemon/model/rows.h"

/*
 * The time of `stacks` must be split over `samples` already. Samples move in pieces of at most
 * `piece_max`, which bounds the number of rows. The caller releases the result.
 */
struct row_list apportion_samples(const struct row_list *samples, const struct row_list *stacks,
                                  uint64_t piece_max);

#endif
