/* Turns one process's share of a capture into pprof samples. */
#ifndef PCSAMP_PROJECTION_H
#define PCSAMP_PROJECTION_H

#include "daemon/report/snapshot.h"
#include "protocol/profile/profile.h"

/* Counts in `share` what it has put into the profile. */
void project_share(struct profile *profile, struct snapshot *snapshot, struct share *share,
                   enum layout layout);

#endif
