/* What happens at a set time: a capture's delay or duration ends, or a turn at a GPU's sampler. */
#ifndef PCSAMP_DAEMON_SERVE_SCHEDULE_H
#define PCSAMP_DAEMON_SERVE_SCHEDULE_H

#include "daemon/serve/server.h"

void schedule_open(struct server *server);
/* Does what is due, and sets the timer. Call it after any change to captures or leases. */
void schedule_run(struct server *server);

#endif
