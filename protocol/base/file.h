/* Reads small files without allocating. Safe for the injected library. */
#ifndef PCSAMP_PROTOCOL_BASE_FILE_H
#define PCSAMP_PROTOCOL_BASE_FILE_H

#include "protocol/base/text.h"

/* Reads the start of a file, such as one in /proc, into `text`. Empty on failure. */
struct span file_read_start(char *text, size_t capacity, const char *path_format, ...)
    __attribute__((format(printf, 3, 4)));
/* The rest of the first line that begins with `key` and a colon or a blank, tidied; or empty. */
struct span file_field(struct span text, const char *key);

#endif
