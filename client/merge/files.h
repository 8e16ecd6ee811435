/* Gives ids to source files that share a basename only once the parts of a merge come together. */
#ifndef PCSAMP_CLIENT_MERGE_FILES_H
#define PCSAMP_CLIENT_MERGE_FILES_H

#include "protocol/profile/facts/facts.h"
#include "protocol/profile/profile.h"

/* Takes all parts' file facts. Returns those that need an id, by basename; NULL if none does. */
json_t *files_find_shared(const json_t *files);
/* Puts the ids into a part's labels, and replaces its facts by its file facts alone, with ids. */
void files_identify(const json_t *shared, struct profile *profile, struct facts *facts);

#endif
