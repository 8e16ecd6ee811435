#include "daemon/serve/client.h"

#include "daemon/report/status.h"
#include "daemon/serve/reply.h"
#include "daemon/serve/schedule.h"
#include "daemon/serve/task.h"
#include "protocol/base/memory.h"

#include <errno.h>
#include <stdlib.h>

struct client {
    struct server *server;
    struct connection *connection;
    struct capture *owned; /* held; it ends with this connection */
    struct buffer upload;
};

static int on_start(struct client *client, struct frame *frame, struct error *error)
{
    struct request request;

    request_read(&frame->fields, &request);
    if (frame->fields.failed)
        return 0;
    if (request.token.size > 0 && client->owned)
        return error_set(error, -EPROTO, "a connection can own only one capture");

    struct capture *capture = registry_start(&client->server->registry, &request, error);
    if (!capture) {
        reply_done(client->connection, STATUS_REFUSED, error->text);
        return 0;
    }
    if (request.token.size > 0) {
        client->owned = capture;
        capture->holds++;
        capture->recorder = request.record ? client->connection : NULL;
    }
    task_for_start(client->server, client->connection, capture);
    schedule_run(client->server);
    return 0;
}

static int on_capture_request(struct client *client, struct frame *frame, struct error *error)
{
    struct span name = reader_text(&frame->fields, LIMIT_TEXT);
    struct report_options options = {.pc_label_cap = reader_uint(&frame->fields, INT64_MAX)};
    uint64_t layout = reader_has_more(&frame->fields) ? reader_uint(&frame->fields, UINT64_MAX) : 0;

    if (frame->fields.failed)
        return 0;
    if (layout > LAYOUT_SOURCE) {
        reply_done(client->connection, STATUS_REFUSED,
                   "this daemon does not know that layout; upgrade pcsampd");
        return 0;
    }
    options.layout = (enum layout)layout;
    struct capture *capture =
        registry_find(&client->server->registry, name, frame->kind == MESSAGE_STOP, error);
    if (capture)
        task_for_capture(client->server, client->connection, (enum message_kind)frame->kind,
                         capture, options);
    else
        reply_done(client->connection, STATUS_FAILED, error->text);
    return 0;
}

static int on_status(struct client *client, struct frame *frame, struct error *error)
{
    (void)frame, (void)error;
    reply_json(client->connection, status_json(&client->server->registry, &client->server->leases,
                                               &client->server->cubins));
    return 0;
}

static int on_upload(struct client *client, struct frame *frame, struct error *error)
{
    struct span chunk = reader_bytes(&frame->fields);

    if (client->upload.size + chunk.size > LIMIT_CUBIN)
        return error_set(error, -E2BIG, "a cubin can have at most %d MiB", LIMIT_CUBIN >> 20);
    buffer_append(&client->upload, chunk.data, chunk.size);
    if (client->upload.failed)
        memory_exhausted();
    return 0;
}

static int on_cubin_add(struct client *client, struct frame *frame, struct error *error)
{
    (void)frame, (void)error;
    if (client->upload.size == 0)
        reply_done(client->connection, STATUS_REFUSED, "it is empty; supply a cubin");
    else
        task_for_cubin(client->server, client->connection, &client->upload);
    return 0;
}

static int on_frame(struct connection *connection, struct frame *frame, struct error *error)
{
    static int (*const handlers[])(struct client *, struct frame *, struct error *) = {
        [MESSAGE_START] = on_start,          [MESSAGE_STOP] = on_capture_request,
        [MESSAGE_DUMP] = on_capture_request, [MESSAGE_HEALTH] = on_capture_request,
        [MESSAGE_SYNC] = on_capture_request, [MESSAGE_STATUS] = on_status,
        [MESSAGE_UPLOAD] = on_upload,        [MESSAGE_CUBIN_ADD] = on_cubin_add,
    };
    struct client *client = connection->owner;

    if (tasks_serve(client->server, connection))
        return error_set(error, -EPROTO, "wait for the answer to one request before the next");
    if (frame->kind < COUNT_OF(handlers) && handlers[frame->kind])
        return handlers[frame->kind](client, frame, error);
    reply_done(connection, STATUS_FAILED,
               "pcsampd " PCSAMP_VERSION " does not know this request; upgrade the daemon");
    return 0;
}

static void on_closed(struct connection *connection, const char *fault)
{
    struct client *client = connection->owner;

    (void)fault;
    tasks_forget(client->server, connection);
    if (client->owned) {
        client->owned->recorder = NULL;
        task_for_capture(client->server, NULL, MESSAGE_STOP, client->owned,
                         (struct report_options){0});
        client->owned->holds--;
    }
    buffer_release(&client->upload);
    free(client);
}

void client_begin(struct server *server, struct connection *connection)
{
    static const struct connection_role role = {on_frame, on_closed};
    struct client *client = must_calloc(1, sizeof(*client));

    client->server = server;
    client->connection = connection;
    connection->role = &role;
    connection->owner = client;
}
