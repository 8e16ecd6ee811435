/*
 * Before a sampler is enabled, its GPU is probed for a holder outside the daemon, such as DCGM.
 * The job runs on meanwhile. For the collector's thread.
 */
#ifndef PCSAMP_INJECT_CONTROL_PROBES_H
#define PCSAMP_INJECT_CONTROL_PROBES_H

#include "inject/control/attach.h"

/* Before the job is brought to rest, so that its first launch need not wait for the probe. */
void probes_run_ahead(struct attachment *attachment);
/* For CHANGE_PROBE. */
void probes_run(struct attachment *attachment);

#endif
