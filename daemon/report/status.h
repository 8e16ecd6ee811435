/* What the daemon holds, as the JSON that `pcsampctl status` and `start` show. */
#ifndef PCSAMP_STATUS_H
#define PCSAMP_STATUS_H

#include "daemon/policy/leases.h"
#include "daemon/policy/registry.h"

#include <jansson.h>

json_t *status_json(const struct registry *registry, const struct leases *leases,
                    const struct cubin_store *cubins);
json_t *status_capture_json(const struct capture *capture);

#endif
