/* What every view says before its data: how it was collected, what went wrong, what is inferred. */
#ifndef PCSAMP_CLIENT_INPUT_PREAMBLE_H
#define PCSAMP_CLIENT_INPUT_PREAMBLE_H

#include "protocol/profile/facts/facts.h"
#include "protocol/profile/profile.h"

#include <stdio.h>

enum remark_kind {
    REMARK_SETTING,  /* "tier: ", "gpu: " and "filter: " */
    REMARK_COVERAGE, /* "coverage: " */
    REMARK_ESTIMATE, /* "estimated: " and "note: " */
    REMARK_WARNING,  /* "warning: ": the four standing lines */
    REMARK_ANOMALY,  /* "anomaly: " */
};

struct remark {
    enum remark_kind kind;
    char *text; /* one line with its prefix, safe on a terminal; not escaped for HTML */
};

/* A zeroed struct is empty. */
struct preamble {
    struct remark *remarks;
    size_t count, room;
    unsigned caveats; /* the set of those that any kernel has */
};

/* Takes the unfiltered profile, so that no filter can hide a warning, and its report's lines. */
void preamble_build(struct preamble *preamble, const struct profile *profile,
                    const struct facts *facts, const struct health *health, const json_t *report);
void preamble_add(struct preamble *preamble, enum remark_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void preamble_print(FILE *out, const struct preamble *preamble);
void preamble_release(struct preamble *preamble);

#endif
