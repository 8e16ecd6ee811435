/* Takes from a host's profile what the view does not show, so that a fleet's fits in memory. */
#ifndef PCSAMP_CLIENT_SUBJECT_THINNING_H
#define PCSAMP_CLIENT_SUBJECT_THINNING_H

#include "protocol/profile/profile.h"

/* `options` is the command's struct options. */
void thinning_apply(struct profile *part, const void *options);

#endif
