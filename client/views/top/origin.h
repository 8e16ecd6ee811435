/* Whose code a CPU frame is, judged by its path and name. */
#ifndef PCSAMP_CLIENT_VIEWS_TOP_ORIGIN_H
#define PCSAMP_CLIENT_VIEWS_TOP_ORIGIN_H

#include "protocol/profile/profile.h"

/* Kinds of code come first, the most useful to a user at the top. */
enum origin {
    ORIGIN_OWN_PYTHON,
    ORIGIN_OWN_NATIVE,
    ORIGIN_LIBRARY_PYTHON,
    ORIGIN_AUTOGRAD_NODE, /* names the operation, in a backward pass that has no Python frames */
    ORIGIN_LIBRARY_NATIVE,
    ORIGIN_RUNTIME, /* CUDA's launch path, the interpreter and the C library */
    ORIGIN_RANGE,
    ORIGIN_TRUNCATION,
};

enum origin origin_of(const struct profile *profile, const struct profile_frame *frame);
/* The end of a path: a library's from its package on, and otherwise two components. */
const char *origin_short_path(const char *path);

#endif
