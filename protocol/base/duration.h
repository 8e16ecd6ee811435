/* Spans of time as people type them. */
#ifndef PCSAMP_PROTOCOL_BASE_DURATION_H
#define PCSAMP_PROTOCOL_BASE_DURATION_H

#include "protocol/base/error.h"
#include "protocol/base/text.h"

#define DURATION_MS_MAX (UINT64_C(366) * 86400 * 1000)

/* Takes 500ms, 1.5 s, 2min, 1h30m and their like; a bare number is seconds. At most a year. */
bool duration_parse(struct span text, uint64_t *milliseconds);
/* The same for an option's value, which must not be 0 unless `zero_allowed`. */
int duration_option(const char *flag, const char *value, bool zero_allowed, uint64_t *milliseconds,
                    struct error *error);

#endif
