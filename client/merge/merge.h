/*
 * One profile and one health report from many. Three parts at most are expanded, and samples that
 * do not add up with others are written as they come, so memory follows the compressed sizes.
 */
#ifndef PCSAMP_CLIENT_MERGE_MERGE_H
#define PCSAMP_CLIENT_MERGE_MERGE_H

#include "client/merge/overlap.h"
#include "client/merge/part.h"
#include "protocol/base/error.h"
#include "protocol/output/finish.h"

struct merge_options {
    struct finish_options finish;
    /* If not NULL, it takes from each part what the caller has no use for, on another thread. */
    void (*prepare)(struct profile *part, const void *argument);
    const void *argument;
    /* If not NULL, it is told whether the result counts some work twice. */
    struct overlap *overlap;
};

struct merge_result {
    struct buffer file;
    json_t *health;
    bool too_large; /* for pprof_read() */
};

/* The caller releases the file and the report. */
struct merge_result merge_parts(struct merge_part *parts, size_t count,
                                const struct merge_options *options);

#endif
