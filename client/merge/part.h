/* One host or file that goes into a merge. */
#ifndef PCSAMP_CLIENT_MERGE_PART_H
#define PCSAMP_CLIENT_MERGE_PART_H

#include "protocol/base/buffer.h"
#include "protocol/health/health.h"

struct merge_part {
    const char *name; /* of its host or file */
    bool is_host;
    bool differs;     /* its capture's name is not that of the first part */
    const char *host; /* replaces the name that its daemon gives its machine; or NULL */
    struct buffer file;
    json_t *health; /* NULL: the file's comments have it */
    char *error;    /* why it is missing, or NULL; the merge may set it. The caller frees it. */
};

/* Adds the part's `health` to the sum, or the part as missing if it has an error. */
void merge_part_report(struct health *sum, const struct merge_part *part, const json_t *health);

#endif
