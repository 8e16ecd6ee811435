/*
 * A request that cannot be answered at once. It waits for producers to flush and for cubins to be
 * read, and builds its report on the thread pool, so that ingestion goes on.
 */
#ifndef PCSAMP_DAEMON_SERVE_TASK_H
#define PCSAMP_DAEMON_SERVE_TASK_H

#include "daemon/report/report.h"
#include "daemon/serve/server.h"

/* `kind` is MESSAGE_STOP, _DUMP, _HEALTH or _SYNC. `mark` is the client's to move, or NULL. */
void task_for_capture(struct server *server, struct connection *client, enum message_kind kind,
                      const struct view *view, struct finish_options options,
                      struct pinned_cut *pin);
/* A stop that nobody has asked for. */
void task_for_stop(struct server *server, struct capture *capture);
/* Answers a START once the running processes that it selects have attached, or in bounded time. */
void task_for_start(struct server *server, struct connection *client, struct capture *capture);
/* Takes the bytes over. */
void task_for_cubin(struct server *server, struct connection *client, struct caller caller,
                    struct buffer *bytes);

/* Call it whenever something that a task may wait for has happened. */
void tasks_advance(struct server *server);
bool tasks_serve(const struct server *server, const struct connection *client);
void tasks_forget(struct server *server, const struct connection *client);

#endif
