/* Builds the flat table of table_format.h. */
#ifndef PCSAMP_DAEMON_CUBIN_TABLE_WRITER_H
#define PCSAMP_DAEMON_CUBIN_TABLE_WRITER_H

#include "daemon/cubin/cubin.h"

/* Fills the empty buffer `table`. It can be done once for a cubin, whose `debug_line` it uses up.
 */
int table_write(struct cubin *cubin, struct buffer *table, struct error *error);

#endif
