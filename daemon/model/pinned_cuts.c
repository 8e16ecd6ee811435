#include "daemon/model/pinned_cuts.h"

#include "protocol/base/memory.h"

#include <utlist.h>

bool pinned_cuts_enlist(struct pinned_cut **pins, struct pinned_cut *pin, struct caller caller)
{
    const struct pinned_cut *other;
    size_t count = 0;

    pin->caller = caller;
    if (pin->prev)
        return true;
    DL_FOREACH (*pins, other)
        count += other->caller.uid == caller.uid;
    if (count >= PINS_OF_USER_MAX)
        return false;
    DL_APPEND(*pins, pin);
    return true;
}

void pinned_cuts_remove(struct pinned_cut **pins, struct pinned_cut *pin)
{
    if (pin->prev)
        DL_DELETE(*pins, pin);
}

bool pinned_cuts_divide(const struct pinned_cut *pins, uint32_t uid, struct slice *const *pair)
{
    const struct pinned_cut *pin;

    DL_FOREACH (pins, pin) {
        for (size_t i = 0; caller_reaches(pin->caller, uid) && i < COUNT_OF(pin->times); i++) {
            if (pair[0]->end <= pin->times[i] && pin->times[i] <= pair[1]->start)
                return true;
        }
    }
    return false;
}
