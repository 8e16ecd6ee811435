/* What a profile tells besides its samples, as data. Views take it from here, and parse no comment.
 */
#ifndef PCSAMP_SUBJECT_FACTS_H
#define PCSAMP_SUBJECT_FACTS_H

#include "protocol/base/text.h"
#include "protocol/profile/profile.h"
#include "protocol/settings/tier.h"

/* In each of these, `text` is the line that says it to people. */
struct settings_fact {
    const char *text;
    enum tier tier; /* TIER_NOT_GIVEN if this release does not know it */
};

struct gpu_fact {
    const char *text;
    struct span model;    /* its name, SMs and clock */
    unsigned period_log2; /* or 0 */
};

struct coverage_fact {
    const char *text;
    double attached, sampled; /* percent of the time selected */
};

/* One process on one GPU. */
struct busy_fact {
    uint64_t busy, attached; /* nanoseconds; `attached` is not 0 */
    const char *who;         /* "GPU 0, pid 812, host NAME" */
    uint64_t pid;
    const char *host; /* NULL, and the pid 0, if they are not told */
};

/* A file as it was compiled. Size and time are 0 where the cubin does not tell. */
struct source_fact {
    const char *name; /* a basename; files that share one have a fact each */
    uint64_t size, mtime;
};

/* A zeroed struct is empty. Text lasts as long as the profile, and is safe on a terminal. */
struct facts {
    struct settings_fact *settings;
    struct gpu_fact *gpus;
    struct coverage_fact *coverages;
    struct busy_fact *busies;
    struct source_fact *sources;
    size_t settings_count, gpu_count, coverage_count, busy_count, source_count;
    size_t settings_room, gpu_room, coverage_room, busy_room, source_room;
    bool tiers[TIER_NOT_GIVEN]; /* by the settings, or by any sample */
};

/* Give it the profile before any filter. What it cannot make sense of is passed over. */
void facts_read(struct facts *facts, const struct profile *profile);
void facts_release(struct facts *facts);
/* The log2 of the shortest sampling period, or 0. */
unsigned facts_period(const struct facts *facts);

#endif
