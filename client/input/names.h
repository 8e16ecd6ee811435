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

/* How one view spells names. Zero it, and set `whole` to shorten none. */
struct names {
    bool whole;
    bool shortened; /* some name that was asked for */
    struct short_name *index;
};

/* Notes the profile's kernels, to know which share a short name. The profile must outlive it. */
void names_learn(struct names *names, const struct profile *profile);
/* For the caller to free. An operation's ends in its tag if another one's would look the same. */
char *names_operation(struct names *names, const char *frame_name);
char *names_function(struct names *names, const char *name);
void names_release(struct names *names);

#endif
