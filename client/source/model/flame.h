/* A profile's stacks, continued down to lines and stall reasons: Flame in page/types.js. */
#ifndef PCSAMP_FLAME_H
#define PCSAMP_FLAME_H

#include "protocol/profile/profile.h"

#include <jansson.h>

/* A new object. Each kind of time has a root of its own. */
json_t *flame_build(const struct profile *profile);

#endif
