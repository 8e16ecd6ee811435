/* Each GPU's one sampler, which jobs share through SIM_STATE_DIR. The caller serializes. */
#ifndef SIM_HARDWARE_H
#define SIM_HARDWARE_H

#include <stdbool.h>
#include <stdint.h>

/* False if a context of this or another job has it. */
bool hardware_take(uint32_t device);
void hardware_release(uint32_t device);

#endif
