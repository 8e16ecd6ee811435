/* Whether the NVIDIA kernel module lets this user sample. */
#ifndef PCSAMP_CLIENT_DOCTOR_PERMISSION_H
#define PCSAMP_CLIENT_DOCTOR_PERMISSION_H

#include "protocol/base/text.h"

enum permission {
    PERMISSION_UNKNOWN,
    PERMISSION_EVERYONE,
    PERMISSION_PRIVILEGED, /* restricted, and this process has the capability */
    PERMISSION_DENIED,
};

/* Takes the text of /proc/driver/nvidia/params and of /proc/self/status. */
enum permission permission_judge(struct span parameters, struct span status);

#endif
