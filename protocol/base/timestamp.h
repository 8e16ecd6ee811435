/* Points on the wall clock, in nanoseconds since 1970, as people type and read them. */
#ifndef PCSAMP_PROTOCOL_BASE_TIMESTAMP_H
#define PCSAMP_PROTOCOL_BASE_TIMESTAMP_H

#include "protocol/base/error.h"

#include <stdint.h>

enum {
    TIMESTAMP_TEXT_SIZE = 32
};

/*
 * Takes how long before `now` (9h, -9h, 9h ago), a date with or without a time and a zone, a time
 * of the last 24 hours, @SECONDS, or now. The result is above 0.
 */
int timestamp_option(const char *flag, const char *value, int64_t now, int64_t *timestamp,
                     struct error *error);
/* In UTC, to the second. Returns `out`. */
const char *timestamp_format(char out[static TIMESTAMP_TEXT_SIZE], int64_t timestamp);

#endif
