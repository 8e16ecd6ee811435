/* What the programs' command lines and messages have in common. */
#ifndef PCSAMP_PROTOCOL_BASE_ARGUMENTS_H
#define PCSAMP_PROTOCOL_BASE_ARGUMENTS_H

#include "protocol/base/error.h"

#include <getopt.h>
#include <stddef.h>
#include <stdint.h>

/* getopt_long(), for `letters` that ask for ':'. Gives '?', with the error set, for any mistake. */
int arguments_next(int argc, char **argv, const char *letters, const struct option *known,
                   struct error *error);
/* These two read the current option's value. */
int arguments_number(const char *flag, uint64_t min, uint64_t max, uint64_t *number,
                     struct error *error);
int arguments_path(const char *flag, char *path, size_t capacity, struct error *error);

/* Prints "program: message" to standard error, escaped, and returns `status`. */
int complain(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
