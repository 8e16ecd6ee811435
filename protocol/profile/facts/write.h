/* A profile's comments: the one in JSON for programs, and the English ones for people. */
#ifndef PCSAMP_PROTOCOL_PROFILE_FACTS_WRITE_H
#define PCSAMP_PROTOCOL_PROFILE_FACTS_WRITE_H

#include "protocol/profile/facts/facts.h"
#include "protocol/profile/profile.h"

/*
 * `document` is health_json() of `health`. The comments take at most `room` bytes of the file:
 * facts about single processes are dropped first, and a note counts them.
 */
void facts_write(struct profile *profile, const struct facts *facts, const struct health *health,
                 const json_t *document, size_t room);

#endif
