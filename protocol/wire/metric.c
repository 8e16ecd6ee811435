#include "protocol/wire/metric.h"

#include <string.h>

enum metric_kind metric_classify(struct span name, struct span *reason)
{
    static const char prefix[] = "smsp__pcsamp_warps_issue_stalled_";
    static const char suffix[] = "_not_issued";
    const size_t prefix_size = sizeof(prefix) - 1;
    const size_t suffix_size = sizeof(suffix) - 1;

    *reason = name;
    if (name.size == 0)
        return METRIC_SAMPLES;
    if (name.size < prefix_size || memcmp(name.data, prefix, prefix_size) != 0)
        return METRIC_OTHER;

    *reason = (struct span){name.data + prefix_size, name.size - prefix_size};
    if (reason->size < suffix_size ||
        memcmp(name.data + name.size - suffix_size, suffix, suffix_size) != 0)
        return METRIC_SAMPLES;
    reason->size -= suffix_size;
    return METRIC_NOT_ISSUED;
}
