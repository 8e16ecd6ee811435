/*
 * One profile and one health report from many. Three parts at most are expanded, and samples that
 * do not add up with others are written as they come, so memory follows the compressed sizes.
 */
#ifndef PCSAMP_PROFILE_MERGE_MERGE_H
#define PCSAMP_PROFILE_MERGE_MERGE_H

#include "protocol/base/error.h"
#include "protocol/profile/finish.h"
#include "protocol/profile/merge/overlap.h"

struct merge_part {
    const char *name; /* of its host or file */
    bool is_host;
    bool differs; /* its capture has another name than the first, though it was asked for alike */
    const char *host; /* replaces the name that its daemon gives its machine; or NULL */
    struct buffer file;
    json_t *health; /* NULL: the file's comments have it */
    char *error;    /* why it is missing, or NULL; the merge may set it. The caller frees it. */
};

/* Adds the part to a report, with its own, or as missing if it has an error. */
void merge_part_report(struct health *sum, const struct merge_part *part, const json_t *health);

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
