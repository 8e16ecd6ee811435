/* The output of `pcsamp-cubin lines`. */
#ifndef PCSAMP_DAEMON_CUBIN_LISTING_H
#define PCSAMP_DAEMON_CUBIN_LISTING_H

#include "daemon/cubin/cubin.h"
#include "daemon/cubin/line_table.h"

#include <stdio.h>

/* Prints what `table` answers for each instruction of `cubin`. The caller checks the stream. */
void listing_print(FILE *stream, const struct cubin *cubin, const struct line_table *table);

#endif
