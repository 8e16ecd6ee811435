/*
 * A collection period: the time in which CUPTI's data is wanted. It is all of a command's time, or
 * each ON part of its duty. For the collector's thread, while CUPTI is attached.
 */
#ifndef PCSAMP_INJECT_CONTROL_PERIOD_H
#define PCSAMP_INJECT_CONTROL_PERIOD_H

#include "inject/control/attach.h"

void period_open(struct attachment *attachment, const struct settings *settings);
/* Posts what CUPTI has. Returns the time up to which the windows are complete. */
int64_t period_collect(struct hooks *hooks);
/* The same, with the records and samples of the kernels that have only just ended. */
int64_t period_flush(struct hooks *hooks);
/* No more samplers and bursts are wanted. Those that are on deliver until period_close(). */
void period_wind_down(struct hooks *hooks);
/* Posts the last data, in bounded time. A sampler that is still enabled is muted. */
void period_close(struct attachment *attachment, bool exiting);

/* These two are for a period that goes on over a switch of the trace, or a new attach. */
void period_open_trace(struct attachment *attachment);
void period_close_trace(struct hooks *hooks, bool exiting);

#endif
