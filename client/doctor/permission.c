#include "client/doctor/permission.h"

#include "protocol/base/file.h"

#include <linux/capability.h>
#include <stdlib.h>

enum permission permission_judge(struct span parameters, struct span status)
{
    struct span restricted = file_field(parameters, "RmProfilingAdminOnly");
    char capabilities[24];

    if (restricted.size == 0)
        return PERMISSION_UNKNOWN;
    if (span_equals(restricted, "0"))
        return PERMISSION_EVERYONE;
    span_copy(file_field(status, "CapEff"), capabilities, sizeof(capabilities));
    return strtoull(capabilities, NULL, 16) & (1ULL << CAP_SYS_ADMIN | 1ULL << CAP_PERFMON)
               ? PERMISSION_PRIVILEGED
               : PERMISSION_DENIED;
}
