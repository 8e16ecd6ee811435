/* A file that is passed on still discloses how it was made and what went wrong. */
#ifndef PCSAMP_COMMENTS_H
#define PCSAMP_COMMENTS_H

#include "daemon/report/snapshot.h"
#include "protocol/profile/profile.h"

/* After the snapshot has been projected and audited. */
void comments_add(struct profile *profile, const struct snapshot *snapshot);

#endif
