/* Which captures may start, and what a process runs under one. Pure functions. */
#ifndef PCSAMP_DAEMON_POLICY_POLICY_H
#define PCSAMP_DAEMON_POLICY_POLICY_H

#include "protocol/settings/request.h"

struct policy {
    bool forbidden[TIER_NOT_GIVEN]; /* by tier; never off, which a refusal falls back to */
};

/* What a capture asks of its processes. */
struct terms {
    enum tier tier; /* TIER_NOT_GIVEN leaves it to each process */
    bool acknowledged;
    bool no_trace;
    bool alternate;
    unsigned period_log2; /* 0 in these three: the tier's default */
    unsigned burst_ms;
    unsigned burst_percent;
    struct duty duty;
    unsigned max_overhead;            /* 0 or OVERHEAD_ANY for no limit */
    char step_range[STEP_RANGE_SIZE]; /* or empty */
};

/* Refuses with -EPERM. */
int policy_allows(const struct policy *policy, enum tier tier, bool acknowledged,
                  struct error *error);
/* Refuses with a negative errno. On success the caller owns the tags. */
int policy_admit(const struct policy *policy, const struct request *request, struct terms *terms,
                 struct tags *tags, struct error *error);
/*
 * `variable` is the process's own ENV_TIER. Always fills in the settings; after a refusal, which
 * returns a negative errno, they are those of the tier off.
 */
int policy_decide(const struct policy *policy, const struct terms *terms, const char *variable,
                  struct settings *settings, struct error *error);

#endif
