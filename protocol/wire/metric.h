/* What the name of one of the sampler's metrics means. */
#ifndef PCSAMP_PROTOCOL_WIRE_METRIC_H
#define PCSAMP_PROTOCOL_WIRE_METRIC_H

#include "protocol/base/text.h"

enum metric_kind {
    METRIC_SAMPLES,    /* every sample is in exactly one such metric */
    METRIC_NOT_ISSUED, /* a subset of its reason's samples */
    METRIC_OTHER,      /* a total, which would count samples twice */
};

/* Sets `reason` to the stall reason, such as long_scoreboard; it is empty for an empty name. */
enum metric_kind metric_classify(struct span name, struct span *reason);

#endif
