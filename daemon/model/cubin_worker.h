/* Has `pcsamp-cubin table` read one cubin, in a process of its own and for a limited time. */
#ifndef PCSAMP_DAEMON_MODEL_CUBIN_WORKER_H
#define PCSAMP_DAEMON_MODEL_CUBIN_WORKER_H

#include "daemon/cubin/line_table.h"
#include "protocol/base/buffer.h"

#include <uv.h>

/* Gets the table, to own; or NULL and the reason, valid during the call. */
typedef void cubin_worker_done(void *argument, struct line_table *table, const char *problem);

/* Always calls `done` once, from a later turn of the loop. The bytes are not needed afterwards. */
void cubin_worker_run(uv_loop_t *loop, const char *program, const struct buffer *cubin,
                      cubin_worker_done *done, void *argument);

#endif
