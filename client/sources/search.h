/* A bounded search for regular files under the source paths. */
#ifndef PCSAMP_CLIENT_SOURCES_SEARCH_H
#define PCSAMP_CLIENT_SOURCES_SEARCH_H

#include "protocol/base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

enum {
    SEARCH_ENTRIES_MAX = 200000 /* under each path */
};

struct search {
    /* Returns what to hand to `found` for a file of that name, or NULL to pass it over. */
    void *(*wanted)(void *argument, const char *name);
    /* `named` is true for a file that is itself one of the paths. */
    void (*found)(void *wanted, const char *path, const struct stat *status, bool named);
    void *argument;
    size_t entries_max;
    bool cut_short; /* set once a path has had more entries than that */
};

/*
 * Walks a directory breadth first, or takes a single file. Below `path` it follows links to files
 * but not to directories, and leaves out those of version control. Fails only over `path` itself.
 */
int search_path(struct search *search, const char *path, struct error *error);

#endif
