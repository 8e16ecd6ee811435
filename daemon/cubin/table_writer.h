/* Builds the flat table of table_format.h. */
#ifndef PCSAMP_DAEMON_CUBIN_TABLE_WRITER_H
#define PCSAMP_DAEMON_CUBIN_TABLE_WRITER_H

#include "daemon/cubin/cubin.h"

/* Fills the empty buffer `table`. Call it once for a cubin: it rewrites `debug_line`. */
int table_write(struct cubin *cubin, struct buffer *table, struct error *error);

#endif
