/* Whether the processes that a user has named by pid can ever connect. */
#ifndef PCSAMP_CLIENT_RUN_INJECTED_H
#define PCSAMP_CLIENT_RUN_INJECTED_H

#include "client/session/session.h"

/* Fails only if /proc shows that one cannot, which takes a daemon on this machine. */
enum status injected_check(struct session *session, const struct selector *selector,
                           struct error *error);

#endif
