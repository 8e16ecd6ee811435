#include "inject/control/alternation.h"

#include "protocol/base/clock.h"

#include <sys/param.h>

enum {
    NON_USER_PERCENT_MAX = 2,
    GAP_GROWTH = 8,
    GAP_PER_PAUSE = 8,
};

/* All but the last are amounts of work. */
static const int64_t GAP_MIN = 100 * MILLISECOND;
static const int64_t GAP_MAX = 600 * SECOND;
static const int64_t PAUSE_MIN = 250 * MILLISECOND;
static const int64_t PAUSE_MAX = 2 * SECOND;
static const int64_t PAUSE_TIME_MAX = 4 * SECOND;

void alternation_begin(struct alternation *alternation, struct alternation_reading reading)
{
    *alternation = (struct alternation){reading, GAP_MIN};
    alternation->start.tracing = true;
}

bool alternation_wants_trace(struct alternation *alternation, struct alternation_reading reading)
{
    if (reading.tracing && !alternation->start.tracing)
        alternation->gap_ns = MIN(GAP_GROWTH * alternation->gap_ns, GAP_MAX);
    if (reading.tracing != alternation->start.tracing)
        alternation->start = reading;

    int64_t work = reading.work_ns - alternation->start.work_ns;
    int64_t non_user = reading.non_user_ns - alternation->start.non_user_ns;

    if (!reading.sampling)
        return true;
    if (!reading.tracing)
        return work >= MIN(MAX(alternation->gap_ns / GAP_PER_PAUSE, PAUSE_MIN), PAUSE_MAX) ||
               reading.now - alternation->start.now >= PAUSE_TIME_MAX;
    if (work < alternation->gap_ns)
        return true;
    if (non_user > work / 100 * NON_USER_PERCENT_MAX)
        return false;
    alternation->start = reading;
    return true;
}
