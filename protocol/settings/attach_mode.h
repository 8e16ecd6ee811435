/* ENV_ATTACH: when the library may attach to CUPTI. */
#ifndef PCSAMP_PROTOCOL_SETTINGS_ATTACH_MODE_H
#define PCSAMP_PROTOCOL_SETTINGS_ATTACH_MODE_H

#include "protocol/base/error.h"

enum attach_mode {
    ATTACH_ON_DEMAND,
    ATTACH_NEVER,
    ATTACH_INVALID,
};

/* `value` may be NULL. ATTACH_INVALID sets the error. */
enum attach_mode attach_mode_parse(const char *value, struct error *error);

#endif
