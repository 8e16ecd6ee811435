/* A profile as a gzipped pprof file. */
#ifndef PCSAMP_PPROF_H
#define PCSAMP_PPROF_H

#include "protocol/base/error.h"
#include "protocol/profile/profile.h"

/* Adds the names of the sample types to the profile's strings. */
void pprof_write(struct profile *profile, struct buffer *out);
/* Reads what pprof_write() wrote. Returns a profile for the caller to destroy, or NULL. */
struct profile *pprof_read(const struct buffer *file, struct error *error);

#endif
