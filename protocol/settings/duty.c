#include "protocol/settings/duty.h"

#include "protocol/base/clock.h"

bool duty_is_valid(struct duty duty)
{
    if (duty.cycle_ms == 0)
        return duty.on_ms == 0;
    return duty.on_ms >= DUTY_ON_MS_MIN && duty.on_ms < duty.cycle_ms &&
           duty.cycle_ms <= DUTY_CYCLE_MS_MAX;
}

bool duty_is_on(struct duty duty, int64_t wall, int64_t *left)
{
    int64_t cycle = duty.cycle_ms * MILLISECOND;
    int64_t on = duty.on_ms * MILLISECOND;

    *left = INT64_MAX;
    if (cycle == 0)
        return true;
    int64_t phase = wall % cycle;
    *left = (phase < on ? on : cycle) - phase;
    return phase < on;
}
