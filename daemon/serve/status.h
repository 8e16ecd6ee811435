/* The JSON behind `pcsampctl status` and `start`, limited to what the caller may see. */
#ifndef PCSAMP_DAEMON_SERVE_STATUS_H
#define PCSAMP_DAEMON_SERVE_STATUS_H

#include "daemon/serve/server.h"

#include <jansson.h>

json_t *status_json(const struct server *server, struct caller caller);
json_t *status_capture_json(const struct capture *capture, struct caller caller);

#endif
