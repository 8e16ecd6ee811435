/* The files that could be the job's libcupti. Finding them loads nothing. */
#ifndef PCSAMP_INJECT_CUPTI_CANDIDATES_H
#define PCSAMP_INJECT_CUPTI_CANDIDATES_H

#include "inject/util/environment.h"

#include <stddef.h>
#include <sys/types.h>

enum {
    CANDIDATES_MAX = 32,
};

enum candidate_origin {
    CANDIDATE_NAMED,   /* by PCSAMP_CUPTI */
    CANDIDATE_LOADED,  /* by the job */
    CANDIDATE_BUNDLED, /* with the job's Python packages or CUDA runtime: it may load this later */
    CANDIDATE_INSTALLED,
};

struct candidate {
    char *path;
    enum candidate_origin origin;
    dev_t device;
    ino_t inode;
};

struct candidates {
    struct candidate items[CANDIDATES_MAX];
    size_t count;
    bool incomplete; /* for lack of room or memory */
};

/*
 * The named one, if there is one; else those that are loaded; else the bundled and then the
 * installed ones, each file once. A second CUPTI beside the job's own could crash that.
 */
void candidates_find(struct candidates *candidates, const struct environment *environment);
void candidates_release(struct candidates *candidates);

/* Whether the file's name is `stem` up to its first dot or dash, as in libcupti-1a2b3c4d.so.12. */
bool candidates_has_stem(const char *path, const char *stem);

#endif
