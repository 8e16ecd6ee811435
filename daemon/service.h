/* systemd's socket activation and readiness, by hand so that the daemon needs no libsystemd. */
#ifndef PCSAMP_DAEMON_SERVICE_H
#define PCSAMP_DAEMON_SERVICE_H

#include "daemon/serve/life_cycle.h"

/* Takes over the sockets that systemd passed: one named "producers", and the main one. */
int service_take_sockets(struct server_options *options, struct error *error);
/* Sends a state such as READY=1, if anyone listens. */
void service_notify(const char *state);

#endif
