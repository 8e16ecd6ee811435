/* A profile's facts from its comments, in any format that has been released. */
#ifndef PCSAMP_CLIENT_FACTS_READ_H
#define PCSAMP_CLIENT_FACTS_READ_H

#include "protocol/profile/facts/facts.h"
#include "protocol/profile/profile.h"

/*
 * Give it zeroed facts, to release either way, and the profile before any filter. It fails for a
 * later format or a damaged JSON comment. The error's text begins with "it".
 */
int facts_read(struct facts *facts, const struct profile *profile, struct error *error);
/* Fills a zeroed report with the profile's own. `name` is the profile's, for what it lacks. */
void facts_report(const struct facts *facts, const char *name, struct health *health);
/* Adds to a report that the profile has no counters, if that is so. */
void facts_report_uncounted(const struct facts *facts, const char *name, struct health *health);

#endif
