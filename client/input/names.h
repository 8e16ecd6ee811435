/* C++ names, made short enough for a table. */
#ifndef PCSAMP_CLIENT_INPUT_NAMES_H
#define PCSAMP_CLIENT_INPUT_NAMES_H

#include "protocol/base/text.h"
#include "protocol/profile/profile.h"

enum {
    NAME_WIDTH = 80,
    NAME_TAG_SIZE = 8
};

/*
 * A name that is too long loses its parameters, then its namespaces and lambdas, then its end. The
 * template's arguments go last, as they say which operation a library's kernel performs. For the
 * caller to free.
 */
char *name_shorten(struct span name);
/* "#" and six hex digits that depend on the whole of a frame's name. Returns `out`. */
const char *name_tag(const char *frame_name, char out[static NAME_TAG_SIZE]);

/* The names that one view prints. Zero it, and set `whole` to shorten none. */
struct names {
    bool whole;
    bool shortened; /* at least one name was */
    struct short_name *index;
};

/* Notes the profile's kernels, to know which share a short name. The profile must outlive it. */
void names_learn(struct names *names, const struct profile *profile);
/* The name to print, for the caller to free. If two operations look alike, each gets its tag. */
char *names_operation(struct names *names, const char *frame_name);
char *names_function(struct names *names, const char *name);
void names_release(struct names *names);

#endif
