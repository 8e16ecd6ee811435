/* The commands that do to the process what real jobs do. */
#ifndef SIM_LIFE_H
#define SIM_LIFE_H

#include "tests/sim/job/script.h"

void life_fork_exit(struct script *script);
void life_fork_stay(struct script *script);
void life_exec(struct script *script);
void life_close_all(struct script *script);
void life_step_clock(struct script *script);
void life_say_memory(struct script *script);
void life_exit(struct script *script);
void life_raw_exit(struct script *script);

#endif
