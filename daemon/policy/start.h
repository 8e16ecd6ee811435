/* Decides on a client's request to start a capture. */
#ifndef PCSAMP_DAEMON_POLICY_START_H
#define PCSAMP_DAEMON_POLICY_START_H

#include "daemon/policy/registry.h"

/* Returns a new capture, or the one that the request resumes, or NULL for a refusal. */
struct capture *start_capture(struct registry *registry, struct caller caller,
                              const struct request *request, struct error *error);

#endif
