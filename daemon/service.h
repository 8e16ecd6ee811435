/* The daemon's side of systemd's protocols for socket activation and readiness. */
#ifndef PCSAMP_DAEMON_SERVICE_H
#define PCSAMP_DAEMON_SERVICE_H

#include "daemon/serve/life_cycle.h"

/* Takes over the sockets that were passed to this process. The one named "producers" is that one.
 */
int service_take_sockets(struct server_options *options, struct error *error);
/* Sends a state such as READY=1, if anyone listens. */
void service_notify(const char *state);

#endif
