/*
 * Switches samplers on and off within a collection period, as contexts, leases and overflows
 * demand. For the collector's thread.
 */
#ifndef PCSAMP_INJECT_CONTROL_SAMPLERS_H
#define PCSAMP_INJECT_CONTROL_SAMPLERS_H

#include "inject/control/attach.h"
#include "inject/control/quiesce.h"

/*
 * Makes the changes that are due, and switches the trace to `trace`, if the job allows. It fails if
 * CUPTI is no longer attached.
 */
int samplers_adjust(struct attachment *attachment, struct quiesce *quiesce, bool trace);

#endif
