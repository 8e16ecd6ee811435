/* A profile's wall time, and how much of it each GPU was busy. */
#ifndef PCSAMP_CLIENT_VIEWS_TOP_BUSY_H
#define PCSAMP_CLIENT_VIEWS_TOP_BUSY_H

#include "client/input/input.h"

/*
 * Only what the daemon measured is shown: kernels overlap, so their sum is no busy time.
 * With a limit of 0, the lines for the GPUs are left to a table.
 */
void busy_print(FILE *out, const struct input *input, uint64_t limit);

#endif
