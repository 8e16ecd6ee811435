/* Watches for launches that overlap an operation on the sampler or trace. Any thread may call. */
#ifndef SIM_CONTROL_H
#define SIM_CONTROL_H

#include "tests/sim/driver/call.h"

/* After a launch's ENTER callback, and before its EXIT callback. */
void control_launch_begin(struct sim_call *call);
void control_launch_end(struct sim_call *call);
bool control_is_launching(void);

/* Aborts if a thread is in a launch. */
void control_end_tracing(const char *operation);
/* Spends an operation's time, and aborts if another thread launches in it. Hold no lock. */
void control_operate(const char *operation);

#endif
