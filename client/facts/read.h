/* A profile's facts from its comments, in any format that has been released. */
#ifndef PCSAMP_CLIENT_FACTS_READ_H
#define PCSAMP_CLIENT_FACTS_READ_H

#include "protocol/profile/facts/facts.h"
#include "protocol/profile/profile.h"

/*
 * Takes zeroed facts, to be released whatever the result, and the unfiltered profile. Fails for a
 * later format or a damaged JSON comment; the error's text begins with "it".
 */
int facts_read(struct facts *facts, const struct profile *profile, struct error *error);
/* Fills a zeroed report from the profile's. Anomalies refer to the profile by `name`. */
void facts_report(const struct facts *facts, const char *name, struct health *health);
/* If the profile has no counters, adds that as an anomaly. */
void facts_report_uncounted(const struct facts *facts, const char *name, struct health *health);

#endif
