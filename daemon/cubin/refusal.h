/* The error messages that the cubin reader's files share. Each returns its negative errno. */
#ifndef PCSAMP_DAEMON_CUBIN_REFUSAL_H
#define PCSAMP_DAEMON_CUBIN_REFUSAL_H

#include "protocol/base/error.h"

#include <errno.h>

static inline int damaged(struct error *error, const char *cause)
{
    return error_set(error, -EINVAL, "damaged (%s); copy or build it again", cause);
}

static inline int too_large(struct error *error, int limit, const char *unit)
{
    return error_set(error, -E2BIG,
                     "over the limit of %d %s; split its kernels among several modules", limit,
                     unit);
}

static inline int out_of_memory(struct error *error)
{
    return error_set(error, -ENOMEM, "out of memory");
}

#endif
