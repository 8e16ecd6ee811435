/* NVTX ranges, through NVIDIA's own headers. */
#ifndef SIM_MARKS_H
#define SIM_MARKS_H

#include "tests/sim/job/script.h"

void marks_push(struct script *script);
void marks_pop(struct script *script);

#endif
