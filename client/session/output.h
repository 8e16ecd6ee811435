/* A file that appears whole or not at all. */
#ifndef PCSAMP_CLIENT_SESSION_OUTPUT_H
#define PCSAMP_CLIENT_SESSION_OUTPUT_H

#include "protocol/base/error.h"

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

struct output {
    char *path;
    char *temporary; /* NULL where the target is written directly: "-", a device, a pipe */
    FILE *file;
};

/* Expands %h (to `other_host`, unless that is NULL), %p, %r and %%. The caller frees the path. */
char *output_expand(const char *pattern, const char *other_host);

/* After a success, either commit or abandon it. */
int output_open(struct output *output, const char *path, struct error *error);
int output_commit(struct output *output, struct error *error);
void output_abandon(struct output *output);

/* False for "-", a device or a pipe, which are written directly and so only once. */
bool output_is_replaceable(const char *path);
bool output_would_replace(const char *output, const char *input);
/* Tells, before a long job, whether the file could be written. It changes nothing. */
int output_probe(const char *path, struct error *error);
int output_write(const char *path, const void *bytes, size_t size, struct error *error);

#endif
