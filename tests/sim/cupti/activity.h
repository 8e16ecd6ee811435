/* Activity tracing. Any thread may call, except from a buffer callback. */
#ifndef SIM_ACTIVITY_H
#define SIM_ACTIVITY_H

#include "tests/sim/driver/launch.h"

void activity_open_kernel(const struct sim_execution *execution);
void activity_close_kernel(const struct sim_execution *execution);
/* Records a graph's copy node and its memset node. */
void activity_add_copies(const struct sim_call *call);
/* Makes the next `count` records get lost. */
void activity_drop(uint64_t count);
/* After a fault, the records that CUPTI still holds never get their times. */
void activity_lose_times(void);
/* Ends tracing without a word. */
void activity_fail(void);
bool activity_traces_kernels(void);
/* Whether its client has switched it off, rather than a failure. */
bool activity_was_disabled(void);
void activity_finalize(void);

#endif
