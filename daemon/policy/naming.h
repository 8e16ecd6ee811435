/* Captures' names. Each user has their own; UID/NAME is another user's. */
#ifndef PCSAMP_DAEMON_POLICY_NAMING_H
#define PCSAMP_DAEMON_POLICY_NAMING_H

#include "daemon/policy/registry.h"

/* The requested name, or else a new one. A stopped capture of that name becomes NAME.1. */
int naming_choose(struct registry *registry, struct caller caller, const struct request *request,
                  char name[static CAPTURE_NAME_SIZE], struct error *error);
/*
 * With no name, the caller's latest (with `prefer_running`, the latest that runs), or else a
 * standing one. Gives NULL, and the same error, for what does not exist and what the caller may not
 * see.
 */
struct capture *naming_find(const struct registry *registry, struct caller caller, struct span name,
                            bool prefer_running, struct error *error);
/* The latest standing capture of that name, or NULL. */
struct capture *naming_find_standing(const struct registry *registry, struct span name);
/* Guesses whether a user chose the name, for state files that lack that field. */
bool naming_looks_chosen(const char *name);
/* Picks the capture for a span: `own`, unless the standing one covers over twice as much. */
struct capture *naming_for_span(const struct registry *registry, struct capture *own, int64_t since,
                                int64_t until);

#endif
