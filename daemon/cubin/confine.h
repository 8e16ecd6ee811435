/* The resource limits that pcsamp-cubin puts on itself before it reads an untrusted cubin. */
#ifndef PCSAMP_DAEMON_CUBIN_CONFINE_H
#define PCSAMP_DAEMON_CUBIN_CONFINE_H

#include "protocol/base/error.h"

/*
 * Bounds this process's memory and CPU time and forbids a core file; an inherited limit that is
 * lower stays. When the time runs out, the process says so on standard error and exits with 1.
 */
int confine_process(struct error *error);

#endif
