/*
 * A task is a request that cannot be answered at once. It goes through stages, and waits in each
 * without blocking the loop:
 *
 *    start:              attaching → saving
 *    dump, stop, health: flushing → reading cubins → queued → reporting → saving
 *    sync:               flushing
 *    cubin add:          reading cubins → saving
 *
 * Waits for producers and for the disk have time limits, so a stuck job only delays the answer, and
 * health says what is missing. The report is built from a snapshot on the thread pool, one at a
 * time for each user. Events are not routed to tasks: tasks_advance() checks them all.
 */
#ifndef PCSAMP_DAEMON_SERVE_TASK_H
#define PCSAMP_DAEMON_SERVE_TASK_H

#include "daemon/report/report.h"
#include "daemon/serve/server.h"

/* `kind` is MESSAGE_STOP, _DUMP, _HEALTH or _SYNC. `pin` is moved to the new cuts; or NULL. */
void task_for_capture(struct server *server, struct connection *client, enum message_kind kind,
                      const struct view *view, struct finish_options options,
                      struct pinned_cut *pin);
/* Stops a capture with no client to answer, as when its duration is over. */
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
