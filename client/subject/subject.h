/* What a view shows: a profile from a file or from the daemon, filtered, with its preamble. */
#ifndef PCSAMP_SUBJECT_H
#define PCSAMP_SUBJECT_H

#include "client/options.h"
#include "client/subject/preamble.h"
#include "protocol/protocol.h"

struct subject {
    char *name;              /* the path, or "capture NAME"; safe on a terminal */
    struct profile *profile; /* only the samples that pass the filter */
    size_t filtered_out;     /* how many did not */
    bool lacks_hosts;        /* some have failed, and have been named */
    struct facts facts;
    struct health health;
    json_t *report; /* the lines of its health report; none if it has no report */
    struct preamble preamble;
};

/*
 * `path` is a file, "-" for standard input, or NULL for the daemon's capture that the options name,
 * by default the latest. Sets the error unless it returns STATUS_DONE. Release it either way.
 */
enum status subject_load(struct subject *subject, const char *path, const struct options *options,
                         struct error *error);
void subject_release(struct subject *subject);

#endif
