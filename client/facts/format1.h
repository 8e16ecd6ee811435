/* Reads facts from English comments: in profile format 1, and where the JSON comment is missing. */
#ifndef PCSAMP_CLIENT_FACTS_FORMAT1_H
#define PCSAMP_CLIENT_FACTS_FORMAT1_H

#include "protocol/profile/facts/facts.h"
#include "protocol/profile/profile.h"

/* Set `health` and `counted` first. A comment that it cannot make sense of becomes a note. */
void format1_convert(struct facts *facts, const struct profile *profile);

#endif
