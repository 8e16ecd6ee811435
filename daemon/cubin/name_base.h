/*
 * A unit names inlined functions by offsets from its base in .debug_str. For sm_90, nvlink joins
 * the units' strings and leaves every base at 0, so the bases have to be deduced.
 */
#ifndef PCSAMP_DAEMON_CUBIN_NAME_BASE_H
#define PCSAMP_DAEMON_CUBIN_NAME_BASE_H

#include "daemon/cubin/line_program.h"

/* Restores the bases that the linker lost, or sets NAME_BASE_UNKNOWN where several would fit. */
void name_bases_recover(struct line_program *program, const struct cubin *cubin);

#endif
