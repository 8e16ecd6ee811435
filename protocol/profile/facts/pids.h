/*
 * The short form of a source's list of processes, for the fleet layout. It takes a few bytes for
 * each, and gives them all the times of their source. docs/labels.md has the format.
 */
#ifndef PCSAMP_PROTOCOL_PROFILE_FACTS_PIDS_H
#define PCSAMP_PROTOCOL_PROFILE_FACTS_PIDS_H

#include <jansson.h>

/* Both change an array of sources in place. */
void pids_pack(json_t *sources);
/* A source whose short form is malformed stays without a list. */
void pids_unpack(json_t *sources);

#endif
