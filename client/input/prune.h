/* Drops what the view does not show from a host's profile, so that a fleet fits in memory. */
#ifndef PCSAMP_CLIENT_INPUT_PRUNE_H
#define PCSAMP_CLIENT_INPUT_PRUNE_H

#include "protocol/profile/profile.h"

/* `options` is the command's struct options. */
void prune_apply(struct profile *part, const void *options);

#endif
