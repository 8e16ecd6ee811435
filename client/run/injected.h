/* Whether the processes that a user has named by pid can ever connect. */
#ifndef PCSAMP_CLIENT_RUN_INJECTED_H
#define PCSAMP_CLIENT_RUN_INJECTED_H

#include "client/session/session.h"

/* Fails only on evidence, which takes a daemon on this machine and leave to read the process. */
enum status injected_check(struct session *session, const struct selector *selector,
                           struct error *error);

#endif
