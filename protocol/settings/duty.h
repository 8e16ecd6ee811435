/* Collection periods. They follow the wall clock, so that all ranks of a job pause together. */
#ifndef PCSAMP_PROTOCOL_SETTINGS_DUTY_H
#define PCSAMP_PROTOCOL_SETTINGS_DUTY_H

#include <stdbool.h>
#include <stdint.h>

enum {
    DUTY_ON_MS_MIN = 100,
    DUTY_CYCLE_MS_MAX = 86400000,
};

#define DUTY_USAGE                                                                        \
    "takes ON/CYCLE, such as 2s/60s: ON at least 100ms and shorter than CYCLE, which is " \
    "at most 24h"

/* A zeroed struct is always on. */
struct duty {
    unsigned on_ms;
    unsigned cycle_ms;
};

bool duty_is_valid(struct duty duty);
/* Whether `wall` lies in a period. `left` is how long that stays so, or INT64_MAX. */
bool duty_is_on(struct duty duty, int64_t wall, int64_t *left);

#endif
